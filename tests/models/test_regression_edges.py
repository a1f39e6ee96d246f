"""Changes of units, degenerate tables, iteration caps and limits, for each regression of chapters 2, 3 and 7."""

import json

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for

VARIANTS = [
    *(("basis-regression", {"basis": basis}) for basis in ("linear", "polynomial", "gaussian", "sigmoid")),
    ("basis-regression", {"intercept": False}),
    ("evidence-regression", {}),
    ("evidence-regression", {"basis": "polynomial"}),
    ("rvm", {}),
    ("rvm", {"kernel": "none"}),
    ("lasso", {}),
    ("robust-regression", {}),
]
every_variant = pytest.mark.parametrize(("model", "settings"), VARIANTS, ids=str)
DEGENERATE = {
    "constant target": {"a": np.arange(8), "t": [3.0] * 8},
    "zero target": {"a": np.arange(8), "t": [0.0] * 8},
    "perfect line": {"a": np.arange(8), "t": 2.0 * np.arange(8) + 1},
    "constant column": {"a": [2.0] * 8, "t": np.sin(np.arange(8))},
    "one row": {"a": [2.0], "t": [3.0]},
}


def table():
    rng = np.random.default_rng(4)
    a, b = rng.integers(0, 256, (2, 30)) / 64  # exact in binary, so that a far origin rounds nothing
    return pd.DataFrame({"a": a, "b": b, "t": np.sin(a) + b / 2 + rng.normal(0, 0.2, 30)})


@every_variant
def test_the_fit_does_not_depend_on_units(model, settings):
    frame, origin = table(), 1e9 * settings.get("intercept", True)
    moved = frame.assign(a=frame.a * 1000, b=frame.b + origin, t=frame.t * 1e6)
    first, second = (problem_for(model, each, y="t", settings=settings) for each in (frame, moved))
    shift = second.reference.log_evidence - first.reference.log_evidence
    assert shift == pytest.approx(-30 * np.log(1e6), abs=1e-4)
    fits = [each.companion.given(each.reference.mode, each.data).outcome for each in (first, second)]
    np.testing.assert_allclose(fits[1].mean / 1e6, fits[0].mean, atol=1e-4)
    np.testing.assert_allclose(fits[1].sd / 1e6, fits[0].sd, rtol=1e-4)


@every_variant
@pytest.mark.parametrize("case", DEGENERATE)
def test_a_degenerate_table_gives_a_finite_answer_or_names_the_column(model, settings, case):
    try:
        truth = bz.fit(model, DEGENERATE[case], y="t", method="exact", **settings).truth
    except bz.InputError as error:
        assert "'t'" in str(error)
        assert model == "robust-regression"
    else:
        numbers = [row[key] for row in truth["parameters"].values() for key in ("mean", "q05", "q95")]
        assert np.isfinite([truth["log_evidence"], *numbers]).all()


@every_variant
def test_settings_survive_being_saved(model, settings):
    first = problem_for(model, table(), y="t", settings=settings)
    again = problem_for(model, table(), y="t", settings=json.loads(json.dumps(first.settings, allow_nan=False)))
    assert again.settings == first.settings


@pytest.mark.parametrize(
    ("model", "methods"),
    [
        pytest.param(model, methods, marks=pytest.mark.xdist_group(model))
        for model, methods in {
            "basis-regression": "map,laplace,advi",
            "evidence-regression": "map,gibbs",
            "rvm": "map",
            "lasso": "map,laplace,advi,gibbs",
            "robust-regression": "map,gibbs",
        }.items()
    ],
)
def test_an_iteration_cap_is_not_taken_for_convergence(model, methods):
    assert set(bz.fit(model, method=methods, max_iterations=2).verdicts.values()) == {"inconclusive"}


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("basis-regression", {"basis": "gaussian", "functions": 1000}, "limit is 2,000"),
        ("basis-regression", {"locations": [1, 2], "functions": 3}, "2 locations"),
        ("basis-regression", {"locations": [[1], [2], [3]]}, "one for each of a, b"),
        ("basis-regression", {"alpha": [1, 2]}, "alpha has 2 values"),
        ("basis-regression", {"m0": [[1, 2]]}, "3 rows"),
        ("evidence-regression", {"m0": [1, 2]}, "m0 has 2 values"),
        ("rvm", {"vectors": [1, 2]}, "each of a, b"),
        ("rvm", {"kernel": "none", "alpha": [1, None, 3]}, "alpha has 3 values"),
        ("rvm", {"kernel": "none", "alpha": [None, None], "intercept": False}, "prunes every weight"),
        ("rvm", {"kernel": "none", "lengthscale": 2}, "no effect"),
        ("lasso", {"rate": [1, 2, 3]}, "rate has 3 values"),
        ("robust-regression", {"nu": 0.1}, "raise nu"),
    ],
)
def test_settings_that_do_not_suit_the_table_are_refused(model, settings, words):
    with pytest.raises(bz.InputError, match=words):
        problem_for(model, table(), y="t", settings=settings)


def test_a_setting_that_the_basis_ignores_is_pointed_out():
    found = bz.reference("basis-regression", table(), y="t", basis="sigmoid", degree=2)
    assert found.notes == ("Setting degree has no effect on a sigmoid basis.",)


@pytest.mark.parametrize("model", ["evidence-regression", "robust-regression"])
def test_pymc_starts_from_the_model_file_and_not_from_the_companion(model):
    problem = problem_for(model)
    assert problem.model.start.__module__ == problem.model.build.__module__
    point = problem.model.start(problem.data, np.random.default_rng(0), **problem.settings)
    assert np.isfinite(problem.log_joint(point)).all()
