"""What the mixtures' references rest on, each by a second route. Nothing here needs PyMC."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.mixtures import evidence
from bayeszoo.analytic.mixtures.moments import moments_of, pooled
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.errors import InputError
from bayeszoo.inference.summary import of_reference

both = pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
PRIORS = {
    "gaussian": {"m0": [0.3, -0.2], "beta0": 0.4, "W0": [[0.8, 0.2], [0.2, 0.5]], "nu0": 5.5},
    "bernoulli": {"a": 0.8, "b": 1.7},
}


def posed(family, rows, components=3, **settings):
    rng = np.random.default_rng(0)
    side = np.arange(rows)[:, None] % 2
    x = rng.normal(3 * side, 1, (rows, 2)) if family == "gaussian" else (rng.random((rows, 4)) < 0.2) ^ side
    settings = {"components": components, "alpha0": 1.3, **PRIORS[family], **settings}
    return problem_for(f"{family}-mixture", pd.DataFrame(x).rename(columns=str), settings=settings)


def one_by_one(family, x):
    """ln p(rows of one component), as a product of SciPy's predictives."""
    prior, total = PRIORS[family], 0.0
    if family == "bernoulli":
        ones = x.sum(axis=0)
        return np.sum(stats.betabinom(len(x), prior["a"], prior["b"]).logpmf(ones) - np.log(special.comb(len(x), ones)))
    mean, beta, scatter, nu = np.array(prior["m0"]), prior["beta0"], np.linalg.inv(prior["W0"]), prior["nu0"]
    for row in x:
        total += stats.multivariate_t(mean, scatter * (beta + 1) / (beta * (nu - 1)), nu - 1).logpdf(row)
        scatter = scatter + beta / (beta + 1) * np.outer(row - mean, row - mean)
        mean, beta, nu = (beta * mean + row) / (beta + 1), beta + 1, nu + 1
    return total


@both
def test_evidence_is_the_sum_over_every_labelled_assignment(family):
    problem, terms = posed(family, 4), []
    for z in map(np.array, product(range(3), repeat=4)):
        weights = np.sum(special.gammaln(1.3 + np.bincount(z, minlength=3)) - special.gammaln(1.3))
        groups = sum(one_by_one(family, problem.data.x[z == k]) for k in set(z))
        terms.append(groups + weights + special.gammaln(3.9) - special.gammaln(7.9))
    assert problem.reference.log_evidence == pytest.approx(special.logsumexp(terms), rel=1e-12)


@both
@pytest.mark.parametrize(("rows", "components"), [(14, 2), (9, 4)])
def test_collapsed_gibbs_and_its_evidence_match_enumeration(family, rows, components):
    exact = posed(family, rows, components)
    sampled = replace(exact)
    vars(sampled.companion.posterior)["exact"] = None
    truth, found = exact.reference, sampled.reference
    assert (truth.grade, found.grade) == ("exact", "simulated")
    assert abs(found.log_evidence - truth.log_evidence) < 4 * found.log_evidence_error < 0.2
    ours, theirs = of_reference(found), of_reference(truth)
    assert np.all(np.abs(ours["mean"] - theirs["mean"]) < 4 * np.hypot(ours["mcse"], theirs["mcse"]))
    outcomes = [problem.companion.predictive(exact.data).outcome for problem in (exact, sampled)]
    x = exact.data.x
    np.testing.assert_allclose(outcomes[0].logpdf(x), outcomes[1].logpdf(x), atol=0.03)
    np.testing.assert_allclose(outcomes[0].responsibilities(x), outcomes[1].responsibilities(x), atol=0.04)


@both
def test_the_variational_bound_is_the_average_of_log_p_over_q(family):
    steps, rng = posed(family, 12).companion.steps, np.random.default_rng(1)
    start = steps.start(rng)
    shares = steps.variational(start).responsibilities(steps.x).T
    moments, bound = steps.vb(start)
    q = steps.prior.after(moments)
    theta = {name: values[None] for name, values in q.draw(rng).items()}
    # With q(θ) at its best the ratio is the same at every θ, so one draw is the average.
    expected = np.sum(shares * steps.mixture(theta).log_terms(steps.x)) + special.entr(shares).sum()
    assert bound == pytest.approx(expected + steps.prior.logpdf(theta)[0] - q.logpdf(theta)[0], rel=1e-10)


@both
@pytest.mark.parametrize("components", [2, 5])
def test_canonical_form_is_the_same_from_any_labelling(family, components):
    reference, rng = posed(family, 7, components).reference, np.random.default_rng(2)
    draws = reference.draw(rng, 200)
    index = np.arange(200)[:, None], rng.permuted(np.tile(np.arange(components), (200, 1)), axis=1)
    once = reference.canonical(draws)
    for other in (
        reference.canonical({name: values[index] for name, values in draws.items()}),
        reference.canonical(once),
    ):
        for name, values in once.items():
            np.testing.assert_allclose(other[name], values, rtol=1e-12)


def test_another_samplers_draws_may_give_covariances_and_may_be_broken():
    reference = posed("gaussian", 7).reference
    draws = reference.canonical(reference.draw(np.random.default_rng(2), 20))
    theirs = {name: draws[name].copy() for name in ("pi", "mu", "covariance")}
    theirs["covariance"][0] *= -1
    found = reference.canonical(theirs)["log_likelihood"]
    assert np.isnan(found[0])
    np.testing.assert_allclose(found[1:], draws["log_likelihood"][1:])


@both
def test_drawn_rows_follow_the_predictive(family):
    problem, rng = posed(family, 8), np.random.default_rng(3)
    many = problem.data.take(np.zeros(20_000, dtype=int))
    direct = problem.companion.predictive(many).outcome.draw(rng)
    outcome = problem.companion.given(problem.reference.draw(rng, 20_000), many.take(slice(1))).outcome
    by_parameters = outcome.draw(rng)
    assert outcome.logpdf(by_parameters).shape == (20_000, 1)
    for direction in rng.normal(size=(3, direct.shape[1])):
        assert stats.ks_2samp(direct @ direction, by_parameters[:, 0] @ direction).pvalue > 1e-3


def test_the_predictive_of_binary_rows_sums_to_one():
    problem, every_row = posed("bernoulli", 8), np.array(list(product([0.0, 1.0], repeat=4)))
    outcome = problem.companion.predictive(problem.data).outcome
    weights = np.exp(outcome.logpdf(every_row)) @ outcome.responsibilities(every_row)
    assert weights.sum() == pytest.approx(1, rel=1e-12)
    np.testing.assert_allclose(weights, problem.reference.quantities["pi"].law.mean, atol=0.04)


def test_a_sampler_that_cannot_cross_between_clusterings_is_no_reference():
    corners = np.array([[0, 0], [0, 40], [40, 0], [40, 40]])
    x = (corners[:, None] + np.random.default_rng(0).normal(size=(10, 2))).reshape(-1, 2)
    x = np.vstack([x, x[:, ::-1]])  # so left against right is just as likely as top against bottom
    problem = problem_for("gaussian-mixture", pd.DataFrame(x, columns=["u", "v"]), settings={"W0": 1})
    assert problem.reference.grade == "none"
    assert "did not mix" in problem.reference.method
    with pytest.raises(NoAnswerError):
        problem.companion.predictive(problem.data)


@pytest.mark.parametrize(
    ("family", "settings", "words"),
    [
        ("gaussian", {"alpha0": 0.5}, "alpha0"),
        ("gaussian", {"nu0": 1.5}, "nu0"),
        ("gaussian", {"alpha0": 1, "components": 8}, "a weight is zero"),
        ("bernoulli", {}, "a or b"),
    ],
)
def test_there_is_no_mode_on_a_boundary(family, settings, words):
    reference = posed(family, 6, **settings).reference
    assert reference.mode is None
    assert words in reference.no_mode


def test_a_covariance_that_has_no_variance_reports_none():
    law = posed("gaussian", 6, nu0=4).reference.quantities["covariance"].law
    assert np.isnan(law.sd).all()
    assert np.isfinite(law.mean).all()


def test_too_many_binary_columns_are_refused():
    with pytest.raises(InputError, match="the limit is 10,000"):
        problem_for("bernoulli-mixture", pd.DataFrame(np.eye(201)).rename(columns=str), settings={"components": 50})


@given(st.integers(1, 5), st.integers(0, 1000))
def test_the_permanent_sums_over_every_permutation(count, seed):
    logs = np.random.default_rng(seed).normal(0, 30, (count, count, 2))
    terms = [logs[range(count), order].sum(axis=0) for order in permutations(range(count))]
    np.testing.assert_allclose(evidence.log_permanent(logs), special.logsumexp(terms, axis=0), atol=1e-9)


@given(st.integers(1, 19), st.sampled_from([0, 1e6]))
def test_pooled_moments_are_those_of_all_the_rows(cut, offset):
    rng = np.random.default_rng(cut)
    x, weights = rng.normal(offset, 1, (20, 3)), rng.random((2, 20))
    found = pooled([moments_of(x[part], weights[:, part], True) for part in (slice(cut), slice(cut, None))])
    for k in range(2):
        np.testing.assert_allclose(found.mean[k], np.average(x, axis=0, weights=weights[k]))
        covariance = np.cov(x.T, aweights=weights[k], bias=True)
        np.testing.assert_allclose(found.scatter[k] / found.size[k], covariance, atol=1e-8)
