"""A warning names the fault, and advises only what can help and has not been done."""

import numpy as np
import pytest

import bayeszoo as bz

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(0, 2, 300), RNG.normal(size=300)
SPIKE = 9 * (np.arange(300) == 41)


def said(model, table, check=None, **asked):
    """The warnings, or the words of one check, which must have failed."""
    found = bz.fit(model, table, method="exact", **asked).suitability
    if check is None:
        return " ".join(found["warnings"])
    return next(row["detail"] for row in found["checks"] if row["name"] == check and not row["passed"])


def test_the_roaches_are_called_overdispersed(shared_table):
    words = said("gamma-poisson", shared_table("tables/roaches.csv"), y="y")
    assert "overdispersion" in words and "Widen" not in words and "heavier tails" not in words


@pytest.mark.parametrize(
    ("counts", "fault"),
    [
        (RNG.negative_binomial(0.3, 0.01, 200), "overdispersion"),
        (RNG.negative_binomial(4, 0.5, 200), "overdispersion"),
        (RNG.binomial(10, 0.8, 200), "underdispersion"),
    ],
    ids=["far over", "twice", "under"],
)
def test_the_dispersion_of_counts_is_named_and_not_blamed_on_the_prior(counts, fault):
    words = said("gamma-poisson", {"y": counts})
    assert fault in words and f"{counts.var() / counts.mean():.3g} times its mean" in words and "Widen" not in words


@pytest.mark.parametrize(
    ("table", "formula", "advice"),
    [
        ({"y": np.exp(2 * X + 0.3 * NOISE)}, "y ~ x", "such as its log"),
        ({"y": np.round(np.exp(2 * X + NOISE) / 4)}, "y ~ x", "such as its sqrt"),
        ({"y": 0.9 + 9 * X + 0.3 * NOISE}, "log(y) ~ x", "a milder transform"),
        ({"y": np.exp(9 + 3 * X + (0.1 + X) * NOISE)}, "log(y) ~ x", None),
        ({"log_y": 9 + 3 * X + (0.1 + X) * NOISE}, "log_y ~ x", None),
        ({"y": 3 * X - 3 + (0.1 + X) * NOISE}, "y ~ x", None),
        ({"y": 20 - 3 * X + (0.1 + X) * NOISE}, "y ~ x", None),
    ],
    ids=["grows", "zeros", "too strong", "taken", "taken in the table", "negative", "shrinks"],
)
def test_a_log_is_advised_only_where_it_could_even_the_spread(table, formula, advice):
    words = said("linear-regression", table | {"x": X}, "unequal spread", formula=formula)
    assert advice in words if advice else words.endswith("too narrow in others")


@pytest.mark.parametrize(
    ("model", "y", "settings", "check", "advice"),
    [
        ("linear-regression", X + NOISE + SPIKE, {}, "outliers", "try robust-regression"),
        ("robust-regression", X + NOISE + 99 * SPIKE, {}, "outliers", "lower nu"),
        ("curve-fitting", X**2 + 0.1 * NOISE, {"degree": 1}, "residual pattern", "Raise degree"),
        ("gp-regression", np.sin(9 * X) + 0.3 * NOISE, {"lengthscale": 9}, "residual pattern", "Leave out lengthscale"),
    ],
)
def test_the_advice_is_one_that_the_model_can_take(model, y, settings, check, advice):
    assert advice in said(model, {"x": X, "y": y}, check, y="y", **settings)


@pytest.mark.parametrize(
    ("model", "settings", "advice"),
    [
        ("gaussian-mean", {"sigma": 0.1}, "Check sigma"),
        ("gaussian-mean", {"mu0": 50, "sigma0": 1}, "Widen the prior (mu0, sigma0)"),
        ("gaussian-precision", {"mu": 50, "a0": 9, "b0": 9}, "Check mu"),
    ],
)
def test_the_setting_that_puts_the_data_out_of_reach_is_named(model, settings, advice):
    assert advice in said(model, {"y": NOISE}, "prior predictive", **settings)
