"""The small tools, against SciPy, quadrature and the book's own numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from bayeszoo import InputError, tools

seeds = st.integers(0, 10_000)
MEAN = np.array([1.0, -2.0, 0.5])
COVARIANCE = np.array([[2.0, 0.6, -0.3], [0.6, 0.7, 0.2], [-0.3, 0.2, 3.0]])
SAMPLE = np.random.default_rng(0).multivariate_normal(MEAN[:2], COVARIANCE[:2, :2], 300)
DENSITIES = [tools.histogram_density, tools.kernel_density, tools.neighbour_density]


def test_the_books_eight_states_carry_two_bits():
    assert tools.entropy([1 / 2, 1 / 4, 1 / 8, 1 / 16, *[1 / 64] * 4], base=2) == pytest.approx(2)


def test_the_table_of_exercise_1_39():
    joint = np.array([[1, 1], [0, 1]]) / 3
    assert tools.entropy(joint) == pytest.approx(np.log(3))
    assert tools.conditional_entropy(joint) == pytest.approx(2 / 3 * np.log(2))
    assert tools.mutual_information(joint) == pytest.approx(np.log(3) - 4 / 3 * np.log(2))


@given(seeds)
def test_the_chain_rule_and_information_as_a_divergence(seed):
    joint = np.random.default_rng(seed).dirichlet(np.ones(12)).reshape(3, 4)
    x, y = joint.sum(axis=1), joint.sum(axis=0)
    assert tools.entropy(joint) == pytest.approx(tools.conditional_entropy(joint) + stats.entropy(x))
    assert tools.mutual_information(joint) == pytest.approx(tools.kl_divergence(joint, np.outer(x, y)))


def test_a_divergence_is_infinite_only_one_way():
    assert tools.kl_divergence([0.5, 0.5], [1, 0]) == np.inf
    assert tools.kl_divergence([1, 0], [0.5, 0.5], base=2) == pytest.approx(1)


def test_gaussian_information():
    assert tools.gaussian_entropy(COVARIANCE) == pytest.approx(stats.multivariate_normal(MEAN, COVARIANCE).entropy())
    assert tools.gaussian_mutual_information([[4, 3], [3, 9]], 0) == pytest.approx(-np.log(1 - 0.25) / 2)
    rest = tools.gaussian_conditional(MEAN, COVARIANCE, 1, 7.0)
    assert tools.gaussian_conditional_entropy(COVARIANCE, 1) == pytest.approx(tools.gaussian_entropy(rest.covariance))


def test_gaussian_divergence_by_quadrature_and_as_information():
    p, q = stats.norm(1, 2), stats.norm(-0.5, 3)
    by_quadrature = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -30, 30)[0]
    assert tools.gaussian_kl_divergence(1, 4, -0.5, 9) == pytest.approx(by_quadrature)
    apart = COVARIANCE * np.array([[1, 0, 0], [0, 1, 1], [0, 1, 1]])
    assert tools.gaussian_kl_divergence(MEAN, COVARIANCE, MEAN, apart) == pytest.approx(
        tools.gaussian_mutual_information(COVARIANCE, 0)
    )


@given(seeds)
def test_a_marginal_times_a_conditional_is_the_joint(seed):
    rng = np.random.default_rng(seed)
    x, known = rng.normal(0, 2, 3), rng.permutation(3)[: rng.integers(1, 3)]
    marginal = stats.multivariate_normal(*tools.gaussian_marginal(MEAN, COVARIANCE, known))
    rest = stats.multivariate_normal(*tools.gaussian_conditional(MEAN, COVARIANCE, known, x[known]))
    assert marginal.logpdf(x[known]) + rest.logpdf(np.delete(x, known)) == pytest.approx(
        stats.multivariate_normal(MEAN, COVARIANCE).logpdf(x)
    )


def test_conditioning_the_joint_is_bayes_theorem_for_gaussians():
    A = np.array([[1, 2, 0], [0, -1, 3.0]])
    b = np.array([4, 5])
    noise = np.diag([0.5, 2])
    y = np.array([1, 2])
    posterior = tools.gaussian_conditional(*tools.gaussian_joint(MEAN, COVARIANCE, A, b, noise), [3, 4], y)
    prior, L = np.linalg.inv(COVARIANCE), np.linalg.inv(noise)
    covariance = np.linalg.inv(prior + A.T @ L @ A)  # (2.117)
    np.testing.assert_allclose(posterior.covariance, covariance)
    np.testing.assert_allclose(posterior.mean, covariance @ (A.T @ L @ (y - b) + prior @ MEAN))


def test_histogram_is_numpys():
    x = SAMPLE[:, 0]
    heights, edges = np.histogram(x, 7, density=True)
    at = [*(edges[:-1] + edges[1:]) / 2, x.min(), x.max(), x.min() - 0.01, x.max() + 0.01]
    found = tools.histogram_density(x, at, np.ptp(x) / 7)
    np.testing.assert_allclose(found, [*heights, heights[0], heights[-1], 0, 0])


def test_gaussian_kernel_is_scipys():
    x, at = SAMPLE[:, 0], np.linspace(-4, 6, 9)
    np.testing.assert_allclose(tools.kernel_density(x, at, 0.3 * x.std(ddof=1)), stats.gaussian_kde(x, 0.3)(at))


@pytest.mark.parametrize("options", [None, {"kernel": "gaussian"}, {"kernel": "cube"}])
def test_estimates_in_two_dimensions_integrate_to_one(options):
    grid = np.stack(np.meshgrid(np.arange(-7, 9, 0.07), np.arange(-7, 3, 0.05)), axis=-1).reshape(-1, 2)
    found = tools.kernel_density(SAMPLE, grid, **options) if options else tools.histogram_density(SAMPLE, grid)
    assert found.sum() * 0.07 * 0.05 == pytest.approx(1, abs=0.02)


def test_neighbours_by_hand():
    assert tools.neighbour_density([0, 1, 3, 7], [2.5], k=2) == pytest.approx(2 / (4 * 3))
    square = [[1, 10], [1, -10], [-1, 10], [-1, -10]]
    assert tools.neighbour_density(square, [0, 0], k=4) == pytest.approx(1 / (np.pi * 2 * 10))


@pytest.mark.parametrize("estimate", DENSITIES)
def test_densities_follow_a_change_of_units(estimate):
    scale, at = np.array([1e3, 1e-6]), SAMPLE[:20] + 0.01
    moved = estimate(SAMPLE * scale + [1e9, 0], at * scale + [1e9, 0])
    np.testing.assert_allclose(moved * scale.prod(), estimate(SAMPLE, at), rtol=1e-6)


@pytest.mark.parametrize("estimate", DENSITIES)
def test_densities_of_one_row_are_finite(estimate):
    assert 0 < estimate([3.0], [3.5])[0] < np.inf


def test_the_books_cancer_loss_treats_on_a_small_chance():
    found = tools.decide([[0.002, 0.998], [0.0005, 0.9995]], [[0, 1000], [1, 0]])
    assert found.choice.tolist() == [0, 1]
    np.testing.assert_allclose(found.expected_loss, [0.998, 0.5])


@given(seeds, st.floats(0.05, 0.6))
def test_a_loss_for_rejecting_is_a_threshold_when_all_mistakes_cost_one(seed, cost):
    chances = np.random.default_rng(seed).dirichlet(np.ones(3), 50)
    expected = np.where(chances.max(axis=1) > 1 - cost, chances.argmax(axis=1), tools.REJECT).tolist()
    assert tools.decide(chances, reject_loss=cost).choice.tolist() == expected
    assert tools.decide(chances, threshold=1 - cost).choice.tolist() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tools.entropy([3, 1]), "sums to 4"),
        (lambda: tools.entropy([1.5, -0.5]), "negative"),
        (lambda: tools.entropy([1], base=1), "base"),
        (lambda: tools.kl_divergence([1], [0.5, 0.5]), "shape"),
        (lambda: tools.mutual_information([0.5, 0.5]), "rows for x"),
        (lambda: tools.gaussian_entropy([[1, 2], [2, 1]]), "positive-definite"),
        (lambda: tools.gaussian_marginal(MEAN, COVARIANCE, [0, 0]), "distinct"),
        (lambda: tools.gaussian_conditional(MEAN, COVARIANCE, [0, 1], 2), "one number for each"),
        (lambda: tools.kernel_density([1, np.nan], [0]), "finite"),
        (lambda: tools.kernel_density(SAMPLE, [1, 2, 3]), "2 columns"),
        (lambda: tools.histogram_density([1, 2], [0], width=0), "positive"),
        (lambda: tools.neighbour_density([1, 2], [0], k=3), "from 1 to"),
        (lambda: tools.decide([0.5, 0.5], [[0, 1]]), "a row for each"),
        (lambda: tools.decide([0.5, 0.5], threshold=80), "from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
