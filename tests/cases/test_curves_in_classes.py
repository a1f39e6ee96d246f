"""A curve in a classifier's log odds is found, and its input is named."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

import bayeszoo as bz


def pattern(run):
    return next(check for check in run.suitability["checks"] if check["name"] == "residual pattern")


def doses(log_odds, rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(size=rows), "dose": rng.lognormal(0, 0.6, rows)})
    return table.assign(t=rng.random(rows) < special.expit(0.3 * table.age + log_odds(table)))


@pytest.mark.parametrize(
    ("model", "settings"), [("logistic-regression", {}), ("rvm-classification", {"kernel": "none"})]
)
def test_arsenic_is_named_on_the_wells(shared_table, model, settings):
    run = bz.fit(model, shared_table("tables/wells.csv"), y="switch", method="exact", **settings)
    assert "follow a pattern along arsenic," in run.suitability["warnings"][0]


@pytest.mark.parametrize(
    ("log_odds", "where", "formula"),
    [
        (lambda table: 1.2 * np.log(table.dose), "dose", "t ~ age + log(dose)"),
        (lambda table: 0.3 * table.age * table.dose, "age times dose", "t ~ age * dose"),
    ],
    ids=["a curve", "an interaction"],
)
def test_a_mild_bend_is_named_until_its_term_is_added(log_odds, where, formula):
    table = doses(log_odds, rows=6000)
    found = pattern(bz.fit("logistic-regression", table, y="t", method="exact"))
    assert not found["passed"] and found["quantity"] == where
    assert pattern(bz.fit("logistic-regression", table, formula=formula, method="exact"))["passed"]


def test_the_p_value_is_that_of_a_likelihood_ratio():
    from bayeszoo.data.dataset import Dataset
    from bayeszoo.inference.suitability.curves import curves

    table = doses(lambda table: 0.08 * table.age**2)
    x, t = table[["age", "dose"]].to_numpy(), table.t.to_numpy(int)
    plain, curved = (
        LogisticRegression(alpha=0, tol=1e-10).fit(columns, t).predict_proba(columns)
        for columns in (x, np.column_stack([x, x[:, 0] ** 2]))
    )
    deviance = 2 * np.log(curved / plain)[np.arange(len(t)), t].sum()
    chance, _ = next(curves(Dataset(x, t), plain, {"age": x[:, 0]}))
    assert stats.chi2(1).isf(chance) == pytest.approx(deviance, rel=0.01)


@pytest.mark.parametrize("slope", [0.5, 8], ids=["overlapping", "nearly separable"])
def test_straight_log_odds_are_rarely_called_curved(slope):
    tables = (doses(lambda table: slope * (table.dose - 1), rows=60, seed=seed) for seed in range(40))
    alarms = sum(not pattern(bz.fit("logistic-regression", each, y="t", method="exact"))["passed"] for each in tables)
    assert alarms <= stats.binom.isf(1e-3, 40, 0.004)
