"""What every model must satisfy. A new one is found and tested with no edit here."""

from dataclasses import replace
from functools import cache

import expected_verdicts
import numpy as np
import pytest
from scipy.special import logsumexp

from bayeszoo.analytic.core.companion import LeavesOneOut, Predicts, log_likelihood
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.inference import identity
from bayeszoo.inference.engines import engines_for
from bayeszoo.inference.optimize.starts import modes
from bayeszoo.inference.runner import run_engine
from bayeszoo.inference.summary import of_reference
from bayeszoo.models.core import catalogue

EXPECTED = expected_verdicts.read()
# One process takes all of a model's tests, so that it compiles once.
every_model = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in catalogue.names()]
)


@cache
def example(name):
    return problem_for(name)


@cache
def small(name):
    """Few rows, and unequal settings away from 1, where a precision, a variance and an sd all look the same."""
    problem, rng = example(name), np.random.default_rng(0)
    settings = dict(problem.settings)
    for setting in problem.model.settings:
        value = settings[setting.name]
        if isinstance(value, float) and (value or setting.prior):
            settings[setting.name] = setting.read(value * rng.uniform(1.15, 1.6) if value else rng.uniform(0.2, 0.4))
    rows = np.sort(rng.permutation(len(problem.data))[:9])
    return replace(problem, data=problem.data.take(rows), settings=settings)


def scattered(problem):
    mode = modes(problem.density)[0]
    points = mode.x + np.random.default_rng(1).normal(0, 0.7, (8, len(mode.x))) @ mode.basis.T
    return points, problem.density.constrain(points)


@every_model
def test_pymc_and_companion_have_the_same_prior_and_likelihood(name):
    problem = small(name)
    points, theta = scattered(problem)
    prior, likelihood, _ = problem.density.terms(points, by_row=True).T
    np.testing.assert_allclose(prior, problem.companion.log_prior(theta), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(likelihood, log_likelihood(problem.companion, theta, problem.data), rtol=1e-6, atol=1e-6)


@every_model
def test_sufficient_statistics_give_the_row_by_row_density(name):
    problem = example(name)
    points, _ = scattered(problem)
    np.testing.assert_allclose(problem.density.terms(points), problem.density.terms(points, by_row=True), rtol=1e-9)


@every_model
def test_the_identity_row_holds_with_no_constant(name):
    for problem in (example(name), small(name)):
        found = identity.compare(problem, identity.points_for(problem, []))
        assert found.holds
        assert not found.constant
        assert found.usual_limit < 1e-3


@every_model
def test_maps_to_and_from_unconstrained_space_are_inverses(name):
    problem = small(name)
    points, theta = scattered(problem)
    np.testing.assert_allclose(problem.density.unconstrain(theta), points, rtol=1e-6, atol=1e-8)


@every_model
def test_joint_over_posterior_is_the_evidence_at_every_point(name):
    problem = small(name)
    reference = problem.reference
    if reference.log_density is None:
        pytest.skip("the reference has no density")
    points, theta = scattered(problem)
    joint = problem.density.terms(points)[:, :2].sum(axis=1)
    np.testing.assert_allclose(joint - reference.log_density(theta), reference.log_evidence, rtol=1e-6, atol=1e-6)


@every_model
def test_reference_draws_follow_its_marginals(name):
    reference = small(name).reference
    if reference.draw is None or reference.grade == "none":
        pytest.skip("the reference has no draws")
    draws = reference.canonical(reference.draw(np.random.default_rng(2), 20_000))
    values = reference.by_element(lambda variable, _: draws[variable], lead=(20_000,))
    truth, ess = of_reference(reference), reference.by_element(lambda _, quantity: quantity.ess)
    varies = truth["q05"] < truth["q95"]
    for key, share in (("q05", 0.05), ("q50", 0.5), ("q95", 0.95)):
        error = np.sqrt(share * (1 - share) * (1 / 20_000 + 1 / ess))
        assert np.all(np.abs((values < truth[key]).mean(axis=0) - share)[varies] < 5 * error[varies])


@every_model
def test_predictive_is_the_likelihood_averaged_over_the_posterior(name):
    problem = small(name)
    companion, reference, rows = problem.companion, problem.reference, problem.data.take(slice(3))
    if not isinstance(companion, Predicts) or reference.draw is None:
        pytest.skip("the predictive has no closed form")
    terms = companion.given(reference.draw(np.random.default_rng(3), 20_000), rows).outcome.logpdf(rows.outcome)
    average = logsumexp(terms, axis=0) - np.log(len(terms))
    ess = min(len(terms), reference.by_element(lambda _, quantity: quantity.ess).min() / 2)
    error = np.exp(terms - average).std(axis=0) / np.sqrt(ess)
    assert np.all(np.abs(companion.predictive(rows).outcome.logpdf(rows.outcome) - average) <= 5 * error + 1e-9)


@every_model
def test_evidence_is_the_product_of_one_step_predictions(name):
    """So a batch update and a sequential one agree."""
    problem = small(name)
    if not isinstance(problem.companion, Predicts) or problem.reference.grade != "exact":
        pytest.skip("the predictive or the evidence has no closed form")
    earlier, last = problem.on(problem.data.take(slice(-1))), problem.data.take(slice(-1, None))
    step = earlier.companion.predictive(last).outcome.logpdf(last.outcome).sum()
    assert earlier.reference.log_evidence + step == pytest.approx(problem.reference.log_evidence, rel=1e-8)


@every_model
def test_leave_one_out_equals_refits(name):
    problem = small(name)
    if not isinstance(problem.companion, LeavesOneOut):
        pytest.skip("leave-one-out has no closed form")
    data, refits = problem.data, []
    for row in range(len(data)):
        others, own = problem.on(data.take(np.arange(len(data)) != row)), data.take(slice(row, row + 1))
        refits.append(others.companion.predictive(own).outcome.logpdf(own.outcome)[0])
    np.testing.assert_allclose(problem.companion.leave_one_out().logpdf(data.outcome), refits, rtol=1e-6)


@every_model
def test_example_has_the_grade_that_the_model_lists(name):
    assert example(name).reference.grade == example(name).model.grade


@every_model
def test_the_file_opens_with_its_generative_model(name):
    model = catalogue.built_in(name)
    assert any("~" in line for line in model.maths)
    assert "PRML" not in model.title  # a section that the first line cites is the model's own


def engine_cases(only=None):
    for model in catalogue.every_model():
        for engine in engines_for(model):
            if only and engine.name not in only:
                continue
            marks = [pytest.mark.xdist_group(model.name), *([] if engine.in_zoo else [pytest.mark.full])]
            yield pytest.param(model.name, engine, id=f"{model.name}-{engine.name}", marks=marks)


@pytest.mark.parametrize(("name", "engine"), list(engine_cases()))
def test_each_engine_gets_its_expected_verdict(name, engine):
    problem, expected = example(name), EXPECTED.get((name, engine.name))
    assert expected, f"Add its row with: python tests/expected_verdicts.py {name} --write"
    fit = run_engine(problem, engine)
    assert (fit.verdict, expected_verdicts.cause(fit)) == (expected["verdict"], expected["cause"]), fit.reason
    for kind, distance in expected_verdicts.distances(fit).items():
        least, most = map(float, expected[kind].split(" to "))
        assert least <= distance <= most, kind
    if engine.name in ("em", "vb") and fit.estimate:
        for curve in next(iter(fit.estimate.history.values())):
            assert np.all(np.diff(curve) >= -1e-9 * np.abs(curve[1:]))


def test_the_table_has_a_row_for_each_method_and_expects_no_failure_in_the_zoo():
    engines = {(name, engine.name): engine for name, engine in (case.values for case in engine_cases())}
    assert set(EXPECTED) == set(engines)
    for key, row in EXPECTED.items():
        assert row["verdict"] != "disagrees", key
        assert row["verdict"] != "inconclusive" or not engines[key].in_zoo, key


@pytest.mark.parametrize(("name", "engine"), list(engine_cases(only=("evidence", "em", "vb", "ep"))))
def test_two_steps_are_not_taken_for_convergence(name, engine):
    assert run_engine(example(name), engine, max_iterations=2).verdict == "inconclusive"
