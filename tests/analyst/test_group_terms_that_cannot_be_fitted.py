"""A group term that the data or the model cannot support is named, with what to do."""

import numpy as np
import pytest

import bayeszoo as bz
from bayeszoo.data.load import load
from bayeszoo.models.core import catalogue

ROWS = np.arange(12)
TABLE = {"y": ROWS**2 % 7, "x": ROWS % 5, "row": ROWS, "pair": ROWS // 2, "s": 1 + ROWS / 9, "kind": [*"abc"] * 4}


@pytest.mark.parametrize(
    ("model", "formula", "roles", "warned"),
    [
        ("multilevel-regression", "y ~ x + (1|row)", {}, True),
        ("multilevel-regression", "y ~ x + (1|pair:kind)", {}, True),
        ("multilevel-regression", "y ~ x + (1|pair)", {}, False),
        ("multilevel-regression", "y ~ x + (1|row)", {"se": "s"}, False),
        ("poisson-regression", "y ~ x + (1|row)", {}, False),
    ],
)
def test_groups_of_one_row_are_warned_of_where_they_are_the_noise(model, formula, roles, warned):
    columns = next(each.columns for each in catalogue.every_model() if each.name == model)
    data = load(TABLE, columns, formula=formula, roles=roles)
    assert any("from the noise" in each for each in data.warnings) == warned


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        ("softmax-regression", "kind ~ x + (1|pair)", "No model takes them .* as an input"),
        ("multilevel-regression", "y ~ 0 + (1|pair)", "Keep the intercept"),
    ],
)
def test_a_refusal_says_what_to_do(model, formula, message):
    with pytest.raises(bz.InputError, match=message):
        bz.fit(model, TABLE, formula=formula, method="exact")
