"""The Bernoulli mixture's fits, on noisy images of three letters."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from shorthand import fit

from bayeszoo.api.arguments.problems import problem_for

pytestmark = pytest.mark.xdist_group("bernoulli-mixture")


@cache
def glyphs():
    return problem_for("bernoulli-mixture", settings={"a": 1.5, "b": 2})


@pytest.mark.parametrize("variant", ["standard", "generalised", "incremental", "monte-carlo"])
def test_each_em_variant_finds_the_letters_at_pymcs_mode(variant):
    found = fit(glyphs(), "em", objective="map", variant=variant, restarts=3)
    assert found.verdict == "agrees", found.reason
    letters = {"".join(str(int(mean > 0.5)) for mean in means) for means in found.estimate.pooled["mu"][0]}
    assert letters == {"100100111", "111010010", "101010101"}


def test_a_column_that_never_varies_has_a_finite_answer():
    table = pd.DataFrame({"u": [0, 1] * 4, "v": [0, 1] * 4, "never": 0, "always": 1})
    problem = problem_for("bernoulli-mixture", table)
    found = fit(problem, "em")
    assert found.estimate.figures["log_likelihood"] == pytest.approx(8 * np.log(0.5))
    assert found.parameters["mu[0,always]"]["estimate"] == pytest.approx(1)
    assert fit(problem, "map").verdict == "skipped"


def test_pymc_draws_rows_as_the_model_says():
    import pymc as pm

    problem, means = glyphs(), np.linspace(0.05, 0.95, 27).reshape(3, 9)
    model = pm.do(problem.model.build(problem.data, **problem.settings), {"pi": [0.7, 0.2, 0.1], "mu": means})
    rows = pm.draw(model["x"], 40, random_seed=0, mode="FAST_COMPILE")
    np.testing.assert_allclose(rows.mean(axis=(0, 1)), [0.7, 0.2, 0.1] @ means, atol=0.02)
