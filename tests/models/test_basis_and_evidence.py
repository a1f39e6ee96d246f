"""Regression on basis functions, with its precisions known and unknown."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from shorthand import of_weights

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.dataset import Dataset

basis = pytest.mark.xdist_group("basis-regression")
evidence = pytest.mark.xdist_group("evidence-regression")
GRID = np.linspace(0, 1, 25)
WAVE = {"x": GRID, "t": np.sin(2 * np.pi * GRID) + 0.1 * (-1) ** np.arange(25)}


def table(seed=0, rows=30):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(1, 2, (2, rows))
    noise = rng.normal(0, 0.7, (2, rows))
    return pd.DataFrame({"a": a, "b": b, "t": 2 + a - 0.5 * b + noise[0], "u": 40 * (a * b + noise[1])})


def by_hand(kind, a, b):
    distances = np.column_stack([(x - place) / width for x, width in ((a, 1.5), (b, 0.8)) for place in (-1, 2)])
    return {
        "linear": np.column_stack([a, b]),
        "polynomial": np.column_stack([a, b, a * a, a * b, b * b]),
        "gaussian": np.exp(-(distances**2) / 2),
        "sigmoid": 1 / (1 + np.exp(-distances)),
    }[kind]


@pytest.mark.parametrize("kind", ["linear", "polynomial", "gaussian", "sigmoid"])
@given(st.integers(0, 10**6), st.integers(1, 9))
def test_each_basis_gives_the_evidence_and_mean_of_its_gram_matrix(kind, seed, rows):
    frame = table(seed, rows)
    shape = {"basis": kind, "degree": 2, "locations": [-1, 2], "width": [1.5, 0.8]}
    found = bz.reference("basis-regression", frame, y="t", x="a,b", m0=0.3, alpha=0.4, beta=2.5, **shape)
    features = np.column_stack([np.ones(rows), by_hand(kind, frame.a, frame.b)])
    mean, covariance = 0.3 * features.sum(axis=1), features @ features.T / 0.4 + np.eye(rows) / 2.5
    assert found.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(frame.t, mean, covariance))
    expected = 0.3 + features.T @ np.linalg.solve(covariance, frame.t - mean) / 0.4
    np.testing.assert_allclose(found.quantities["w"].law.mean, expected, rtol=1e-6, atol=1e-8)


def test_dual_form_and_equivalent_kernel_give_the_predictive():
    settings = {"basis": "gaussian", "functions": 4, "alpha": 1e-6, "beta": [2, 0.01]}
    problem = problem_for("basis-regression", table(), y="t,u", settings=settings)
    companion, x = problem.companion, np.array([[0.0, 1.0], [2.0, -1.0], [3.0, 3.0]])
    primal, dual = companion.predictive(Dataset(x)).function, companion.dual(x)
    np.testing.assert_allclose([dual.mean, dual.sd], [primal.mean, primal.sd], rtol=1e-5)
    kernel = companion.equivalent_kernel(x)
    np.testing.assert_allclose(np.einsum("xnk,nk->xk", kernel, problem.data.y), primal.mean)
    np.testing.assert_allclose(kernel[..., 0].sum(axis=1), 1, rtol=1e-4)  # (3.64)


@basis
def test_several_targets_are_separate_fits_in_one_model():
    frame, shape = table(), {"x": "a,b", "basis": "polynomial", "degree": 2}
    run = bz.fit("basis-regression", frame, y="t,u", method="nuts,laplace,ml", **shape)
    assert set(run.verdicts.values()) == {"agrees"}
    alone = {name: bz.fit("basis-regression", frame, y=name, method="exact", **shape).truth for name in "tu"}
    assert run.truth["log_evidence"] == pytest.approx(sum(each["log_evidence"] for each in alone.values()))
    assert run.truth["parameters"]["w[a*b,u]"] == pytest.approx(alone["u"]["parameters"]["w[a*b]"])
    features = np.column_stack([np.ones(len(frame)), by_hand("polynomial", frame.a, frame.b)])
    expected = np.linalg.lstsq(features, frame[["t", "u"]])[0]
    np.testing.assert_allclose(of_weights(run.fits["ml"].parameters, "estimate"), expected.ravel())


@pytest.mark.parametrize("prior", [{"alpha": 1e-12}, {"alpha": 1e-12, "center": 90, "scale": 3}])
def test_predictions_far_from_the_data_keep_the_centring(prior):
    line = {"x": [88, 89, 90, 91, 92], "t": [1, 3, 2, 5, 4]}
    run = bz.fit("basis-regression", line, y="t", beta=1, method="exact", **prior)
    np.testing.assert_allclose(run.predict({"x": [90, 0]})["sd"], [1.0954, 28.48], rtol=1e-4)


def test_more_columns_than_rows():
    settings = {"intercept": False, "alpha": 1, "beta": 1}
    problem = problem_for("basis-regression", {"a": [1], "b": [1], "t": [2]}, y="t", settings=settings)
    covariance = problem.companion.targets[0].posterior.covariance
    np.testing.assert_allclose(covariance, [[2 / 3, -1 / 3], [-1 / 3, 2 / 3]])


def test_duplicate_columns_share_a_weight_and_are_named():
    frame = table().assign(copy=lambda frame: frame.a)
    run = bz.fit("basis-regression", frame, y="t", x="a,copy", method="exact")
    assert run.truth["parameters"]["w[a]"] == pytest.approx(run.truth["parameters"]["w[copy]"], rel=1e-6)
    assert any("copy" in warning for warning in run.problem.data.warnings)


@pytest.mark.parametrize("method", ["evidence", "em"])
@pytest.mark.parametrize("prior", [{"m0": 0}, {}])
def test_the_evidence_procedure_finds_the_global_optimum(method, prior):
    run = bz.fit("evidence-regression", WAVE, y="t", basis="polynomial", degree=3, method=method, **prior)
    figures = run.fits[method].estimate.figures
    assert figures["log_evidence"] == pytest.approx(-4.61223, abs=1e-5)
    assert (figures["alpha"], figures["beta"]) == pytest.approx((0.002398, 53.54), rel=2e-4)
    eigenvalues = figures["beta"] * np.linalg.svd(np.vander(GRID, 4))[1] ** 2
    assert figures["gamma"] == pytest.approx(np.sum(eigenvalues / (figures["alpha"] + eigenvalues)))


@pytest.mark.parametrize(
    ("t", "words"),
    [
        ([1, -1, -1, 1], "alpha goes to infinity"),
        ([1, 3, 5, 7], "beta goes to infinity"),
        ([2] * 4, "infinity"),
    ],
)
def test_an_optimum_at_infinity_is_reported_as_such(t, words):
    run = bz.fit("evidence-regression", {"x": [0, 1, 2, 3], "t": t}, y="t", method="evidence,em")
    for fit in run.fits.values():
        assert fit.verdict == "skipped"
        assert words in fit.reason


def test_the_evidence_procedure_equals_bayesian_ridge():
    from sklearn.linear_model import BayesianRidge

    frame, flat = table(), dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-12, compute_score=True, **flat)
    ridge.fit(frame[["a", "b"]], frame.t)
    run = bz.fit("evidence-regression", frame, y="t", x="a,b", intercept=False, m0=0, method="evidence")
    fit = run.fits["evidence"]
    found = [fit.estimate.figures[name] for name in ("alpha", "beta", "log_evidence")]
    assert found == pytest.approx([ridge.lambda_, ridge.alpha_, ridge.scores_[-1]], rel=1e-6)
    np.testing.assert_allclose(of_weights(fit.parameters, "mean"), ridge.coef_, rtol=1e-6)
    np.testing.assert_allclose(of_weights(fit.parameters, "sd"), np.diag(ridge.sigma_) ** 0.5, rtol=1e-6)


def test_the_quadrature_equals_a_plain_grid_over_the_dual_form():
    frame, priors = table(rows=7), {"a0": 2, "b0": 3, "c0": 1.5, "d0": 0.6}
    found = bz.reference("evidence-regression", frame, y="t", x="a,b", **priors)
    features, logs = np.column_stack([np.ones(7), frame.a, frame.b]), np.linspace(-9, 5, 141)
    alpha, beta = (each.ravel() for each in np.meshgrid(np.exp(logs), np.exp(logs)))
    covariance = features @ features.T / alpha[:, None, None] + np.eye(7) / beta[:, None, None]
    dual = np.linalg.solve(covariance, frame.t.to_numpy())
    heights = -(np.linalg.slogdet(2 * np.pi * covariance)[1] + dual @ frame.t) / 2 + np.log(alpha * beta)
    heights += stats.gamma.logpdf(alpha, 2, scale=1 / 3) + stats.gamma.logpdf(beta, 1.5, scale=1 / 0.6)
    assert found.log_evidence == pytest.approx(special.logsumexp(heights) + 2 * np.log(0.1), abs=1e-3)
    for name, values in {"alpha": alpha, "beta": beta, "w": dual @ features / alpha[:, None]}.items():
        law = found.quantities[name].law
        assert np.all(np.abs(law.mean - special.softmax(heights) @ values) < 0.003 * law.sd)


def test_the_variational_bound_is_tight_when_the_priors_fix_the_precisions():
    priors = {"a0": 4e5, "b0": 1e6, "c0": 2.5e6, "d0": 1e6}
    bound = bz.fit("evidence-regression", table(), y="t", method="vb", **priors).fits["vb"].estimate.figures
    known = bz.reference("basis-regression", table(), y="t", alpha=0.4, beta=2.5)
    assert bound["log_evidence"] == pytest.approx(known.log_evidence, abs=1e-4)


@evidence
def test_the_mode_and_the_samplers_pass_a_local_optimum_by():
    run = bz.fit("evidence-regression", WAVE, y="t", degree=3, method="map,nuts,gibbs")
    assert set(run.verdicts.values()) == {"agrees"}
