import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz
from bayeszoo.inference.problem import Problem


@pytest.mark.parametrize(
    ("value", "chosen"),
    [
        ({"lengthscale": [0.3], "amplitude": 1.0}, True),
        ([None, 2.5], True),
        ([None, None], True),
        ([[0.0, 0.5]], True),
        ({"amplitude": 1.0}, False),
        ([0.0, 1], False),
        ("rbf", False),
        (True, False),
        (None, False),
    ],
)
def test_a_setting_of_any_shape_can_be_chosen_from_the_data(value, chosen):
    problem = Problem(None, None, {"own": value, "stated": value}, {"own": "evidence", "stated": "given"})
    assert problem.chosen_from_data == ["own"] * chosen


def test_an_update_says_that_the_pruning_came_before_it():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 7)), columns=[*"abcdef", "t"])
    run = bz.fit("rvm", table[:30], y="t", kernel="none", method="exact").update(table[30:])
    assert None in run.problem.settings["alpha"]
    assert run.problem.origins["alpha"].endswith("before the update")
