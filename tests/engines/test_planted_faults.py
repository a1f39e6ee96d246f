"""A wrong declaration samples beautifully. Only the reference can tell."""

from dataclasses import replace

import pytest

import bayeszoo as bz
from bayeszoo.analytic.gaussian_mean import GaussianMean
from bayeszoo.models import gaussian_mean
from bayeszoo.models.core import inputs, pm

pytestmark = pytest.mark.xdist_group("gaussian-mean")
TABLE, SETTINGS = [2.1, 3.4, 1.2, 2.8], {"sigma": 1.5, "mu0": -1, "sigma0": 2}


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


@pytest.mark.parametrize("method", ["nuts", "advi", "fullrank-advi", "map", "laplace"])
def test_pymc_engines_never_consult_the_companion(method):
    from bayeszoo.api.posing import problem_for
    from bayeszoo.inference.engine import Request
    from bayeszoo.inference.engines import find

    problem, engine = (
        problem_for(replace(gaussian_mean.MODEL, companion=object), TABLE, settings=SETTINGS),  # it cannot be built
        find(method),
    )
    options = {option.name: option.default for option in engine.options}
    draws = engine.fit(problem, Request(problem.rng(method), options=options)).draws["mu"]
    assert draws.mean() == pytest.approx((9.5 / 2.25 - 1 / 4) / (4 / 2.25 + 1 / 4), abs=0.1)


@pytest.mark.parametrize("method", ["nuts", "advi", "fullrank-advi", "map", "laplace"])
def test_a_cap_on_iterations_is_not_taken_for_convergence(method):
    assert bz.fit("gaussian-mean", TABLE, method=method, max_iterations=2, **SETTINGS).verdicts == {
        method: "inconclusive"
    }


def test_the_same_seed_gives_the_same_draws_whatever_else_is_run():
    def draws(method, seed):
        return bz.fit("gaussian-mean", TABLE, method=method, seed=seed, **SETTINGS).fits["nuts"].estimate.draws["mu"]

    assert (draws("nuts", 5) == draws("advi,nuts", 5)).all()
    assert (draws("nuts", 5) != draws("nuts", 6)).all()
