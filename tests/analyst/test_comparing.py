import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeszoo as bz
from bayeszoo.api.arguments.candidates import values_of
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.api.compare import compare
from bayeszoo.data.bundled import bundled
from bayeszoo.inference.compare.criteria import criteria
from bayeszoo.inference.compare.scoring import Scorer
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.fit import Fit
from bayeszoo.reports.pages import comparison

CARS = pd.read_csv(bundled("cars"))


def test_the_ten_evidences_on_bishops_data(cli, published):
    table, expected = published("bishop_curvefitting")
    settings = ["--set", "alpha=0.005", "--set", "beta=11.1", "--json"]
    rows = cli("compare", "curve-fitting", "--vary", "degree=0..9", "--data", table, "--y", "t", *settings).json
    evidences = np.array(list(expected["recomputed"]["log_evidence"].values()))
    assert [row["settings"]["degree"] for row in rows] == list(range(10))
    np.testing.assert_allclose([row["log_evidence"] for row in rows], evidences, rtol=1e-10)
    np.testing.assert_allclose([row["probability"] for row in rows], np.exp(evidences) / np.exp(evidences).sum())
    np.testing.assert_allclose([row["bayes_factor"] for row in rows], np.exp(evidences - evidences.max()))
    assert all(row["log_evidence_is"] == "exact" and not row["chosen_from_data"] for row in rows)


def test_aic_and_bic_are_those_of_least_squares():
    errors = CARS.dist - np.polyval(np.polyfit(CARS.speed, CARS.dist, 1), CARS.speed)
    deviance = -2 * stats.norm.logpdf(errors, 0, errors.std(ddof=0)).sum()
    for row in compare("linear-regression", "curve-fitting", data=CARS, y="dist", degree=1).rows:
        assert (row["aic"], row["bic"]) == pytest.approx((deviance + 6, deviance + 3 * np.log(50)))
        assert "alpha" in row["chosen_from_data"]


def test_constrained_parameters_are_counted_once():
    assert criteria(problem_for("dirichlet-categorical", {"t": list("abcabca")}))["parameters"] == 2
    assert criteria(problem_for("normal-wishart", CARS))["parameters"] == 2 + 3


def test_k_fold_with_a_fold_a_row_is_leave_one_out():
    row = compare("curve-fitting", folds=10, degree=3).rows[0]
    assert row["kfold"] == pytest.approx(row["loo"])


def test_psis_is_near_the_closed_form_and_warns_when_it_is_not():
    problem = problem_for("linear-regression", CARS, y="dist")
    scorer = Scorer(problem, {})
    terms, found = scorer._smoothed()
    companion, t = problem.companion, problem.data.target
    exact, theta = (
        companion.leave_one_out().logpdf(t),
        problem.reference.draw(np.random.default_rng(0), 40_000),
    )
    weights = np.exp(exact - companion.given(theta, problem.data).outcome.logpdf(t))
    assert np.all(np.abs(terms - exact) < 4 * weights.std(axis=0) / np.sqrt(4000))
    assert found["loo_is"] == "estimate" and not scorer.notes
    lever = Scorer(problem_for("linear-regression", CARS.assign(speed=[*CARS.speed[1:], 900]), y="dist"), {})
    lever._smoothed()
    assert "Pareto k" in lever.notes[0]


def test_a_bound_is_called_a_bound_and_a_doubtful_estimate_is_not_used():
    def fit(method, verdict, kind, value):
        estimate = Estimate("approximation", {}, figures={"log_evidence": value}, evidence=kind)
        return Fit(method, verdict, "", estimate=estimate)

    run = bz.fit("normal-gamma", method="exact")
    vars(run.problem)["reference"] = replace(run.reference, log_evidence=None)
    fits = [fit("bridge", "inconclusive", "estimate", -1.0), fit("vb", "agrees", "bound", -600.0)]
    rows = compare(replace(run, fits={each.method: each for each in fits})).rows
    assert comparison.columns(rows)["log evidence"] == ["≥-600.00"]
    assert any("only a lower bound, by vb" in text for text in comparison.remarks(rows))


@pytest.mark.parametrize(
    ("model", "table", "asked", "message"),
    [
        ("linear-regression", CARS[1:], {"y": "dist"}, r"different rows \(50 and 49\).*on the table itself"),
        ("linear-regression", CARS[::-1], {"y": "dist"}, "another order"),
        ("linear-regression", CARS, {"formula": "log(dist) ~ speed"}, "different targets"),
        ("gamma-poisson", CARS, {"y": "dist"}, "the other a density"),
    ],
)
def test_fits_of_other_rows_or_targets_are_refused(model, table, asked, message):
    one = bz.fit("linear-regression", CARS, y="dist", method="exact")
    with pytest.raises(bz.InputError, match=message):
        compare(one, bz.fit(model, table, **asked, method="exact"))


def test_what_can_be_varied():
    assert values_of("degree", "0..6..3") == [0, 3, 6]
    assert values_of("kernel", "rbf(1, 2) + linear, matern52") == ["rbf(1, 2) + linear", "matern52"]
    assert values_of("x", "a; a,b") == ["a", "a,b"]


@pytest.mark.parametrize(
    "vary", ["degree=3..1", "degree=0..999999", "degre=1,2", "degree", "alpha=0.1..2", "degree=1,x"]
)
def test_a_bad_vary_is_one_message(cli, vary):
    done = cli("compare", "curve-fitting", "--vary", vary)
    assert (done.code, done.err.count("\n"), done.out) == (2, 1, "")


def test_a_piped_table_serves_every_model_and_names_stay_text(cli, monkeypatch, tmp_path):
    table = CARS.assign(**{"<script>$x^$[bold]": CARS.speed**2})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.to_csv(index=False).encode())))
    vary = "x=speed;<script>$x^$[bold]"
    done = cli("compare", "linear-regression", "--data", "-", "--y", "dist", "--vary", vary, "--out", "out")
    page = (tmp_path / "out" / "comparison.html").read_text()
    assert done.code == 0 and "x=<script>$x^$[bold]" in done.out
    assert "&lt;script&gt;$x^$[bold]" in page and "<script>" not in page


@pytest.mark.xdist_group("normal-gamma")
def test_where_the_reference_has_no_evidence_it_is_estimated_and_marked():
    run = bz.fit("normal-gamma", method="exact")
    exact = run.reference.log_evidence
    vars(run.problem)["reference"] = replace(run.reference, log_evidence=None)
    rows = compare(run, folds=0).rows
    assert (rows[0]["log_evidence_is"], rows[0]["log_evidence_by"]) == ("estimate", "bridge")
    assert abs(rows[0]["log_evidence"] - exact) < 4 * rows[0]["log_evidence_error"] < 0.2
    assert comparison.columns(rows)["log evidence"][0].startswith("~")
