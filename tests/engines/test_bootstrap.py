"""Bootstrap error bars, against the values that they tend to."""

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz


def bootstrapped(model, table, count, **arguments):
    return bz.fit(model, table, method="ml", options={"ml.bootstrap": count}, **arguments).fits["ml"]


@pytest.mark.xdist_group("gamma-poisson")
def test_it_sees_the_spread_that_the_model_denies():
    counts = np.random.default_rng(0).negative_binomial(1, 0.1, 80)
    fit = bootstrapped("gamma-poisson", counts, 1000)
    assert fit.parameters["rate"]["estimate"] == counts.mean()
    assert fit.parameters["rate"]["se"] == pytest.approx(counts.std() / 80**0.5, rel=0.08)
    assert fit.parameters["rate"]["se"] > 2 * np.sqrt(counts.mean() / 80)


@pytest.mark.xdist_group("linear-regression")
def test_on_a_line_it_is_the_sandwich_estimate():
    rng = np.random.default_rng(1)
    x = rng.uniform(5, 9, 300)
    t = 2 * x + rng.normal(0, (x - 7) ** 2)
    features = np.column_stack([np.ones(300), x])
    influence = np.linalg.pinv(features) * (t - features @ np.linalg.lstsq(features, t)[0])
    fit = bootstrapped("linear-regression", pd.DataFrame({"x": x, "t": t}), 600, y="t")
    found = [fit.parameters[name]["se"] for name in ("w[Intercept]", "w[x]")]
    assert found == pytest.approx(np.linalg.norm(influence, axis=1), rel=0.1)


@pytest.mark.xdist_group("logistic-regression")
def test_an_iteration_is_refitted_too():
    rng = np.random.default_rng(2)
    x = rng.normal(3, 2, 400)
    table = pd.DataFrame({"x": x, "t": (rng.logistic(size=400) < 0.6 * x - 2).astype(int)})
    by_curvature = bz.fit("logistic-regression", table, y="t", method="ml").fits["ml"].parameters["w[x]"]["se"]
    found = bootstrapped("logistic-regression", table, 200, y="t").parameters["w[x]"]["se"]
    assert found != by_curvature
    assert found == pytest.approx(by_curvature, rel=0.25)


@pytest.mark.xdist_group("normal-gamma")
def test_there_are_no_error_bars_when_many_resamples_have_no_maximum():
    fit = bootstrapped("normal-gamma", [1.0, 2.5], 50)
    assert fit.parameters["mu"] == {"estimate": 1.75, "se": None}
    assert "no unique finite maximum" in fit.estimate.notes[-1]
