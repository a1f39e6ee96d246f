"""A sampler that misses one of the reference's modes is told which."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.runner import judged

pytestmark = pytest.mark.xdist_group("missed-modes")


@cache
def iris():
    """Versicolor and virginica may be two clusters, or one beside a component that is all but empty."""
    table = pd.DataFrame(load_iris().data, columns=list("abcd"))
    problem = problem_for("gaussian-mixture", table, seed=1, settings={"components": 3})
    draws = problem.reference.draw(np.random.default_rng(1), 20_000)
    return problem, draws, draws["pi"].min(axis=1) < 0.12


def verdict_on(problem, draws, rows, kind="chains", **stats):
    chains = as_chains({name: values[rows] for name, values in draws.items()}, 4 if kind == "chains" else 1)
    return judged(problem, "sampler", Estimate(kind, chains, stats))


def test_chains_that_all_miss_a_mode_are_told_where_it_is_and_what_it_holds():
    problem, draws, merged = iris()
    found = verdict_on(problem, draws, np.flatnonzero(~merged)[:16_000])
    assert found.verdict == "disagrees"
    assert re.match(r"The draws miss a mode in which .*pi\[2\] is near 0\. ", found.reason)
    assert float(re.search(r"about ([\d.]+)%", found.reason)[1]) == pytest.approx(100 * merged.mean(), abs=1.5)


def test_chains_that_stay_in_different_modes_are_not_told_to_draw_more():
    problem, draws, merged = iris()
    found = verdict_on(problem, draws, np.append(np.flatnonzero(~merged)[:3000], np.flatnonzero(merged)[:1000]))
    assert found.verdict != "agrees"
    assert re.match(r"3 of 4 chains miss a mode in which .*pi\[2\] is near 0\. ", found.reason)
    assert "more draws" not in found.reason


def test_particles_whose_weights_leave_out_a_mode_are_told_so():
    problem, draws, merged = iris()
    log_weight = np.random.default_rng(0).normal(-30.0 * merged[None], 0.1)
    found = verdict_on(problem, draws, slice(None), "particles", log_weight=log_weight)
    assert "pi[2] is near 0." in found.reason


def test_a_missed_mode_is_named_in_any_model():
    x = np.array([-6.2, -6.0, -5.8, 5.8, 6.0, 6.2])
    problem = problem_for("clutter", pd.DataFrame({"x": x}), settings={"a": 10, "b": 100, "center": 0, "sigma": 1})
    draws = problem.reference.draw(np.random.default_rng(1), 20_000)
    found = verdict_on(problem, draws, np.flatnonzero(draws["theta"].ravel() > 0)[:4000])
    assert re.match(r"The draws miss a mode in which theta\S* is near -6\. ", found.reason)


@pytest.mark.parametrize("fault", ["shifted", "absurd"])
def test_other_faults_are_not_blamed_on_a_mode(fault):
    problem, draws, merged = iris()
    rows = np.arange(4000) if fault == "shifted" else np.flatnonzero(~merged)[:4000]
    found = verdict_on(problem, draws | {"mu": draws["mu"] + (0.02 if fault == "shifted" else 50)}, rows)
    assert found.verdict == "disagrees"
    assert "mode" not in found.reason


@pytest.mark.parametrize(("model", "name"), [("beta-bernoulli", "mu"), ("normal-gamma", "precision")])
def test_a_lost_tail_is_not_a_mode(model, name):
    problem = problem_for(model)
    draws = problem.reference.draw(np.random.default_rng(1), 8000)
    found = verdict_on(problem, draws, np.flatnonzero(draws[name] < np.quantile(draws[name], 0.8))[:4000])
    assert found.verdict == "disagrees"
    assert "mode" not in found.reason
