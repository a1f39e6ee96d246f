"""Numerical and simulated references, on densities whose answers are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.tabulated import Blend
from bayeszoo.analytic.integration.importance import sample, simulate
from bayeszoo.analytic.integration.modes import find_modes
from bayeszoo.analytic.integration.proposal import Component, MixtureProposal
from bayeszoo.analytic.integration.quadrature import integrate

LOG_MASS = -7.3
SCORES = np.array([-1.645, -1, 0, 1, 1.645])
GAUSSIAN, SKEWED, KINKED, HEAVY = stats.norm(), stats.loggamma(1), stats.laplace(), stats.t(3)
TWO_MODES = stats.Mixture([stats.Normal(mu=0, sigma=1), stats.Normal(mu=8, sigma=0.3)], weights=[0.7, 0.3])


def mixed(laws):
    """A density on x under which the elements of `mixing @ x` are independent and follow `laws`."""
    mixing = np.eye(len(laws)) + np.random.default_rng(1).normal(0, 0.4, (len(laws), len(laws)))

    def log_joint(x):
        terms = sum(law.logpdf(column) for law, column in zip(laws, mixing @ x.T, strict=True))
        return LOG_MASS + terms + np.linalg.slogdet(mixing)[1]

    return log_joint, mixing


def integrated(log_joint, size, seed=0, **options):
    return integrate(log_joint, find_modes(log_joint, np.full(size, 0.3)), np.random.default_rng(seed), **options)


@pytest.mark.parametrize(
    "laws",
    [
        [SKEWED],
        [stats.cauchy()],
        [KINKED] * 2,
        [TWO_MODES, GAUSSIAN],
        [SKEWED, HEAVY, KINKED],
        [GAUSSIAN] * 6,
    ],
    ids=["skewed", "cauchy", "kinked", "a mode that no start finds", "all three", "six dimensions"],
)
def test_quadrature_finds_the_mass_and_the_quantiles(laws):
    log_joint, mixing = mixed(laws)
    nodes = integrated(log_joint, len(laws))
    assert nodes.grade == "numerical" and nodes.log_evidence_error < 1e-3
    assert nodes.log_evidence == pytest.approx(LOG_MASS, abs=1e-3)
    found = nodes.law(nodes.points @ mixing.T).quantile(special.ndtr(SCORES)[:, None])
    for law, quantiles in zip(laws, found.T, strict=True):
        np.testing.assert_allclose(special.ndtri(law.cdf(quantiles)), SCORES, atol=0.01)


def test_quadrature_does_not_depend_on_the_seed():
    log_joint = mixed([SKEWED, KINKED])[0]
    np.testing.assert_array_equal(*(integrated(log_joint, 2, seed).points for seed in (1, 2)))


def test_a_few_nodes_blend_gaussians_into_students_t():
    def log_joint(u):
        return stats.gamma(3, scale=1 / 3).logpdf(np.exp(u[:, 0])) + u[:, 0]

    few = integrated(log_joint, 1).thinned(1024)
    blend, x = Blend(Normal(0.0, np.exp(-few.points[:, 0] / 2)), few.weights), np.linspace(-4, 4, 9)
    assert len(few.points) <= 1024
    np.testing.assert_allclose(blend.cdf(x), stats.t(6).cdf(x), atol=1e-4)


def test_a_rule_that_has_not_settled_is_called_simulated():
    nodes = integrated(mixed([KINKED] * 5)[0], 5, most=2**15)
    assert nodes.grade == "simulated"
    assert abs(nodes.log_evidence - LOG_MASS) < 4 * nodes.log_evidence_error


@settings(max_examples=10)
@given(power=st.integers(-6, 6), sds=st.integers(-1000, 1000))
def test_the_climb_needs_only_a_poor_guess_of_the_scale(power, sds):
    sd = np.array([10.0**power, 1.0])
    (peak,) = find_modes(lambda x: Normal(sds * sd, sd).logpdf(x).sum(axis=1), np.zeros(2), scale=sd * [100, 0.01])
    np.testing.assert_allclose(peak.mean / sd, sds, atol=1e-5)
    np.testing.assert_allclose(np.sqrt(np.diag(peak.covariance)), sd, rtol=0.06)


def test_simulation_states_its_own_errors_truly():
    log_joint, mixing = mixed([stats.loggamma(4)] * 8)
    guesses, evidences, means = find_modes(log_joint, np.zeros(8)), [], []
    for seed in range(20):
        nodes = simulate(log_joint, guesses, np.random.default_rng(seed), most=2**15)
        quantity = nodes.quantity(nodes.points @ mixing.T)
        evidences.append((nodes.log_evidence - LOG_MASS) / nodes.log_evidence_error)
        means.append((quantity.law.mean - special.digamma(4)) / quantity.law.sd * np.sqrt(quantity.ess))
    assert 0.55 < np.sqrt(np.mean(np.square(evidences))) < 1.5
    assert 0.7 < np.sqrt(np.mean(np.square(means))) < 1.2


def test_annealing_makes_up_for_a_poor_cover():
    proposal = MixtureProposal([Component(Gaussian(np.zeros(10), np.eye(10)), 3.0)], np.ones(1))
    nodes = sample(lambda x: Normal(0.5, 0.7).logpdf(x).sum(axis=1), proposal, np.random.default_rng(0), 2**19)
    assert nodes.grade == "simulated" and "annealed" in nodes.method
    assert abs(nodes.log_evidence) < 4 * nodes.log_evidence_error
    quantity = nodes.quantity(nodes.points)
    assert np.all(np.abs(quantity.law.mean - 0.5) < 4 * 0.7 / np.sqrt(quantity.ess))


@pytest.mark.parametrize(
    "log_joint",
    [lambda x: Normal(3.0, 0.01).logpdf(x).sum(axis=1), lambda x: np.full(len(x), np.nan)],
    ids=["far from the guess", "no density"],
)
def test_a_failed_simulation_says_so_and_gives_no_reference(log_joint):
    nodes = simulate(log_joint, [Gaussian(np.zeros(30), np.eye(30))], np.random.default_rng(0), most=8192)
    reference = nodes.reference({"x": nodes.quantity(nodes.points[:, 0])}, draw=nodes.draw)
    assert reference.grade == "none" and reference.method.startswith("missing")
    assert (reference.log_evidence, reference.draw, reference.quantities["x"].law) == (None, None, None)
