"""What `bz.build` returns works with PyMC's own functions, in the user's units. The companion is the witness."""

import numpy as np
import pymc as pm
import pytest
from test_every_model_on_tables import MODELS, models_where, switches, table_for

import bayeszoo as bz
from bayeszoo.analytic.core.companion import CouplesRows, ModelsInputs, draw_outcome, log_likelihood
from bayeszoo.api.arguments.problems import problem_for

# PyTensor's Python mode compiles nothing. Short trajectories will do, since each check holds at any draws.
INTERPRETED = {"compile_kwargs": {"mode": "FAST_COMPILE"}}
BRIEFLY = {"tune": 20, "draws": 10, "nuts_sampler": "pymc", "nuts": {"max_treedepth": 2}}
REPEATS = 30  # of each draw, for new outcomes
SLOW = (
    *("bernoulli-mixture", "dirichlet-categorical", "factor-analysis", "gaussian-mixture"),
    *("hmm", "normal-wishart", "probabilistic-pca", "regression-mixture"),
)


def far_from_zero(name):
    columns, table = MODELS[name].columns, table_for(name)
    real = ["t"] if columns.target in ("real", "any") else list(table) if not columns.target else []
    if columns.input_kind == "real":
        table[real] = 5000 + 40 * table[real]
    return table


def assert_as_often_above_as_below(differences):
    """Draws are independent, though the rows of one may not be."""
    signs = np.sign(differences).reshape(len(differences), -1).mean(axis=1)
    assert abs(signs.mean()) < 4.5 * signs.std() / np.sqrt(len(signs))


def check(name, sampling, compiling):
    table, y = far_from_zero(name), "t" if MODELS[name].columns.target else None
    problem = problem_for(name, table, y=y, settings=switches(name))
    companion, data = problem.companion, problem.data
    with bz.build(name, table, y=y, **switches(name)) as model:
        idata = pm.sample(chains=1, random_seed=1, progressbar=False, **sampling, **compiling)
        pm.compute_log_likelihood(idata, progressbar=False, **compiling)
        repeated = idata.posterior.to_dataset().isel(draw=np.tile(range(10), REPEATS)).drop_vars("draw")
        repeated = repeated.assign_coords(draw=range(10 * REPEATS))
        new = pm.sample_posterior_predictive(repeated, random_seed=2, progressbar=False, **compiling)
    observed, *inputs = (variable.name for variable in model.observed_RVs)
    assert len(inputs) == isinstance(companion, ModelsInputs)

    assert idata.observed_data[observed].dims[0] == "row"
    own = table[y] if y else table
    assert np.array_equal(idata.observed_data[observed], data.outcome if data.labels else own)

    theta = {key: values.to_numpy()[0] for key, values in idata.posterior.data_vars.items()}
    terms = idata.log_likelihood[observed].to_numpy()[0]
    assert all(np.ptp(theta[variable.name], axis=0).all() for variable in model.free_RVs)
    if isinstance(companion, CouplesRows):
        np.testing.assert_allclose(terms, log_likelihood(companion, theta, data), rtol=1e-6)
    elif inputs:
        of_inputs = idata.log_likelihood[inputs[0]].to_numpy()[0].reshape(*terms.shape, -1).sum(axis=2)
        np.testing.assert_allclose(terms + of_inputs, companion.log_rows(theta, data), 1e-6, 1e-6)
        assert np.array_equal(idata.observed_data[inputs[0]], table.drop(columns=y))
    else:
        np.testing.assert_allclose(terms, companion.given(theta, data).outcome.logpdf(data.outcome), 1e-6, 1e-6)

    theta, rng = {key: values.to_numpy()[0] for key, values in repeated.data_vars.items()}, np.random.default_rng(3)
    twice = (
        companion.draw_rows(theta, rng) if inputs else [draw_outcome(companion, theta, data, rng)] for _ in range(2)
    )
    for variable, ours, again in zip([*inputs, observed], *twice, strict=True):
        theirs = new.posterior_predictive[variable].to_numpy()[0]
        assert theirs.shape == ours.shape
        assert_as_often_above_as_below(theirs - ours)
        assert_as_often_above_as_below(np.abs(theirs - again) - np.abs(ours - again))


@models_where(full=SLOW)
def test_pymc_samples_scores_and_predicts_the_users_own_target(name):
    check(name, BRIEFLY, INTERPRETED)


@pytest.mark.full
@models_where()
def test_it_does_so_with_its_default_sampler_and_compiler(name):
    check(name, {"tune": 100, "draws": 10}, {})
