"""The default prior of a logistic model does not overrule the data, however an input is spread."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn.linear_model import LogisticRegression

import bayeszoo as bz

RNG = np.random.default_rng(3)


def classes(x, slope, middle=0.0):
    return pd.DataFrame({"x": x, "t": RNG.random(len(x)) < special.expit(slope * (x - middle))})


TABLES = {
    "skewed": classes(RNG.lognormal(0, 2.5, 200), 1, 1),
    "mostly zeros": classes(np.where(RNG.random(300) < 0.6, 0, RNG.lognormal(0, 3, 300)), 1, 1),
    "a far point": classes(np.append(RNG.normal(size=200), 1e6), 1.5),
    "most rows in a far cluster": classes(np.append(RNG.normal(size=120), 1000 + RNG.normal(size=180)), 2),
    "a steep slope": classes(RNG.uniform(0, 1000, 1000), 0.1, 100),
}


def likeliest(table):
    """The slope of maximum likelihood, and its standard error."""
    x = np.column_stack([np.ones(len(table)), table.x])
    found = LogisticRegression(alpha=0, fit_intercept=False, solver="newton-cholesky", tol=1e-14, max_iter=500)
    variances = found.fit(x, table.t).predict_proba(x).prod(axis=1)
    return found.coef_[0, 1], np.sqrt(np.linalg.inv(x.T * variances @ x)[1, 1])


def slope(table, model="logistic-regression", **asked):
    law = bz.reference(model, table, y="t", **asked).quantities["w"].law
    return law.mean[-1], law.sd[-1]


def test_the_reported_skewed_table(shared_table):
    mean, sd = slope(shared_table("cases/logit_skew.csv"))
    assert abs(mean - 1.10) < sd / 2 and sd == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("model", "asked"), [("logistic-regression", {}), ("rvm-classification", {"kernel": "none"})])
def test_a_slope_that_the_rows_fix_is_near_maximum_likelihood(name, model, asked):
    (mean, sd), (best, error) = slope(TABLES[name], model, **asked), likeliest(TABLES[name])
    assert abs(mean - best) < error / 2 and sd == pytest.approx(error, rel=0.2)


@pytest.mark.parametrize("spread", [pytest.param("a long tail", marks=pytest.mark.full), "a far point"])
@pytest.mark.parametrize("model", ["gp-classification", "rvm-classification"])
def test_a_kernel_classifier_learns_from_the_bulk_of_the_rows(model, spread):
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 6, 120) if spread == "a long tail" else np.append(rng.normal(1, 1, 120), 1e9)
    table = {"x": x, "t": rng.random(len(x)) < special.expit(1.5 * (x - 1))}
    chances = bz.fit(model, table, y="t", method="exact").predict({"x": [0, 2]})["probability"]
    assert chances.tolist() == pytest.approx(special.expit([-1.5, 1.5]), abs=0.2)  # a flat fit is 0.3 off


def test_with_no_intercept_a_far_point_does_not_flatten_the_slope():
    table = TABLES["a far point"]
    assert slope(table, intercept=False) == pytest.approx(slope(table[:-1], intercept=False), rel=0.02)


@settings(max_examples=10)
@given(name=st.sampled_from(list(TABLES)), power=st.integers(-6, 6), origin=st.integers(-1000, 1000))
def test_the_fit_does_not_depend_on_units(name, power, origin):
    table, scale = TABLES[name], 10.0**power
    before, after = (
        bz.reference("logistic-regression", each, y="t") for each in (table, table.assign(x=scale * (table.x + origin)))
    )
    assert after.log_evidence == pytest.approx(before.log_evidence, abs=1e-5)
    assert after.quantities["w"].law.mean[1] * scale == pytest.approx(before.quantities["w"].law.mean[1], rel=1e-5)


@pytest.mark.parametrize("x", [RNG.exponential(size=200), np.arange(200) < 9, np.repeat([0.3, 0.1 + 0.2, 1], 60)])
def test_an_ordinary_input_keeps_its_mean_and_sd(x):
    chosen = bz.fit("logistic-regression", classes(1.0 * x, 1), y="t", method="exact").problem.settings
    assert [*chosen["center"], *chosen["scale"], chosen["alpha"]] == pytest.approx([x.mean(), x.std(), 2.5**-2])


def test_a_prior_that_is_given_is_not_widened():
    for asked in ({"alpha": 0.16}, {"scale": 300}):
        run = bz.fit("logistic-regression", TABLES["a steep slope"], y="t", method="exact", **asked)
        assert run.problem.settings["alpha"] == pytest.approx(0.16)


@pytest.mark.xdist_group("logistic-regression")
@pytest.mark.parametrize("name", ["skewed", "a far point", "most rows in a far cluster"])
def test_the_default_methods_converge(name):
    verdicts = bz.fit("logistic-regression", TABLES[name], y="t").verdicts
    assert verdicts["nuts"] == verdicts["map"] == "agrees" and verdicts["advi"] in ("agrees", "approximate")


def test_a_second_level_with_jitter_is_not_taken_for_a_tail():
    rng = np.random.default_rng(0)
    level = 1.0 * (rng.random(200) < 0.35)
    t = rng.random(200) < 0.3 + 0.3 * level
    plain, jittered = (
        bz.reference("logistic-regression", {"x": x, "t": t}, y="t") for x in (level, rng.normal(level, 1e-4))
    )
    assert jittered.log_evidence == pytest.approx(plain.log_evidence, abs=0.01)
