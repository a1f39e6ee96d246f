"""A fault planted in a declaration, a companion or an engine must show, whichever engine is run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytest

import bayeszoo as bz
from bayeszoo.analytic.gaussian_mean import GaussianMean
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.api.runtime.execute import execute
from bayeszoo.api.runtime.plan import Plan
from bayeszoo.inference.engine import OnDensity, Request, with_defaults
from bayeszoo.inference.engines import every_engine
from bayeszoo.models import gaussian_mean
from bayeszoo.models.core import catalogue, inputs, pm

pytestmark = pytest.mark.xdist_group("planted-faults")
ENGINES = every_engine().values()
HOSTS = ("normal-gamma", "clutter", "evidence-regression")  # between them, they take every engine
TABLE, SETTINGS = [2.1, 3.4, 1.2, 2.8], {"sigma": 1.5, "mu0": -1, "sigma0": 2}


def engines_where(holds=lambda engine: True):
    return pytest.mark.parametrize("engine", [*filter(holds, ENGINES)], ids=lambda engine: engine.name)


def host(engine):
    return problem_for(next(name for name in HOSTS if not engine.obstacle(catalogue.find(name))))


def shifted(data):
    return data.with_outcome(data.target + data.target.std() / 2)


def fitted(problem, engine, **changes):
    """The fit of the model with those changes, and the names of the checks that it failed."""
    pm.Model  # noqa: B018, since the log densities are compared only where PyMC is loaded
    plan = Plan((engine,), max_iterations=1000 if engine.random else None)  # the usual length, with no second try
    fit = execute(replace(problem, model=replace(problem.model, **changes)), plan).fits[engine.name]
    return fit, {check.name for check in fit.checks if not check.passed}


@engines_where()
def test_a_fault_in_the_declaration_disagrees(engine):
    problem = host(engine)
    fit, failed = fitted(problem, engine, build=lambda data, **given: problem.model.build(shifted(data), **given))
    assert fit.verdict == "disagrees"
    assert "identity" in failed
    if isinstance(engine.fit, OnDensity):  # it fitted the wrong model, so the reference alone shows that too
        assert failed & {"mean", "mode", "overlap"}


@engines_where()
def test_a_fault_throughout_the_companion_disagrees(engine):
    """Its own algorithms then match its own reference."""
    problem = host(engine)

    class Faulty(problem.model.companion):
        def __init__(self, data, **settings):
            super().__init__(shifted(data), **settings)

        def given(self, theta, rows):
            found = super().given(theta, rows)
            return replace(found, outcome=Moved(found.outcome, problem.data.target.std() / 2))

    fit, failed = fitted(problem, engine, companion=Faulty)
    assert fit.verdict == "disagrees"
    assert "identity" in failed


@dataclass
class Moved:
    law: Any
    by: float

    def logpdf(self, x):
        return self.law.logpdf(x + self.by)

    def draw(self, rng):
        return self.law.draw(rng) - self.by


@engines_where()
def test_a_fault_in_the_engine_shows_and_is_not_blamed_on_the_model(engine):
    problem = host(engine)
    other, companion = problem.on(shifted(problem.data)), problem.model.companion
    if not isinstance(engine.fit, OnDensity):
        step = {engine.name: lambda _: getattr(other.companion, engine.name)()}
        fit, failed = fitted(problem, engine, companion=type("Faulty", (companion,), step))
    else:
        fit, failed = fitted(problem, replace(engine, fit=lambda _, request: engine.fit(other, request)))
    assert fit.verdict == "disagrees" or (fit.verdict, fit.estimate.kind) == ("approximate", "approximation")
    assert failed & {"mean", "mode", "overlap", "maximum"}
    assert "identity" in {check.name for check in fit.checks} - failed


def precision_as_sd(data, sigma, mu0, sigma0):
    with pm.Model() as model:
        sigma, mu0, precision = inputs(sigma=sigma, mu0=mu0, precision=sigma0**-2)
        mu = pm.Normal("mu", mu=mu0, sigma=precision)
        pm.Normal("x", mu=mu, sigma=sigma, observed=pm.Data("x_data", data.y))
    return model


def test_a_precision_passed_as_an_sd_disagrees_while_r_hat_is_fine():
    faulty = replace(gaussian_mean.MODEL, build=precision_as_sd)
    run = bz.fit(faulty, TABLE, method="nuts,advi,fullrank-advi,map,laplace", **SETTINGS)
    assert set(run.verdicts.values()) == {"disagrees"}
    nuts = run.fits["nuts"]
    assert nuts.parameters["mu"]["r_hat"] < 1.01
    assert "mu" in nuts.reason
    assert nuts.first_try.verdict == "disagrees"
    assert nuts.options["draws"] > nuts.first_try.options["draws"]


def test_a_wrong_maximum_likelihood_formula_disagrees():
    class Shrunk(GaussianMean):
        def ml(self):
            return replace(super().ml(), draws={"mu": self.posterior.mean[None]})

    assert bz.fit(replace(gaussian_mean.MODEL, companion=Shrunk), TABLE, method="ml", **SETTINGS).verdicts == {
        "ml": "disagrees"
    }


@engines_where(lambda engine: isinstance(engine.fit, OnDensity))
def test_pymc_engines_never_consult_the_companion(engine):
    problem = problem_for(
        replace(gaussian_mean.MODEL, companion=object), TABLE, settings=SETTINGS
    )  # it cannot be built
    estimate = engine.fit(problem, Request(problem.rng(engine.name), options=with_defaults(engine.options)))
    mean = np.average(estimate.pooled["mu"], weights=estimate.weights)
    assert mean == pytest.approx((9.5 / 2.25 - 1 / 4) / (4 / 2.25 + 1 / 4), abs=0.1)


@engines_where()
def test_a_cap_on_iterations_is_not_taken_for_convergence(engine):
    problem = problem_for("logistic-regression") if engine.name == "ml" else host(engine)  # not in closed form
    assert execute(problem, Plan((engine,), max_iterations=2)).fits[engine.name].verdict == "inconclusive"


def test_the_same_seed_gives_the_same_draws_whatever_else_is_run():
    def draws(method, seed):
        return bz.fit("gaussian-mean", TABLE, method=method, seed=seed, **SETTINGS).fits["nuts"].estimate.draws["mu"]

    assert (draws("nuts", 5) == draws("advi,nuts", 5)).all()
    assert (draws("nuts", 5) != draws("nuts", 6)).all()
