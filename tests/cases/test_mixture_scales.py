"""A mixture's default prior and its searches, on clusters of unequal distance, skewed columns and far points."""

import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.bundled import bundled
from bayeszoo.inference import engines
from bayeszoo.inference.runner import run_engine

# Each cluster's rows, and its centre and sd in the first column. The second column is noise.
TABLES = {
    "unequal distances": [(40, 0, 1), (40, 8, 1), (40, 200, 1)],
    "distances of every size": [(30, centre, 1) for centre in (0, 8, 100, 5000, 1e6)],
    "a wide far cluster": [(40, 0, 1), (40, 8, 1), (40, 400, 60)],
    "a skewed column": [(80, 1, 0.2), (80, 7, 1), (40, 400, 80)],
    "a small far cluster": [(150, 0, 1), (150, 8, 1), (25, 500, 1)],
    "a far point": [(60, 0, 1), (60, 8, 1), (1, 1e6, 1)],
    "a far point among many rows": [(6000, 0, 1), (6000, 8, 1), (1, 1e6, 1)],
}
each_table = pytest.mark.parametrize("name", TABLES)


def groups_of(name, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal([centre, 0], [sd, 1], (rows, 2)) for rows, centre, sd in TABLES[name]]


def posed(x, components=2, model="gaussian-mixture", **settings):
    table = pd.DataFrame(x).rename(columns=str)
    return problem_for(model, table, seed=1, settings={"components": components, **settings})


def assert_found(theta, groups):
    """Each real cluster has its own rows' share, mean and width."""
    weights, means, covariances = (np.median(theta[name], axis=0) for name in ("pi", "mu", "covariance"))
    np.testing.assert_allclose(weights, np.array([len(rows) for rows in groups]) / sum(map(len, groups)), atol=0.02)
    for k, rows in enumerate(groups):
        if len(rows) > 1:
            assert np.all(np.abs(means[k] - rows.mean(axis=0)) < 0.1 * rows.std(axis=0))
            np.testing.assert_allclose(np.sqrt(np.diag(covariances[k])), rows.std(axis=0), rtol=0.1)


def test_a_far_cluster_does_not_hide_two_near_ones(shared_table):
    path = shared_table("cases/mix.csv")
    found, x = bz.fit("gaussian-mixture", path, components=3, method="exact").truth["parameters"], pd.read_csv(path).x
    for k, (_, rows) in enumerate(x.groupby(np.digitize(x, [4, 100]))):
        assert found[f"mu[{k},x]"]["mean"] == pytest.approx(rows.mean(), abs=0.02)
        assert found[f"covariance[{k},x,x]"]["mean"] == pytest.approx(rows.var(), rel=0.1)


@each_table
def test_the_default_prior_does_not_overrule_the_clusters(name):
    groups = groups_of(name)
    assert_found(run_engine(posed(np.vstack(groups), len(groups)), engines.find("vb")).estimate.pooled, groups)


@pytest.mark.parametrize("method", ["em", "map", "gibbs", "nuts"])
def test_each_side_finds_near_clusters_beside_a_wide_far_one(method):
    groups = groups_of("a wide far cluster")
    found = run_engine(posed(np.vstack(groups), 3), engines.find(method))
    assert found.verdict == "agrees", found.reason
    assert_found(found.estimate.pooled, groups)


@each_table
def test_pymcs_start_has_a_component_on_each_cluster(name):
    groups = groups_of(name)
    problem = posed(np.vstack(groups), len(groups))
    start = problem.model.start(problem.data, np.random.default_rng(0), **problem.settings)
    for mean, (_, centre, sd) in zip(np.sort(start["mu"][0, :, 0]), TABLES[name], strict=True):
        assert mean == pytest.approx(centre, abs=3 * sd)


def test_rare_binary_columns_do_not_mislead_either_search():
    rng, sizes = np.random.default_rng(0), np.array([100, 60, 40])
    chances = np.hstack([0.1 + 0.8 * np.repeat(np.eye(3), 3, axis=1), np.full((3, 60), 0.015)])
    problem = posed(rng.random((200, 69)) < np.repeat(chances, sizes, axis=0), 3, "bernoulli-mixture", a=0.2)
    start = problem.model.start(problem.data, rng, **problem.settings)
    for theta in (start, run_engine(problem, engines.find("vb")).estimate.pooled):
        np.testing.assert_allclose(np.sort(theta["pi"].mean(axis=0))[::-1], sizes / 200, atol=0.08)
        assert sorted(np.argmax(theta["mu"].mean(axis=0), axis=1) // 3) == [0, 1, 2]


@given(st.sampled_from(list(TABLES)[:-1]), st.integers(0, 99), st.integers(-9, 9), st.sampled_from([0, 1e6]))
def test_the_prior_and_the_starts_follow_a_change_of_units(name, seed, power, offset):
    x, scale = np.vstack(groups_of(name, seed)), np.array([10.0**power, 3.0])
    plain, other = posed(x, 3), posed((x + offset) * scale, 3)
    assert other.settings["beta0"] == pytest.approx(plain.settings["beta0"], rel=1e-6)
    np.testing.assert_allclose(other.settings["W0"] * scale**2, plain.settings["W0"], rtol=1e-6)
    np.testing.assert_allclose(other.settings["m0"] / scale - offset, plain.settings["m0"], atol=1e-6)
    starts = [each.model.start(each.data, np.random.default_rng(seed), **each.settings) for each in (plain, other)]
    np.testing.assert_allclose(starts[1]["mu"] / scale - offset, starts[0]["mu"], atol=1e-6)
    np.testing.assert_array_equal(*(each.companion.steps.merged_start.size for each in (plain, other)))


def test_the_prior_is_the_same_for_any_number_of_components_and_given_settings_stand():
    x = np.vstack(groups_of("unequal distances"))
    one, five = (posed(x, count).settings for count in (1, 5))
    assert {**one, "components": 5} == five
    assert posed(x, beta0=0.01, W0=2).settings == {**five, "components": 2, "beta0": 0.01, "W0": 2}


@pytest.mark.parametrize(
    "x",
    [
        pd.read_csv(bundled("faithful")).to_numpy(),
        load_iris().data,
        np.random.default_rng(0).poisson(2, (200, 3)),
        np.random.default_rng(0).normal(size=(200, 2)).clip(min=0),
        np.random.default_rng(0).integers(0, 2, (200, 2))
        + 0.1 * np.arange(200)[:, None]
        - np.arange(200)[:, None] / 10,
    ],
    ids=["faithful", "iris", "counts", "half are zero", "ties but for rounding"],
)
def test_a_table_whose_own_scale_does_no_harm_keeps_it(x):
    settings = posed(x).settings
    assert settings["beta0"] == 0.01
    np.testing.assert_allclose(settings["W0"], 4 / x.var(axis=0))


def calls(function):
    """The package's functions that it runs, apart from those of the record that carries the rows."""
    seen = set()
    sys.setprofile(lambda frame, *_: seen.add((frame.f_globals.get("__name__", ""), frame.f_code.co_qualname)))
    try:
        function()
    finally:
        sys.setprofile(None)
    return {call for call in seen if call[0].startswith("bayeszoo.") and call[0] != "bayeszoo.data.dataset"}


@pytest.mark.parametrize("model", ["gaussian-mixture", "bernoulli-mixture"])
def test_the_two_sides_start_without_any_code_in_common(model):
    problem, rng = problem_for(model), np.random.default_rng(0)
    pymc = calls(lambda: problem.model.start(problem.data, rng, **problem.settings))
    analytic = calls(lambda: problem.companion.gibbs().start(rng))
    assert pymc and analytic
    assert not pymc & analytic
