"""Each way to an automatic reference against a closed form, and the models for which it must decline."""

import os
import re

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import bayeszoo as bz
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.inference.automatic import integrals, nested
from bayeszoo.inference.automatic.banded import pattern_of
from bayeszoo.inference.automatic.blocks import Block
from bayeszoo.inference.automatic.joint import Joint
from bayeszoo.inference.density.compiled import Density

RNG = np.random.default_rng(0)
T = RNG.normal(1, 2, 12)


def law(reference, name):
    return reference.quantities[name].law


@given(st.integers(0, 99), st.integers(0, 30), st.integers(0, 3), st.integers(1, 3))
def test_a_shuffled_band_with_a_border_is_measured_and_factorised(seed, length, width, border):
    rng, size = np.random.default_rng(seed), length + border
    near = np.abs(np.subtract.outer(range(size), range(size))) <= width
    near[length:] = near[:, length:] = True
    precision = near * rng.uniform(0.1, 1, near.shape)
    order = rng.permutation(size)
    precision = (precision + precision.T + 2 * size * np.eye(size))[np.ix_(order, order)]
    calls, x = [], rng.normal(size=size)

    def gradient(x):
        calls.append(x)
        return -precision @ x

    pattern = pattern_of(gradient, x, np.arange(size))
    calls.clear()
    root = pattern.root(gradient, x, -precision @ x, np.ones(size))
    factor, inverse = root.backward(np.eye(size)), np.linalg.inv(precision[np.ix_(pattern.places, pattern.places)])
    assert factor @ factor.T == pytest.approx(inverse)
    assert root.backward(root.forward(np.eye(size))) == pytest.approx(inverse)
    assert root.whiten(factor @ x) == pytest.approx(x)
    assert root.half_log_det == pytest.approx(np.linalg.slogdet(precision)[1] / 2)
    assert len(calls) <= min(size, border + 4 * width + 1)


def test_a_gaussian_posterior_is_exact_with_missing_values_and_a_random_walk():
    y = np.where(np.arange(12) % 5 == 2, np.nan, T)
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        level = pm.GaussianRandomWalk("level", sigma=0.7, init_dist=pm.Normal.dist(0, 3), shape=12)
        pm.Deterministic("growth", pt.exp(level[-1]))
        pm.Normal("y", level, 1.3, observed=y)
    reference, seen = bz.reference(model), ~np.isnan(y)
    prior = 9 + 0.49 * np.minimum.outer(range(12), range(12))
    noisy = prior[np.ix_(seen, seen)] + 1.69 * np.eye(seen.sum())
    gain = np.linalg.solve(noisy, prior[seen]).T
    mean, variance = gain @ y[seen], np.diag(prior - gain @ prior[seen])
    assert reference.grade == "exact"
    assert reference.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(y[seen], cov=noisy), abs=1e-6)
    assert law(reference, "level").mean == pytest.approx(mean, abs=1e-7)
    assert law(reference, "y_unobserved").sd == pytest.approx(np.sqrt(variance[~seen] + 1.69), rel=1e-7)
    assert np.isfinite(reference.quantities["growth"].ess)  # it is not Gaussian, so its law is simulated
    assert np.log(law(reference, "growth").quantile(0.5)) == pytest.approx(mean[-1], abs=0.03)


def test_a_hard_edge_is_not_taken_for_a_gaussian():
    with pm.Model() as model:
        x = pm.Normal("x", 1, 1)
        pm.Potential("positive", pt.switch(x > 0, 0, -np.inf))
    reference = bz.reference(model)
    assert reference.grade != "exact"
    assert law(reference, "x").mean == pytest.approx(stats.truncnorm.mean(-1, np.inf, 1), abs=0.01)


@pytest.mark.full
def test_a_simplex_and_a_zero_sum_vector():
    counts, alpha = np.array([4, 0, 9]), np.array([2.0, 0.7, 3])
    with pm.Model() as model:
        pm.Multinomial("n", 13, pm.Dirichlet("p", alpha), observed=counts)
        pm.Normal("t", pm.ZeroSumNormal("effect", 2, shape=12), 1, observed=T)
    reference = bz.reference(model)
    assert law(reference, "p").mean == pytest.approx(stats.dirichlet.mean(alpha + counts), abs=1e-3)
    assert law(reference, "effect").mean == pytest.approx(0.8 * (T - T.mean()), abs=0.025)
    of_t = stats.multivariate_normal.logpdf(T, cov=np.eye(12) + 4 * (np.eye(12) - 1 / 12))
    assert reference.log_evidence == pytest.approx(
        stats.dirichlet_multinomial.logpmf(counts, alpha, 13) + of_t, abs=3e-3
    )


def two_modes(far):
    with pm.Model() as model:
        x = pm.Flat("x")
        pm.Potential("modes", pt.logaddexp(-(x**2) / 2, -(((x - pm.Data("far", far)) / 0.01) ** 2) / 2 + np.log(100)))
    return model


def test_chains_that_all_miss_a_mode():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 0.2, 3) ** 2, 0.5, observed=[9.0])
    grid = np.linspace(2, 4, 20_001)
    weights = special.softmax(stats.norm.logpdf(grid, 0.2, 3) + stats.norm.logpdf(9, grid**2, 0.5))
    fit = bz.check(model, {"x": RNG.choice(grid, (4, 1000), p=weights)}).fits["external"]
    assert (fit.verdict, "miss a mode in which x is near -3" in fit.reason) == ("disagrees", True)


def test_draws_show_the_reference_a_mode_that_it_missed():
    rng = np.random.default_rng(1)
    x = np.where(rng.random((4, 1000)) < 0.5, rng.normal(size=(4, 1000)), rng.normal(500, 0.01, (4, 1000)))
    run = bz.check(two_modes(500.0), {"x": x})
    assert run.verdicts == {"external": "agrees"}
    assert run.truth["parameters"]["x"]["mean"] == pytest.approx(250, rel=0.01)


def test_labels_that_switch_and_indicators_that_are_summed_out():
    y, grid = np.array([-3.1, -2.2, -2.9, 1.8, 2.6, 3.3, 2.1]), np.linspace(-9, 9, 721)
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 3, shape=2)
        pm.Normal("y", mu[pm.Categorical("z", [0.5, 0.5], shape=7)], 1, observed=y)
    each, prior = stats.norm.pdf(y, grid[:, None]), stats.norm.pdf(grid, 0, 3) * (grid[1] - grid[0])
    joint = np.outer(prior, prior) * np.prod((each[:, None] + each) / 2, axis=-1)
    cells = np.random.default_rng(0).choice(joint.size, (4, 1000), p=np.triu(joint).ravel() / np.triu(joint).sum())
    draws = grid[np.stack(np.unravel_index(cells, joint.shape), axis=-1)]
    draws[2:] = draws[2:, :, ::-1]  # two chains have the other labels
    run = bz.check(model, {"mu": draws})
    assert run.verdicts == {"external": "agrees"}, run.fits["external"].reason
    assert run.truth["log_evidence"] == pytest.approx(np.log(joint.sum()), abs=3e-3)
    assert [word in " ".join(run.truth["notes"]) for word in ("summed out", "exchange labels")] == [True, True]


def test_a_discrete_change_point():
    counts, times = np.array([5, 4, 6, 3, 1, 0, 2, 1]), np.arange(8)
    with pm.Model() as model:
        rates = pm.Gamma("rates", [2, 1.5], 1)
        pm.Poisson("n", pt.switch(times < pm.DiscreteUniform("change", 1, 7), rates[0], rates[1]), observed=counts)

    def part(a, rows):
        return special.gammaln(a + rows.sum()) - special.gammaln(a) - (a + rows.sum()) * np.log(1 + len(rows))

    each = [part(2, counts[:at]) + part(1.5, counts[at:]) for at in range(1, 8)]
    exact = special.logsumexp(each) - np.log(7) - special.gammaln(counts + 1).sum()
    assert bz.reference(model).log_evidence == pytest.approx(exact, abs=3e-3)


def test_counts_in_groups_are_nested():
    counts = RNG.poisson(np.exp(RNG.normal(1.5, 0.6, 15)))
    with pm.Model() as model:
        pm.Poisson("n", pt.exp(pm.Normal("log_rate", 1.5, pm.HalfNormal("sd"), shape=15)), observed=counts)
    sds, (z, weights) = np.arange(0.005, 3, 0.01), np.polynomial.hermite_e.hermegauss(150)
    given_sd = stats.poisson.pmf(counts[:, None, None], np.exp(1.5 + np.outer(sds, z))) @ weights / weights.sum()
    joint, reference = given_sd.prod(axis=0) * stats.halfnorm.pdf(sds) * 0.01, bz.reference(model)
    assert (reference.grade, "nested" in reference.method) == ("simulated", True)
    assert reference.log_evidence == pytest.approx(np.log(joint.sum()), abs=4 * reference.log_evidence_error)
    error = law(reference, "sd").sd / np.sqrt(reference.quantities["sd"].ess)
    assert law(reference, "sd").mean == pytest.approx(joint @ sds / joint.sum(), abs=4 * error)


def test_rates_in_groups_are_nested_though_their_prior_is_not_gaussian():
    counts = np.array([2, 7, 3, 11, 5, 4, 0, 6])
    with pm.Model() as model:
        shape = pm.LogNormal("shape", 1, 1)
        pm.Poisson("n", pm.Gamma("rate", shape, shape / 5, shape=8), observed=counts)
    logs, step = np.linspace(-5, 8, 2000, retstep=True)
    given_shape = stats.nbinom.pmf(counts[:, None], np.exp(logs), 1 / (1 + 5 * np.exp(-logs))).prod(axis=0)
    reference = bz.reference(model)
    assert "nested" in reference.method
    exact = np.log(given_shape @ stats.norm.pdf(logs, 1) * step)
    assert reference.log_evidence == pytest.approx(exact, abs=4 * reference.log_evidence_error)


@pytest.mark.full
def test_a_funnel_with_heavy_tails_is_nested():
    with pm.Model() as model:
        pm.Normal("y", pm.StudentT("theta", nu=4, sigma=pm.HalfNormal("tau", 2), shape=12), 2, observed=T)
    taus, z = np.arange(0.01, 10, 0.02), stats.t.ppf((np.arange(4000) + 0.5) / 4000, 4)
    given_tau = np.prod([stats.norm.pdf(t, np.outer(taus, z), 2).mean(axis=1) for t in T], axis=0)
    joint, reference = given_tau * stats.halfnorm.pdf(taus, scale=2) * 0.02, bz.reference(model)
    assert "nested" in reference.method
    assert reference.log_evidence == pytest.approx(np.log(joint.sum()), abs=4 * reference.log_evidence_error)
    error = law(reference, "tau").sd / np.sqrt(reference.quantities["tau"].ess)
    assert law(reference, "tau").mean == pytest.approx(joint @ taus / joint.sum(), abs=4 * error)


def outlier():
    theta = pm.StudentT("theta", nu=3, sigma=pm.HalfNormal("tau"), shape=8)
    pm.Normal("y", theta, 20, observed=[-30, -16, -7, 0, 7, 16, 30, 84])


@pytest.mark.full
def test_mass_that_nested_sampling_cannot_reach_leaves_no_reference(monkeypatch):
    """About 7% of it lies where the last effect is real, some 50 prior scales out."""
    with pm.Model() as model:
        outlier()
    assert "tails of theta are too long" in bz.reference(model).method
    monkeypatch.setattr(nested, "UNSEEN", np.inf)
    rng = np.random.default_rng(0)
    draws = {"tau": rng.uniform(0.5, 1.5, (4, 500)), "theta": rng.normal(size=(4, 500, 8))}
    draws["theta"][..., 7] += 55 * (rng.random((4, 500)) < 0.07)
    monkeypatch.setattr(Block, "has_other_modes", lambda *_: False)
    assert "the draws show mass in theta" in bz.check(model, draws).truth["method"]


def test_a_model_that_mixes_named_and_plain_variables_is_unconstrained_rightly():
    with pm.Model(coords={"group": list("abc")}) as model:
        s, mu = pm.Gamma("s", 5, 5), pmd.Normal("mu", 0, 2, dims="group")
        pm.Normal("y", mu.values, s, observed=T[:3])
    x = Density(model, one_off=True).unconstrain({"s": np.array([2.0, 3]), "mu": T[:6].reshape(2, 3)})
    assert x == pytest.approx(np.column_stack([np.log([2, 3]), T[:6].reshape(2, 3)]))


@pytest.mark.full
def test_an_lkj_prior_and_a_bound_that_depends_on_another_variable():
    with pm.Model() as model:
        pm.LKJCholeskyCov("chol", n=2, eta=3, sd_dist=pm.LogNormal.dist(0, 0.5, shape=2))
        pm.Uniform("inner", 0, pm.Beta("outer", 3, 2))
    reference = bz.reference(model)
    assert reference.log_evidence == pytest.approx(0, abs=3e-3)
    # The correlation is 2 Beta(eta, eta) − 1, and a uniform share of a Beta(3, 2) has half its mean.
    assert law(reference, "chol_corr").sd[0, 1] == pytest.approx(2 * stats.beta.std(3, 3), abs=3e-3)
    assert law(reference, "chol_stds").mean == pytest.approx(stats.lognorm.mean(0.5), abs=3e-3)
    assert law(reference, "inner").mean == pytest.approx(0.3, abs=1e-3)


def test_a_model_with_named_dimensions():
    with pm.Model(coords={"group": list("abc"), "row": range(4)}) as model:
        mu, tau = pmd.Normal("mu", 0, 2, dims="group"), pmd.Gamma("tau", 3, 2)
        pmd.Deterministic("scaled", mu * tau)
        pmd.Normal("y", mu, 1, observed=pmd.Data("t", T.reshape(4, 3), dims=("row", "group")))
    found = bz.fit(model, method="exact").truth["parameters"]
    exact = T.reshape(4, 3).sum(axis=0) / 4.25
    assert [found[f"mu[{group}]"]["mean"] for group in "abc"] == pytest.approx(exact, abs=0.012)
    assert found["tau"]["mean"] == pytest.approx(1.5, abs=2e-3)


def test_with_little_time_it_steps_down_and_says_so(monkeypatch):
    monkeypatch.setattr(integrals, "affordable", lambda *_: 2**12)
    with pm.Model() as model:
        pm.Gamma("x", np.arange(2, 8), 1)
    reference = bz.reference(model)
    assert (reference.grade, "within the budget" in reference.method) == ("simulated", True)


def test_what_is_affordable_goes_by_the_share_of_the_processor_and_not_by_one_interruption(monkeypatch):
    seconds = iter([1, 0.008, 0.008, 0.008])  # for each batch of eight
    monkeypatch.setattr(integrals, "timeit", lambda *_, number: next(seconds))
    now, processor = Joint(None, 0).began
    joint = Joint(None, deadline=now + 100, began=(now - 400, processor - 100))
    # Half of a quarter of 100 seconds is 12,500 evaluations.
    assert integrals.affordable(joint, None, Gaussian(np.zeros(1), np.eye(1))) == 8192


def test_a_wait_for_the_c_compiler_is_not_taken_for_a_busy_machine(monkeypatch):
    now, processor = Joint(None, 0).began
    before = os.times()
    monkeypatch.setattr(os, "times", lambda: os.times_result((*before[:2], before[2] + 400, *before[3:])))
    assert Joint(None, deadline=now + 100, began=(now - 400, processor)).seconds_left > 90


def test_an_indicator_is_summarised_and_a_ratio_has_no_moments():
    with pm.Model() as model:
        a, b = pm.Normal("a", 0.3), pm.Normal("b", 3.2)
        pm.Deterministic("better", b > a)
        pm.Deterministic("gain", pt.maximum(a, 0))
        pm.Deterministic("ratio", b / a)
    a, b = np.random.default_rng(0).normal([[[0.3]], [[3.2]]], 1, (2, 4, 1000))
    run = bz.check(model, {"a": a, "b": b, "better": b > a, "gain": np.maximum(a, 0), "ratio": b / a})
    assert run.verdicts == {"external": "agrees"}, run.fits["external"].reason
    assert run.truth["parameters"]["better"]["mean"] == pytest.approx(stats.norm.cdf(2.9 / np.sqrt(2)), abs=0.003)
    assert run.truth["parameters"]["ratio"]["sd"] is None


def test_a_prior_that_lacks_its_constant_gives_no_evidence():
    with pm.Model() as model:
        level = pm.GaussianRandomWalk("level", init_dist=pm.Flat.dist(), shape=12)
        pm.Normal("y", level, 1, observed=T)
    reference = bz.reference(model)
    assert (reference.grade, reference.log_evidence, "improper" in reference.no_evidence) == ("exact", None, True)


def unidentified():
    pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=T)


def log_flat_scale():
    tau = pm.HalfFlat("tau")
    pm.Potential("prior", -pt.log(tau))
    pm.Normal("y", pm.Normal("theta", 0, tau, shape=12), 1, observed=T)


def separated():
    pm.Bernoulli("y", logit_p=pm.Flat("slope") * T, observed=T > 0)


def flat_log_scale():
    pm.Normal("y", pm.Normal("theta", 0, pt.exp(pm.Flat("log_tau")), shape=12), 3, observed=T)


def aliases():
    times = np.linspace(0, 100, 200)
    pm.Normal("y", pt.sin(pm.Uniform("frequency", 0, 5) * times), 0.3, observed=np.sin(3.7 * times))


def angle():
    pm.VonMises("heading", 2.5, 4)


def minibatch():
    pm.Normal("y", pm.Normal("mu"), 1, observed=pm.Minibatch(T, batch_size=3), total_size=12)


def black_box():
    from pytensor.compile.ops import wrap_py

    pm.Potential("box", wrap_py([pt.dscalar], [pt.dscalar])(lambda mu: np.array(-(mu**2)))(pm.Normal("mu")))


def unbounded_count():
    pm.Normal("y", pm.Poisson("k", 3) + pm.Normal("mu"), 1, observed=T)


@pytest.mark.parametrize(
    ("declare", "why"),
    [
        (unidentified, "improper.*a and b"),
        (log_flat_scale, "improper.*tau shrinks"),
        (separated, "improper.*slope grows"),
        (flat_log_scale, "improper.*log_tau shrinks"),
        (aliases, "so many different modes"),
        (angle, "heading is an angle"),
        (minibatch, "minibatch"),
        (black_box, "no gradient"),
        (unbounded_count, "k is discrete"),
    ],
)
def test_it_declines_with_the_reason_and_checks_what_it_can(declare, why):
    with pm.Model() as model:
        declare()
    rng = np.random.default_rng(0)
    draws = {each.name: rng.uniform(1, 2, (4, 500, *each.type.shape)) for each in model.free_RVs}
    run = bz.check(model, draws)
    assert run.truth["grade"] == "none"
    assert re.search(why, run.truth["method"])
    assert any(check.name == "r_hat" for check in run.fits["external"].checks)
