"""gamma-poisson and linear-gaussian, against SciPy, quadrature and the joint Gaussian of all the rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from shorthand import exact

import bayeszoo as bz
from bayeszoo import tools
from bayeszoo.analytic.core.counts import NegativeBinomial, Poisson
from bayeszoo.api.arguments.problems import problem_for

Y = np.array([[1.0, 2.5, -1.0], [0.2, 3.1, 0.4], [1.7, 1.9, 0.3], [0.9, 4.0, -2.2], [2.4, 2.2, 1.5]])
SETTINGS = {
    "mu": [0.5, -1],
    "Lambda": [[2, 0.4], [0.4, 0.3]],
    "A": [[1, 0.5], [-2, 3], [0, 1.5]],
    "b": [0.3, 2, -1],
    "L": [[1.5, 0.2, 0], [0.2, 0.7, -0.1], [0, -0.1, 3]],
}


def column(found, key):
    return np.array([row[key] for row in found["parameters"].values()], dtype=float)


@given(st.floats(-3, 5), st.floats(-2, 3))
def test_count_laws_are_scipys(log_shape, log_rate):
    shape, rate = 10.0**log_shape, 10.0**log_rate
    pairs = [
        (Poisson(shape), stats.poisson(shape)),
        (NegativeBinomial(shape, rate), stats.nbinom(shape, rate / (1 + rate))),
    ]
    for law, scipys in pairs:
        shares = np.array([0.001, 0.05, 0.47, 0.95, 0.999])
        x = np.append(scipys.ppf(shares), [-1, 0.5])
        np.testing.assert_array_equal(law.quantile(shares), x[:5])
        np.testing.assert_allclose(law.logpdf(x), scipys.logpmf(x), rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(law.cdf(x), scipys.cdf(x), rtol=1e-7)
        assert (law.mean, law.sd) == pytest.approx((scipys.mean(), scipys.std()))


@pytest.mark.parametrize("law", [Poisson(np.full(20_000, 2.5)), NegativeBinomial(np.full(20_000, 2.5), 0.4)])
def test_count_draws_follow_their_law(law):
    draws = law.draw(np.random.default_rng(0))
    assert [np.mean(draws <= x) for x in (0, 2, 5)] == pytest.approx([law.cdf(x)[0] for x in (0, 2, 5)], abs=0.015)


def test_poisson_posterior_matches_quadrature():
    counts = [0, 3, 1, 7]
    mass, first, second = (
        integrate.quad(
            lambda r, k=k: r**k * stats.gamma.pdf(r, 2.5, scale=1 / 0.7) * stats.poisson.pmf(counts, r).prod(),
            0,
            30,
            epsabs=0,
        )[0]
        for k in range(3)
    )
    found = exact("gamma-poisson", counts, a0=2.5, b0=0.7)
    rate = found["parameters"]["rate"]
    assert (found["log_evidence"], rate["mean"]) == pytest.approx((np.log(mass), first / mass))
    assert rate["sd"] ** 2 == pytest.approx(second / mass - (first / mass) ** 2)


@pytest.mark.xdist_group("gamma-poisson")
@pytest.mark.parametrize(("counts", "mean"), [([0, 0, 0], 0.25), ([4], 4), ([7] * 5, 7), ([2 * 10**9] * 3, 2e9)])
def test_counts_that_do_not_vary_have_a_finite_answer(counts, mean):
    run = bz.fit("gamma-poisson", counts, method="nuts,ml")
    assert run.to_json()["reference"]["parameters"]["rate"]["mean"] == pytest.approx(mean)
    assert run.fits["nuts"].verdict == "agrees"
    assert run.fits["ml"].parameters["rate"]["estimate"] == counts[0]


@pytest.mark.parametrize("cell", [1.5, -1, 3e9])
def test_what_is_no_count_is_refused_by_column(cell):
    with pytest.raises(bz.InputError, match="visits"):
        exact("gamma-poisson", pd.DataFrame({"visits": [1, cell]}))


def test_predicted_counts_are_negative_binomial():
    row = bz.fit("gamma-poisson", [0, 3, 1, 7], method="exact", a0=2.5, b0=0.7).predict([2]).iloc[0]
    law = stats.nbinom(13.5, 4.7 / 5.7)
    assert row[["mean", "sd", "q05", "q95"]].tolist() == pytest.approx([law.mean(), law.std(), *law.ppf([0.05, 0.95])])


@pytest.mark.parametrize("columns", [3, 1])
def test_linear_gaussian_is_a_conditional_of_the_joint(columns):
    """With one column, x has more coordinates than a row has."""
    A, b, L = (np.array(SETTINGS[name])[:columns] for name in ("A", "b", "L"))
    y, L = Y[:, :columns], L[:, :columns]
    noise, seen = np.kron(np.eye(len(y)), np.linalg.inv(L)), range(2, 2 + y.size)
    joint = tools.gaussian_joint(
        SETTINGS["mu"], np.linalg.inv(SETTINGS["Lambda"]), np.tile(A, (len(y), 1)), np.tile(b, len(y)), noise
    )
    posterior = tools.gaussian_conditional(*joint, seen, y.ravel())
    found = exact("linear-gaussian", y, **SETTINGS | {"A": A, "b": b, "L": L})
    np.testing.assert_allclose(column(found, "mean"), posterior.mean)
    np.testing.assert_allclose(column(found, "sd") ** 2, np.diag(posterior.covariance))
    marginal = stats.multivariate_normal(*tools.gaussian_marginal(*joint, seen))
    assert found["log_evidence"] == pytest.approx(marginal.logpdf(y.ravel()))


def test_mean_field_has_the_exact_mean_the_conditional_variances_and_the_bound_that_follows():
    run = bz.fit("linear-gaussian", Y, method="vb", **SETTINGS).to_json()
    A, L = np.array(SETTINGS["A"]), np.array(SETTINGS["L"])
    precision, mean = SETTINGS["Lambda"] + len(Y) * A.T @ L @ A, column(run["reference"], "mean")
    np.testing.assert_allclose(column(run["fits"]["vb"], "mean"), mean, atol=1e-5)
    np.testing.assert_allclose(column(run["fits"]["vb"], "sd") ** -2, np.diag(precision))
    gap = tools.gaussian_kl_divergence(mean, np.diag(1 / np.diag(precision)), mean, np.linalg.inv(precision))
    assert run["fits"]["vb"]["log_evidence"] == pytest.approx(run["reference"]["log_evidence"] - gap)


def test_the_default_noise_has_the_greatest_evidence():
    problem, rng = problem_for("linear-gaussian", Y), np.random.default_rng(0)
    for nudge in np.eye(3) + rng.normal(0, 0.01, (10, 3, 3)):
        L = nudge @ problem.settings["L"] @ nudge.T
        assert (
            exact("linear-gaussian", Y, **{**problem.settings, "L": L})["log_evidence"] < problem.reference.log_evidence
        )


@pytest.mark.xdist_group("linear-gaussian")
def test_linear_gaussian_follows_a_change_of_units():
    scale, origin = np.array([1e3, 1e6, 1]), np.array([0, 0, 1e9])
    run = bz.fit("linear-gaussian", Y * scale + origin, method="nuts,gibbs,map")
    plain, moved = exact("linear-gaussian", Y), run.to_json()["reference"]
    np.testing.assert_allclose((column(moved, "mean") - origin) / scale, column(plain, "mean"), atol=1e-6)
    np.testing.assert_allclose(column(moved, "sd") / scale, column(plain, "sd"), rtol=1e-6)
    assert moved["log_evidence"] == pytest.approx(plain["log_evidence"] - len(Y) * np.log(scale).sum(), abs=1e-5)
    assert {fit.verdict for fit in run.fits.values()} == {"agrees"}


@pytest.mark.xdist_group("linear-gaussian")
@pytest.mark.parametrize("table", [Y[:1], Y[:2], Y[:, :1], Y * [1, 0, 1], np.full((4, 2), 0.1), Y[:, [0, 0, 1]]])
def test_rows_that_do_not_vary_have_a_finite_answer(table):
    run = bz.fit("linear-gaussian", table, method="laplace")
    found = run.to_json()["reference"]
    np.testing.assert_allclose(column(found, "mean"), table.mean(axis=0), atol=1e-12)
    assert np.isfinite([found["log_evidence"], *column(found, "sd")]).all()
    assert run.fits["laplace"].verdict == "agrees"


@pytest.mark.parametrize(
    ("name", "value"), [("A", [[1, 2]]), ("b", [1, 2]), ("L", np.eye(2)), ("mu", [1, 2]), ("Lambda", [1, 2])]
)
def test_a_setting_of_the_wrong_shape_is_named(name, value):
    with pytest.raises(bz.InputError, match=f"Setting {name} has"):
        exact("linear-gaussian", Y, **{name: value})
