"""Gaussian process regression against scikit-learn, Mauna Loa and values worked by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import bayeszoo as bz
from bayeszoo.analytic.processes import latent, search
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.errors import InputError

MAUNA_LOA = "rbf({}, {}) + rbf({}, {}) * periodic(lengthscale={}, period=1) + rq({}, {}, {}) + rbf({}, {})"


def table(rows=40, inputs=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, (rows, inputs))
    return pd.DataFrame(x).add_prefix("x").assign(t=3 + 2 * np.sin(2 * x[:, 0]) + rng.normal(0, 0.3, rows))


def pose(frame, **settings):
    return problem_for("gp-regression", frame, y="t", settings=settings)


def test_repeated_inputs_need_no_jitter():
    frame = pd.DataFrame({"x": [0, 0, 1], "t": [1, 3, 2]})
    reference = pose(frame, amplitude=1, lengthscale=1, beta=10).reference
    f = reference.quantities["f"].law
    assert (f.mean[0], f.sd[0] ** 2) == pytest.approx((1.937307, 0.046506), abs=1e-6)
    assert reference.log_evidence == pytest.approx(-14.213084, abs=1e-6)
    draws = reference.draw(np.random.default_rng(0), 10)["f"]
    np.testing.assert_allclose(draws[:, 0], draws[:, 1], atol=1e-13)


@pytest.mark.xdist_group("gp-regression")
def test_pymc_agrees_on_repeated_inputs_far_from_the_origin():
    frame = pd.DataFrame({"x": np.array([0, 0, 1]) + 1e9, "t": [1, 3, 2]})
    run = bz.fit("gp-regression", frame, y="t", method="laplace", amplitude=1, lengthscale=1, beta=10)
    assert run.fits["laplace"].verdict == "agrees"
    assert run.fits["laplace"].estimate.figures["log_evidence"] == pytest.approx(-14.213084, abs=1e-5)


def test_posterior_predictive_and_evidence_equal_scikit_learns():
    problem = pose(table(inputs=2), kernel="matern52(2, [0.7, 3]) + linear(0.5)", beta=8)
    kernel = 4 * sk.Matern([0.7, 3], nu=2.5) + 0.25 * sk.DotProduct(1e-30)
    other = GaussianProcessRegressor(kernel, alpha=1 / 8, optimizer=None).fit(problem.data.x, problem.data.y)
    new = np.random.default_rng(1).uniform(-2, 8, (9, 2))
    fitted, predicted = problem.reference.quantities["f"].law, problem.companion.predictive(Dataset(new))
    for law, x in ((fitted, problem.data.x), (predicted.function, new)):
        np.testing.assert_allclose((law.mean, law.sd), other.predict(x, return_std=True), rtol=1e-9)
    np.testing.assert_allclose(predicted.outcome.sd**2, predicted.function.sd**2 + 1 / 8)
    assert problem.reference.log_evidence == pytest.approx(other.log_marginal_likelihood_value_, rel=1e-10)


@pytest.mark.parametrize("scouting", [250, 25])
def test_chosen_scales_equal_scikit_learns(scouting, monkeypatch):
    monkeypatch.setattr(search, "SCOUTING_ROWS", scouting)
    problem = pose(table(60), offset=0)
    kernel = sk.ConstantKernel() * sk.RBF() + sk.WhiteKernel(0.1)
    other = GaussianProcessRegressor(kernel, alpha=0).fit(problem.data.x, problem.data.y)
    ours = problem.settings["amplitude"] ** 2, problem.settings["lengthscale"], 1 / problem.settings["beta"]
    np.testing.assert_allclose(ours, np.exp(other.kernel_.theta), rtol=0.02)
    assert problem.reference.log_evidence == pytest.approx(other.log_marginal_likelihood_value_, abs=1e-3)


def test_mauna_loa_evidence_at_the_published_scales(published):
    path, expected = published("mauna_loa_rw")
    frame, theta = pd.read_csv(path).rename(columns={"co2": "t"}), expected["published"]["theta"]
    settings = {"kernel": MAUNA_LOA.format(*theta), "beta": theta[10] ** -2, "offset": frame.t.mean()}
    assert pose(frame[["time", "t"]], **settings).reference.log_evidence == pytest.approx(
        expected["recomputed"]["log_marginal_likelihood_at_published_theta"], abs=1e-6
    )


def test_an_unstated_period_is_found():
    x = np.sort(np.random.default_rng(0).uniform(0, 40, 80))
    t = np.exp(np.sin(2 * np.pi * x / 3.7)) + np.random.default_rng(1).normal(0, 0.1, 80)
    problem = pose(pd.DataFrame({"x": x, "t": t}), kernel="periodic")
    assert problem.settings["scales"]["period"] == pytest.approx(3.7, rel=0.002)


def test_leave_one_out_has_twenty_terms_that_equal_twenty_refits():
    frame, settings = table(20), {"amplitude": 2.5, "lengthscale": 0.6, "beta": 7}
    problem = pose(frame, **settings)
    refits = [
        pose(frame.drop(row), **settings).companion.predictive(problem.data.take([row])).outcome.logpdf(t)[0]
        for row, t in enumerate(frame.t)
    ]
    np.testing.assert_allclose(problem.companion.leave_one_out().logpdf(problem.data.y), refits, rtol=1e-9)


def test_predictions_from_draws_of_f_alone_average_to_the_exact_ones():
    problem, rows = pose(table()), Dataset(np.array([[-0.5], [2.2], [5.4], [9.0]]))
    f = problem.reference.draw(np.random.default_rng(0), 20_000)["f"]
    each, exact = (
        problem.companion.given({"f": f}, rows).function,
        problem.companion.predictive(rows).function,
    )
    assert np.all(np.abs(each.mean.mean(axis=0) - exact.mean) < 4 * exact.sd / np.sqrt(len(f)))
    np.testing.assert_allclose(each.mean.var(axis=0) + each.sd[0] ** 2, exact.sd**2, rtol=0.04)


def test_a_low_rank_kernel_has_the_same_root_by_either_route(monkeypatch):
    problem = pose(table(160), amplitude=2, lengthscale=0.7, beta=7)
    z, roots = {"z": np.eye(160)}, []
    for few in (160, 0):
        monkeypatch.setattr(latent, "FEW_ROWS", few)
        roots.append(latent.Latent(problem.companion.covariance, problem.data.x).values(z))
    assert not np.array_equal(*roots)
    np.testing.assert_allclose(*roots, atol=1e-6)
    np.testing.assert_allclose(roots[1] @ roots[1], 4 * sk.RBF(0.7)(problem.data.x), atol=1e-11)


def test_draws_at_some_of_the_fitted_rows_are_their_own_values():
    problem, rows = pose(table()), [7, 3, 3, 20]
    theta = problem.reference.draw(np.random.default_rng(0), 5)
    np.testing.assert_allclose(
        problem.companion.given(theta, problem.data.take(rows)).function.mean, theta["f"][:, rows]
    )


def test_rounded_draws_of_f_alone_whiten_to_standard_normals():
    reference = pose(table()).reference
    f = reference.draw(np.random.default_rng(0), 20_000)["f"].round(5)
    scores = reference.whiten(reference.canonical({"f": f}))
    assert scores.shape[1] > 8
    np.testing.assert_allclose(scores.T @ scores / len(f), np.eye(scores.shape[1]), atol=0.04)


@given(st.integers(-12, 8), st.integers(0, 100))
def test_fitted_values_equal_predictions_however_faint_the_signal(exponent, seed):
    problem = pose(table(6, seed=seed), amplitude=1, lengthscale=0.2, beta=10.0**exponent)
    fitted, direct = (
        problem.reference.quantities["f"].law,
        problem.companion.predictive(problem.data).function,
    )
    np.testing.assert_allclose((fitted.mean, fitted.sd), (direct.mean, direct.sd), rtol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "spline", "linear + periodic"])
@pytest.mark.parametrize(("stretch", "shift", "factor"), [(1000, 0, 1), (1, 0, 1e6), (1, 1e9, 1)])
def test_units_change_only_the_units(kernel, stretch, shift, factor):
    frame = table(25)
    before = pose(frame, kernel=kernel).reference
    moved = frame.assign(x0=frame.x0 * stretch + shift, t=(frame.t + 50) * factor)
    after, f = pose(moved, kernel=kernel).reference, before.quantities["f"].law
    np.testing.assert_allclose(after.quantities["f"].law.mean / factor - 50, f.mean, atol=1e-4)
    np.testing.assert_allclose(after.quantities["f"].law.sd / factor, f.sd, rtol=1e-3)
    assert after.log_evidence == pytest.approx(before.log_evidence - 25 * np.log(factor), abs=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "polynomial", "prml", "rbf * periodic + constant"])
def test_chosen_settings_can_be_given_back(kernel):
    first = pose(table(12, 2), kernel=kernel)
    again = pose(table(12, 2), **json.loads(json.dumps(first.settings)))
    assert again.settings == first.settings


@pytest.mark.parametrize("kernel", ["rbf", "linear", "periodic", "spline"])
@pytest.mark.parametrize(
    "frame",
    [
        table(8).assign(t=4.0),
        table(8).assign(t=0.0),
        table(8).assign(x0=2.0),
        table(1),
        table(30).eval("t = x0"),
    ],
    ids=["constant target", "zero target", "constant input", "one row", "no noise"],
)
def test_tables_where_nothing_varies_have_finite_answers(frame, kernel):
    reference = pose(frame, kernel=kernel).reference
    f = reference.quantities["f"].law
    assert np.isfinite([reference.log_evidence, *f.mean, *f.sd]).all()


def test_a_search_that_ends_on_its_limit_says_so():
    assert "still rising" in pose(table(30).eval("t = sin(x0)")).origins["beta"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "rbf + linear", "amplitude": 2}, "inside the one that is meant"),
        ({"kernel": "rbf(2)", "amplitude": 2}, "both inside the kernel and as a setting"),
        ({"kernel": "constant", "lengthscale": 2}, "Unknown scale"),
        ({"lengthscale": [1, 2]}, "2 values for 1 input"),
        ({"kernel": "rbf(gamma(2, 1))"}, "gp-hyperparameters"),
        ({"kernel": "rbf + rq", "scales": {"shape_2": 1}}, "lacks amplitude_1"),
        ({"kernel": "spline(1, center=2)"}, "at or above its center"),
        ({"kernel": "polynomial(1, 1e-90, 10)", "beta": 1}, "overflows"),
        ({"amplitude": 1, "lengthscale": 5, "beta": 1e20}, "lost in rounding"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        pose(table(), **settings).reference  # noqa: B018


def test_too_many_rows_are_refused_with_the_limit():
    with pytest.raises(InputError, match=r"at most 15,000 rows.*gp-sparse"):
        pose(table(15_001))
    with pytest.raises(InputError, match="--method exact"):
        bz.build("gp-regression", table(2_001), y="t", amplitude=1, lengthscale=1, beta=1)


def test_past_pymcs_limit_its_methods_are_skipped_and_the_reference_is_kept():
    run = bz.fit("gp-regression", table(2_001), y="t", amplitude=1, lengthscale=1, beta=1)
    assert set(run.verdicts.values()) == {"skipped"}
    assert "at most 2,000 rows" in run.fits["nuts"].reason
    assert np.isfinite(run.reference.log_evidence)
