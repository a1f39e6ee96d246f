"""Wide and nearly separable classes have a reference, and a run with nothing to show does not pass for done."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, linalg, special, stats
from sklearn import datasets

import bayeszoo as bz
from bayeszoo.analytic.classification import logistic
from bayeszoo.analytic.integration.nodes import weighted
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge import judge


def test_more_inputs_than_rows_have_the_right_reference():
    """The rows are orthogonal, so each one's log odds have a posterior of their own, in one dimension."""
    x, t = linalg.hadamard(64)[:30].astype(float), np.arange(30) % 2
    table = pd.DataFrame(x).add_prefix("x").assign(t=t)
    reference = bz.reference("logistic-regression", table, y="t", alpha=0.1, intercept=False)
    assert reference.grade == "simulated"
    assert abs(reference.log_evidence - 30 * np.log(0.5)) < 4 * reference.log_evidence_error

    prior = stats.norm(0, np.sqrt(64 / 0.1))
    margin = integrate.quad(lambda a: 2 * a * special.expit(a) * prior.pdf(a), -300, 300, points=[0])[0]
    mean = margin * (2 * t - 1) @ x / 64
    sd = np.sqrt(1 / 0.1 - 30 * (margin / 64) ** 2)
    w = reference.quantities["w"]
    assert np.all(np.abs(w.law.mean - mean) < 4 * sd / np.sqrt(w.ess))
    assert np.all(np.abs(w.law.sd - sd) < 4 * sd / np.sqrt(2 * w.ess))


@pytest.mark.xdist_group("logistic-regression")
@pytest.mark.parametrize("name", ["30 rows of 60 inputs", pytest.param("digits", marks=pytest.mark.full)])
def test_nuts_agrees_on_separable_classes(name):
    if name == "digits":
        table = datasets.load_digits(as_frame=True).frame.query("target in (3, 8)")
        table = table.assign(target=table.target == 8)
    else:
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 60))).add_prefix("x")
        table["target"] = table.x0 > 0
    assert bz.fit("logistic-regression", table, y="target", method="nuts").verdicts == {"nuts": "agrees"}


def test_right_draws_are_not_blamed_for_the_noise_in_a_reference_of_many_dimensions():
    rng = np.random.default_rng(0)
    nodes = weighted(rng.normal(size=(2000, 80)), np.zeros(2000), 0.0, "simulated", "independent draws")
    quantity = nodes.quantity(nodes.points, {"weight": [str(index) for index in range(80)]})
    reference = nodes.reference({"w": quantity}, draw=lambda rng, size: {"w": nodes.draw(rng, size)})
    draws = rng.normal(size=(4, 1000, 80))
    assert judge(Estimate("chains", {"w": draws}), reference).word == "agrees"
    shared = draws + 0.15 * rng.normal(size=(4, 1000, 1))  # each sd is within 2%, and one direction is far too wide
    assert judge(Estimate("chains", {"w": shared}), reference).word == "disagrees"


def test_no_reference_and_no_estimates_is_not_success(cli):
    asked = ("fit", "neural-network", "--set", "frozen=false", "--method")
    done = cli(*asked, "exact")
    assert done.code == 3 and "--method nuts" in " ".join(done.out.split())
    assert cli(*asked, "exact", "--json").code == 3
    assert cli("fit", "neural-network", "--method", "exact").code == 0


@pytest.mark.xdist_group("logistic-regression")
def test_a_skipped_method_is_no_estimate_and_any_other_is_one(cli, monkeypatch):
    monkeypatch.setattr(logistic, "MAX_ROWS", 3)
    pd.DataFrame({"x": [-2, -1, 1, 2], "t": [0, 0, 1, 1]}).to_csv("t.csv", index=False)
    asked = ("fit", "logistic-regression", "t.csv", "--y", "t", "--method")
    assert [cli(*asked, method, here=True).code for method in ("ml", "ep")] == [3, 0]
    with pytest.warns(bz.BayeszooWarning, match="no estimates.*nuts"):
        bz.fit("logistic-regression", "t.csv", y="t", method="exact")
