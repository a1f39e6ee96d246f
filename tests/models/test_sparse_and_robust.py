"""The relevance vector machine, the lasso and Student-t regression, against outside answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import bayeszoo as bz
from bayeszoo.analytic.relevance.regression import Candidates
from bayeszoo.analytic.relevance.sequential import move_for_rows
from bayeszoo.api.arguments.problems import problem_for

rvm = pytest.mark.xdist_group("rvm")
lasso = pytest.mark.xdist_group("lasso")
robust = pytest.mark.xdist_group("robust-regression")


def sparse(seed=0, rows=40, inputs=8):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs)) + rng.normal(size=(rows, 1))
    frame = pd.DataFrame(x, columns=[f"x{index}" for index in range(inputs)])
    return frame.assign(t=1 + 2 * x[:, 0] - x[:, 1] + rng.normal(0, 0.5, rows))


def sinc(seed=0, rows=100):
    x = np.linspace(-10, 10, rows)
    return {"x": x, "t": np.sinc(x / np.pi) + np.random.default_rng(seed).normal(0, 0.1, rows)}


def sinc_errors(run):
    x = np.linspace(-10, 10, 1000)
    return run.predict({"x": x})["f_mean"].to_numpy() - np.sinc(x / np.pi)


def column(parameters, key):
    return np.array([row[key] for name, row in parameters.items() if name.startswith("w[")])


def dense_evidence(features, t, noise, alpha):
    return stats.multivariate_normal.logpdf(t, cov=np.diag(1 / noise) + features / alpha @ features.T)


@given(st.integers(0, 10**6))
def test_a_sequential_move_gains_what_it_says_and_no_other_gains_more(seed):
    rng = np.random.default_rng(seed)
    features, t, noise = rng.normal(size=(7, 4)), rng.normal(0, 2, 7), rng.uniform(0.3, 5, 7)
    alpha = np.where(rng.random(4) < 0.5, np.inf, rng.uniform(0.2, 3, 4))
    move = move_for_rows(features, t, noise, alpha)
    best = dense_evidence(features, t, noise, move.made(alpha))
    assert best - dense_evidence(features, t, noise, alpha) == pytest.approx(move.gain, abs=1e-9)
    for index in range(4):
        for value in (0.05, 0.5, 5, np.inf):
            assert dense_evidence(features, t, noise, np.where(np.arange(4) == index, value, alpha)) <= best + 1e-9


def test_no_row_that_was_left_out_would_raise_the_evidence():
    data = sinc(rows=40)
    run = bz.fit("rvm", data, y="t", lengthscale=2, intercept=False, method="exact")
    settings, x = run.problem.settings, data["x"]
    features, noise = np.exp(-((x[:, None] - x) ** 2) / 8), np.full(40, settings["beta"])
    alpha = np.full(40, np.inf)
    alpha[np.searchsorted(x, np.ravel(settings["vectors"]))] = settings["alpha"]
    assert run.truth["log_evidence"] == pytest.approx(dense_evidence(features, data["t"], noise, alpha))
    inverse = np.linalg.inv(np.diag(1 / noise) + features / alpha @ features.T)
    excess = (data["t"] @ inverse @ features) ** 2 / np.diag(features @ inverse @ features)  # Q²/S
    assert np.all(excess[np.isinf(alpha)] < 1)
    np.testing.assert_allclose(excess[np.isfinite(alpha)], 1, rtol=1e-4)


def test_tippings_noise_free_sinc(published):
    path, expected = published("rvm_sinc")
    run = bz.fit("rvm", path, y="t", kernel="spline(center=0, lengthscale=1)", beta=1e4, method="exact")
    figures = expected["published"]["noise_free"]
    assert len(run.problem.settings["vectors"]) == figures["vectors"]
    assert np.abs(sinc_errors(run)).max() < figures["max_error"]


def test_tippings_noisy_sinc(published):
    figures = published("rvm_sinc")[1]["recomputed"]["gaussian_noise"]
    runs = [bz.fit("rvm", sinc(seed), y="t", lengthscale=3 / 2**0.5, method="exact") for seed in range(25)]
    errors = [np.sqrt(np.mean(sinc_errors(run) ** 2)) for run in runs]
    counts = [len(run.problem.settings["vectors"]) for run in runs]
    # Two means of 25 repeats each, to three standard errors.
    assert np.mean(errors) == pytest.approx(figures["rms_mean"], abs=3 * figures["rms_sd"] * (2 / 25) ** 0.5)
    # Their constant is one more function to prune or pay for. Ours is free, and does the work of a vector.
    assert np.mean(counts) <= figures["vectors_mean"]


def re_estimated(features, t):
    """(7.87-88) on every precision at once, as Tipping did. Returns the log evidence and the functions kept."""
    alpha, beta = np.ones(features.shape[1]), 10 / t.var()
    for _ in range(3000):
        covariance = np.linalg.inv(np.diag(alpha) + beta * features.T @ features)
        mean, gamma = beta * covariance @ features.T @ t, 1 - alpha * covariance.diagonal()
        alpha, beta = gamma / mean**2, (len(t) - gamma.sum()) / np.sum((t - features @ mean) ** 2)
        features, alpha = features[:, alpha < 1e9], alpha[alpha < 1e9]
    return dense_evidence(features, t, np.full(len(t), beta), alpha), len(alpha)


def test_with_a_constant_that_may_be_pruned_it_does_as_well_as_re_estimation():
    """The two end on different peaks of one evidence, so they compare only on average."""
    x, leads = sinc()["x"], []
    features = np.column_stack([np.ones(100), np.exp(-((x[:, None] - x) ** 2) / 9)])
    for t in (sinc(seed)["t"] for seed in range(12)):
        frame = pd.DataFrame(features).add_prefix("k").assign(t=t)
        problem = problem_for("rvm", frame, y="t", settings={"kernel": "none", "intercept": False})
        ours = problem.reference.log_evidence, len(problem.companion.weights.alpha)
        leads.append(np.subtract(ours, re_estimated(features, t)))
    evidence, kept = np.mean(leads, axis=0)
    assert evidence > 0 and abs(kept) < 1


def test_the_vectors_stay_put_when_the_rows_change():
    problem = problem_for("rvm", sinc(), y="t", settings={"lengthscale": 2})
    other, x = problem.on(problem.data.take(slice(5))), np.array([[0.3], [4.0]])
    np.testing.assert_array_equal(other.companion.design.features(x), problem.companion.design.features(x))


@rvm
def test_relevance_determination_equals_scikit_learns():
    from sklearn.linear_model import ARDRegression

    frame, flat = sparse(), dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    ard = ARDRegression(fit_intercept=False, tol=1e-12, max_iter=2000, threshold_lambda=1e10, **flat)
    ard.fit(frame.drop(columns="t"), frame.t)
    run = bz.fit("rvm", frame, y="t", kernel="none", intercept=False, method="nuts,evidence,em")
    assert set(run.verdicts.values()) == {"agrees"}
    means = column(run.truth["parameters"], "mean")
    np.testing.assert_allclose(means, ard.coef_, atol=1e-5)
    assert 0 < np.count_nonzero(means) == np.count_nonzero(ard.coef_) < 8


@rvm
def test_pymc_catches_a_search_that_stops_short_though_the_reference_shares_its_fault(monkeypatch):
    honest = Candidates.sequential_step
    monkeypatch.setattr(Candidates, "sequential_step", lambda pool, fit: honest(replace(pool, beta=1.0), fit))
    fit = bz.fit("rvm", sinc(), y="t", lengthscale=2, method="evidence").fits["evidence"]
    assert fit.verdict == "disagrees"
    assert "gains" in fit.reason


@lasso
@pytest.mark.parametrize(("rows", "inputs", "rate"), [(40, 8, 15), (40, 8, 1e4), (12, 30, 2)])
def test_the_mode_equals_scikit_learns_lasso_with_true_zeros(rows, inputs, rate):
    from sklearn.linear_model import Lasso

    frame = sparse(rows=rows, inputs=inputs)
    expected = Lasso(alpha=rate / (4 * rows), tol=1e-14, max_iter=10**6).fit(frame.drop(columns="t"), frame.t)
    run = bz.fit("lasso", frame, y="t", rate=rate, beta=4, method="map,laplace")
    assert run.verdicts == {"map": "agrees", "laplace": "skipped"}
    assert "kink" in run.fits["laplace"].reason
    for found in (column(run.fits["map"].parameters, "estimate"), column(run.truth["parameters"], "mode")):
        np.testing.assert_allclose(found, [expected.intercept_, *expected.coef_], atol=1e-7)
        np.testing.assert_array_equal(found[1:] == 0, expected.coef_ == 0)


@lasso
def test_laplace_is_right_where_the_posterior_is_far_from_every_kink():
    run = bz.fit("lasso", sparse(inputs=2), y="t", rate=3, beta=4, method="laplace")
    assert run.verdicts == {"laplace": "agrees"}
    assert run.fits["laplace"].estimate.figures["log_evidence"] == pytest.approx(run.truth["log_evidence"], abs=2e-3)


@lasso
def test_samplers_agree_with_a_simulated_reference_among_many_kinks():
    run = bz.fit("lasso", sparse(inputs=12), y="t", rate=15, beta=4, method="nuts,gibbs")
    assert run.truth["grade"] == "simulated"
    assert set(run.verdicts.values()) == {"agrees"}


def test_one_lasso_weight_has_the_closed_form_of_two_truncated_gaussians():
    x, t, rate, beta = np.array([1.0, -2.0, 0.5]), np.array([0.7, -0.4, 0.9]), 2.5, 1.7
    found = bz.reference("lasso", {"x": x, "t": t}, y="t", rate=rate, beta=beta, intercept=False)
    sd, sides = (beta * x @ x) ** -0.5, np.array([1, -1])
    z = sd * (sides * beta * (x @ t) - rate)
    masses = np.exp(z**2 / 2) * special.ndtr(z)
    constant = np.log(rate / 2 * sd * np.sqrt(2 * np.pi)) + stats.norm.logpdf(t, 0, beta**-0.5).sum()
    assert found.log_evidence == pytest.approx(constant + np.log(masses.sum()), abs=1e-3)
    mean = masses @ (sides * sd * (z + stats.norm.pdf(z) / special.ndtr(z))) / masses.sum()
    assert found.quantities["w"].law.mean[0] == pytest.approx(mean, abs=0.002 * sd)


def test_a_robust_location_and_scale_equal_a_plain_grid():
    t = np.array([1.2, 0.4, 2.1, 1.7, 0.9, 1.4, 30.0])
    found = bz.reference("robust-regression", {"t": t}, nu=3, m0=0.5, alpha=0.04, scale0=2)
    mu, log_scale = np.linspace(-15, 15, 1201), np.linspace(-4, 5, 181)[:, None]
    heights = stats.t.logpdf(t[:, None, None], 3, mu, np.exp(log_scale)).sum(axis=0) + log_scale
    density = np.exp(heights + stats.norm.logpdf(mu, 0.5, 5) + stats.halfcauchy.logpdf(np.exp(log_scale), 0, 2))
    of_mu = integrate.trapezoid(density, log_scale, axis=0)
    assert found.log_evidence == pytest.approx(np.log(integrate.trapezoid(of_mu, mu)), abs=2e-3)
    assert found.quantities["w"].law.mean[0] == pytest.approx(mu @ of_mu / of_mu.sum(), abs=2e-3)
    assert found.quantities["w"].law.mean[0] < 2 < t.mean()


def test_an_outlier_moves_the_line_no_more_however_wild_it_is():
    frame, slopes = sparse(inputs=2), []
    for wild in (1e4, 1e12):
        frame.loc[0, "t"] = wild
        slopes.append(bz.reference("robust-regression", frame, y="t").quantities["w"].law.mean)
    np.testing.assert_allclose(*slopes, atol=2e-3)
    np.testing.assert_allclose(slopes[1], [1, 2, -1], atol=0.3)


def test_so_many_ties_that_the_scale_collapses_are_refused():
    with pytest.raises(bz.InputError, match="17 of the 20 values of 't' fit exactly"):
        bz.reference("robust-regression", {"t": [0.0] * 17 + [1.0, 2.5, -4.0]})


@robust
def test_kidiq_under_posteriordbs_priors(published):
    path, expected = published("posteriordb_kidiq")
    run = bz.fit("robust-regression", path, y="kid_score", nu=1e8, alpha=1e-12, scale0=2.5, method="nuts,gibbs,em")
    assert set(run.verdicts.values()) == {"agrees"}
    for own, name in {"w[Intercept]": "beta[1]", "w[mom_iq]": "beta[2]", "scale": "sigma"}.items():
        found = run.truth["parameters"][own]
        stan, exact = (expected[source]["parameters"][name] for source in ("published", "recomputed"))
        assert found["mean"] == pytest.approx(stan["mean"], abs=3 * stan["mcse_mean"])
        assert (found["mean"], found["sd"]) == pytest.approx((exact["mean"], exact["sd"]), abs=0.003 * exact["sd"])
