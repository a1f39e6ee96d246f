"""The Normal-Wishart model, against a worked case, SciPy and the Normal-Gamma model."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.mixtures.wishart_entries import entries
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.inference.summary import of_reference

ROWS = pd.DataFrame({"u": [1, 0, 2], "v": [0, 1, 2]})
PRIOR = {"m0": 0, "beta0": 1, "nu0": 3, "W0": 2}
CARS = pd.read_csv(bundled("cars"))


def test_w0_is_the_scale_of_the_precision():
    reference = problem_for("normal-wishart", ROWS, settings=PRIOR).reference
    np.testing.assert_allclose(reference.quantities["mu"].law.mean, [0.75, 0.75])
    np.testing.assert_allclose(reference.quantities["precision"].law.mean, [[2.6, -1.4], [-1.4, 2.6]])
    assert reference.log_evidence == pytest.approx(-11.846022, abs=1e-6)


def test_the_variational_bound_of_one_component_is_the_evidence():
    vb = problem_for("gaussian-mixture", ROWS, settings=PRIOR | {"components": 1}).companion.vb()
    assert vb.step(vb.start(np.random.default_rng(0)))[1] == pytest.approx(-11.846022, abs=1e-6)


def test_the_prior_is_scipys_at_fractional_degrees_of_freedom():
    scale = np.array([[0.7, 0.2], [0.2, 1.9]])
    companion = problem_for(
        "normal-wishart", ROWS, settings={"m0": [1, -2], "beta0": 0.3, "W0": scale, "nu0": 2.6}
    ).companion
    theta = companion.draw_prior(np.random.default_rng(0), 5)
    expected = [
        stats.wishart(2.6, scale).logpdf(precision)
        + stats.multivariate_normal([1, -2], np.linalg.inv(0.3 * precision)).logpdf(mu)
        for mu, precision in zip(theta["mu"], theta["precision"], strict=True)
    ]
    np.testing.assert_allclose(companion.log_prior(theta), expected)


def test_one_column_is_the_normal_gamma_model():
    shared = {"beta0": 0.4}
    ours = problem_for(
        "normal-wishart", CARS.iloc[:5, :1], settings=shared | {"m0": 3, "nu0": 3.4, "W0": 0.1}
    ).reference
    theirs = problem_for("normal-gamma", CARS.iloc[:5, :1], settings=shared | {"mu0": 3, "a0": 1.7, "b0": 5}).reference
    assert ours.log_evidence == pytest.approx(theirs.log_evidence)
    for key, values in of_reference(theirs).items():
        np.testing.assert_allclose(of_reference(ours)[key], values, rtol=1e-5)


@pytest.mark.parametrize("nu", [2.5, 9, 51, 4000])
@pytest.mark.parametrize("correlation", [-0.9, 0, 0.4])
def test_quantiles_off_the_diagonal_match_quadrature(nu, correlation):
    law = entries(np.array([[4, 6 * correlation], [6 * correlation, 9]]), nu)
    for p in (0.05, 0.5, 0.8, 0.95):
        x = law.quantile(p)[0, 1] / 6

        def given_diagonal(share, x=x):
            square = stats.chi2.ppf(share, nu)
            return stats.norm.cdf(x, correlation * square, np.sqrt(square * (1 - correlation**2)))

        assert integrate.quad(given_diagonal, 0, 1, epsabs=1e-5)[0] == pytest.approx(p, abs=3e-4)


def test_a_prior_mean_far_from_the_rows_does_not_round_away_their_scatter():
    """Across the line from the prior mean to the rows, the precision owes nothing to their distance."""
    across = np.array([1, -1])
    found = []
    for distance in (1e3, 1e9):
        problem = problem_for("normal-wishart", ROWS + distance, settings=PRIOR)
        found.append(across @ problem.reference.quantities["precision"].law.mean @ across)
    assert found[1] == pytest.approx(found[0], rel=1e-5)


@pytest.mark.parametrize("table", [CARS[:1], CARS * [1, 0], CARS.assign(twice=2 * CARS.iloc[:, 0])])
def test_degenerate_tables_have_a_posterior_and_no_maximum_likelihood(table):
    problem = problem_for("normal-wishart", table)
    assert all(np.isfinite(values).all() for values in of_reference(problem.reference).values())
    with pytest.raises(NoAnswerError, match="no maximum"):
        problem.companion.ml()


def test_a_mixture_of_one_component_has_closed_forms():
    reference = problem_for("gaussian-mixture", ROWS, settings=PRIOR | {"components": 1}).reference
    covariance = reference.quantities["covariance"].law
    expected = stats.invwishart(6, [[3.25, 1.75], [1.75, 3.25]])
    np.testing.assert_allclose(reference.quantities["mu"].law.mean, [[0.75, 0.75]])
    np.testing.assert_allclose(covariance.mean[0], expected.mean())
    np.testing.assert_allclose(covariance.sd[0] ** 2, expected.var())


def test_the_default_prior_mean_of_the_precision_does_not_depend_on_nu0():
    firm, weak = (problem_for("normal-wishart", CARS, settings={"nu0": nu0}).settings for nu0 in (1000, 4))
    np.testing.assert_allclose(1000 * np.array(firm["W0"]), 4 * np.array(weak["W0"]))


def test_default_priors_follow_the_units():
    plain, other = (problem_for("normal-wishart", table).reference for table in (CARS, CARS * [1000, 1e6] + [1e9, 0]))
    assert other.log_evidence == pytest.approx(plain.log_evidence - len(CARS) * np.log(1e9), abs=1e-6)
