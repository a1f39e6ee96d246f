"""A PyMC model can stand where a companion does, for suitability, prediction and calibration."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayeszoo.analytic.core.companion import NoAnswerError, draw_outcome, log_likelihood
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.dataset import Dataset
from bayeszoo.inference import calibration
from bayeszoo.inference.engine import Request
from bayeszoo.inference.generative import PyMCGenerative
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.suitability import suitability

X = np.linspace(-2, 2, 60)
NOISE = np.random.default_rng(0).normal(0, 3, 60)
COUNTS = Dataset(np.empty((4, 0)), np.array([3.0, 0, 7, 2]))


class InPyMC(Problem):
    """It keeps the reference, for its draws, and has no companion to be reached."""

    @cached_property
    def generative(self):
        return PyMCGenerative(partial(self.model.build, **self.settings), self.data)

    @cached_property
    def reference(self):
        return Problem(self.model, self.data, self.settings).reference

    @property
    def companion(self):
        pytest.fail("the companion was asked")


def line(t, **settings):
    problem = problem_for("linear-regression", {"x": X, "t": t}, y="t", settings=settings)
    return problem, InPyMC(problem.model, problem.data, problem.settings, problem.origins)


def bare(potential=False):
    with pm.Model() as model:
        rate = pm.Gamma("rate", alpha=3, beta=0.5)
        pm.Poisson("count", mu=rate, observed=COUNTS.y.astype(int))
        if potential:
            pm.Potential("penalty", -rate)
    return PyMCGenerative(lambda rows: model, COUNTS)


def test_a_bare_model_gives_its_prior_its_likelihood_and_new_outcomes():
    generative, rng = bare(), np.random.default_rng(1)
    theta = generative.draw_prior(rng, 2000)
    rate, prior = theta["rate"], stats.gamma(3, scale=2)
    assert stats.kstest(rate, prior.cdf).pvalue > 0.001
    np.testing.assert_allclose(generative.log_prior(theta), prior.logpdf(rate), rtol=1e-6)
    expected = stats.poisson(rate[:, None]).logpmf(COUNTS.y).sum(axis=1)
    np.testing.assert_allclose(log_likelihood(generative, theta, COUNTS), expected, rtol=1e-6)
    errors = (draw_outcome(generative, theta, COUNTS, rng) - rate[:, None]) / np.sqrt(rate[:, None])
    assert (errors.mean(), errors.std()) == pytest.approx((0, 1), abs=0.05)


def test_it_declines_what_a_model_does_not_say():
    theta = {"rate": np.ones(2)}
    with pytest.raises(NoAnswerError, match="other rows"):
        bare().given(theta, COUNTS.take(np.array([1, 0, 2, 3])))
    with pytest.raises(NoAnswerError, match="no potential"):
        bare(potential=True).log_prior(theta)

    latent, joint = (
        InPyMC(p.model, p.data, p.settings) for p in map(problem_for, ("gp-regression", "gp-hyperparameters"))
    )
    with pytest.raises(NoAnswerError, match="a variable for each fitted row"):
        latent.generative.given({}, replace(latent.data, x=latent.data.x + 1))
    with pytest.raises(NoAnswerError, match="one joint term"):
        log_likelihood(joint.generative, joint.generative.draw_prior(np.random.default_rng(0), 2), joint.data)


@pytest.mark.parametrize(
    ("t", "settings", "failed"),
    [
        (5000 + 10 * X + NOISE, {}, set()),
        (5000 + 10 * X + np.exp(NOISE), {}, {"posterior predictive"}),
        (5000 + 10 * X + NOISE, {"m0": 0, "alpha": 1, "a0": 50, "b0": 450}, {"prior predictive", "prior sensitivity"}),
    ],
    ids=["suited", "skewed", "prior far away"],
)
def test_suitability_finds_a_fault_where_there_is_one(t, settings, failed):
    found = suitability(line(t, **settings)[1], {})
    passed = {check["name"]: check["passed"] for check in found["checks"]}
    assert {"LOO calibration", "posterior predictive", "prior predictive", "prior sensitivity"} <= set(passed)
    assert not any(passed[name] for name in failed)
    assert bool(found["warnings"]) == bool(failed)


def test_predictions_at_new_rows_match_the_closed_form():
    problem, in_pymc = line(5000 + 10 * X + NOISE)
    rows = Dataset(np.array([[-3.0], [0.5], [4.0]]), np.array([4972.0, 5003, 5041]), ("x",))
    exact, predict = problem.companion.predictive(rows).outcome, predictor(in_pymc, {})
    np.testing.assert_allclose(predict.log_density(rows), exact.logpdf(rows.y), atol=0.03)
    new = predict(Dataset(np.full((400, 1), 4.0), x_names=("x",))).outcome.draw(np.random.default_rng(2))
    assert stats.kstest(new, stats.t(exact.dof, exact.loc[2], exact.scale[2]).cdf).pvalue > 0.001


@pytest.mark.parametrize(("factor", "verdict"), [(1, "agrees"), (4, "disagrees")])
def test_calibration_catches_a_reference_of_another_model(factor, verdict):
    model = (problem := problem_for("gaussian-mean", {"x": NOISE[:5]}, settings={"sigma": 3})).model
    model = replace(model, build=lambda data, sigma, **prior: problem.model.build(data, factor * sigma, **prior))
    in_pymc = InPyMC(model, problem.data, problem.settings)
    found = calibration.replicates(in_pymc, None, Request(problem.rng("unused")), range(100))
    assert calibration.assess(in_pymc, "exact", found).verdict == verdict
