"""Real samplers with real faults, each beside its correct twin."""

import numpy as np
import pytest
from scipy import integrate

import bayeszoo as bz

pytestmark = pytest.mark.xdist_group("suite")


def metropolis(log_density, start, rng, propose, draws=6000):
    """`propose(x, rng)` returns a point and the log of the Hastings ratio."""
    chains = np.empty((4, draws + 200, len(start)))
    for chain in chains:
        x, here = start, log_density(start)
        for index in range(len(chain)):
            proposal, hastings = propose(x, rng)
            there = log_density(proposal)
            if np.log(rng.random()) < there - here + hastings:
                x, here = proposal, there
            chain[index] = x
    return chains[:, 200:]


def random_walk(scale):
    return lambda x, rng: (x + scale * rng.normal(size=len(x)), 0.0)


def verdict(target, points):
    fit = target.check(points).fits["external"]
    assert next(check for check in fit.checks if check.name == "r_hat").passed  # R-hat sees nothing wrong
    return fit.verdict


@pytest.mark.parametrize(("jacobian", "expected"), [(True, "agrees"), (False, "disagrees")])
def test_no_jacobian(jacobian, expected):
    target = bz.suite("skewed")["skewed"]
    points = metropolis(
        lambda x: target.log_density(x, jacobian), target.start, np.random.default_rng(0), random_walk(1.6)
    )
    assert verdict(target, points) == expected


@pytest.mark.parametrize(("hastings", "expected"), [(True, "agrees"), (False, "disagrees")])
def test_metropolis_without_the_hastings_term(hastings, expected):
    target = bz.suite("gaussian")["gaussian"]

    def independent(x, rng):
        proposal = rng.normal(3, 1.5, 1)
        return proposal, hastings * ((proposal[0] - 3) ** 2 - (x[0] - 3) ** 2) / (2 * 1.5**2)

    assert (
        verdict(target, metropolis(target.log_density, target.start, np.random.default_rng(0), independent, 2000))
        == expected
    )


def hmc(target, rng, accept=True, step=0.8):
    def leapfrog(x, rng):
        first = p = rng.normal(size=len(x))
        for _ in range(rng.integers(1, 4)):
            p = p + step / 2 * target.gradient(x)
            x = x + step * p
            p = p + step / 2 * target.gradient(x)
        return x, (first @ first - p @ p) / 2 if accept else np.inf

    return metropolis(target.log_density, target.start, rng, leapfrog, 1000)


@pytest.mark.parametrize(("accept", "expected"), [(True, "agrees"), (False, "disagrees")])
def test_hmc_without_its_accept_step(accept, expected):
    target = bz.suite("gaussian")["gaussian"]
    assert verdict(target, hmc(target, np.random.default_rng(0), accept)) == expected


def test_scoreboard_counts_gradients_and_survives_a_sampler_that_raises():
    def sampler(target, rng):
        if target.name == "boundary":
            raise FloatingPointError("lost")
        return hmc(target, rng)

    board = bz.scoreboard(sampler, "gaussian", "boundary")
    assert board.verdict.tolist() == ["agrees", "inconclusive"]
    row = board.loc["gaussian"]
    assert row.gradients == pytest.approx(4 * 1200 * 4, rel=0.03)  # two leapfrog steps on average, of two calls
    assert row.ess_per_gradient == row.ess / row.gradients


def test_exact_draws_agree_on_every_target():
    board = bz.scoreboard(lambda target, rng: target.unconstrain(target.draw(4000, rng)).reshape(4, 1000, -1))
    assert set(board.verdict) == {"agrees"}, board.reason.to_dict()


@pytest.mark.parametrize("name", ["skewed", "boundary"])
def test_the_flat_density_integrates_to_the_evidence(name):
    target = bz.suite(name)[name]
    mass = integrate.quad(lambda x: np.exp(target.log_density([x])), -80, 20, points=[0])[0]
    assert np.log(mass) == pytest.approx(target.reference.log_evidence, abs=1e-6)


def test_the_gradient_is_the_densitys():
    target = bz.suite("funnel")["funnel"]
    x = np.random.default_rng(0).normal(size=target.dimension)
    differences = [target.log_density(x + step) - target.log_density(x - step) for step in 1e-6 * np.eye(len(x))]
    np.testing.assert_allclose(target.gradient(x), np.array(differences) / 2e-6, rtol=1e-5)
    with pytest.raises(bz.InputError, match=r"shape \(10,\)"):
        target.log_density(x[:3])


@pytest.mark.parametrize(("leaps", "expected"), [(True, "agrees"), (False, "disagrees")])
def test_chains_that_all_miss_a_mode(leaps, expected):
    target = bz.suite("two-modes")["two-modes"]

    def propose(x, rng):
        return (-x if leaps and rng.random() < 0.3 else x) + 0.5 * rng.normal(size=1), 0.0

    assert (
        verdict(target, metropolis(target.log_density, np.array([3.0]), np.random.default_rng(0), propose, 3000))
        == expected
    )


def test_the_suite_is_frozen():
    """Each evidence depends on all of its target's data and settings."""
    found = {name: target.reference.log_evidence for name, target in bz.suite().items()}
    assert found == pytest.approx(
        {
            "gaussian": -15.547667,
            "skewed": -5.875425,
            "simplex": -24.681759,
            "boundary": -1.402043,
            "high-dimensional": -567.870166,
            "ill-conditioned": -18.468993,
            "heavy-tailed": -2.055725,
            "funnel": -3.256614,
            "two-modes": -30.763779,
        },
        abs=1e-5,
    )
