"""A column is never taken for another of a like name, nor counts for labels in silence."""

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz

TIME, HEAT = np.arange(1.0, 7), np.array([300.0, 310, 290, 320, 280, 305])
Y = 2 * TIME + 0.1 * HEAT + [0.1, -0.1, 0, 0.1, -0.1, 0]


def _fitted(first, second, **words):
    return bz.fit("linear-regression", {first: TIME, second: HEAT, "y": Y}, y="y", method="exact", **words)


@pytest.mark.parametrize(("first", "second"), [("t", "T"), ("a b", "a_b"), ("x2", "x²")])
@pytest.mark.parametrize("only_first", [False, True])
def test_a_missing_column_is_not_filled_by_its_namesake(first, second, only_first):
    run = _fitted(first, second, x=[first] if only_first else None)
    with pytest.raises(bz.InputError, match=f"lacks the column {first!r}"):
        run.predict({second: [300]})
    with pytest.raises(bz.InputError, match=f"lacks the column {first!r}"):
        run.update({second: [300], "y": [32]})


def test_an_input_is_not_taken_for_the_target():
    run = bz.fit("linear-regression", {"Y": HEAT, "y": Y}, y="y", method="exact")
    with pytest.raises(bz.InputError, match="lacks the column 'y'"):
        run.update({"Y": [300]})


def test_another_letter_case_is_taken_aloud_when_nothing_else_fits():
    found = _fitted("time", "heat").predict({"HEAT": [300], "time": [3]})
    assert found["mean"][0] == pytest.approx(36, abs=0.1)
    assert "Column 'HEAT' is taken to be the fitted 'heat'." in found.attrs["notes"]


def test_two_inputs_do_not_become_one_in_silence():
    with pytest.raises(bz.InputError, match="'t' and 'T' are the same column"):
        _fitted("t", "heat", x="t,T")
    with pytest.warns(bz.BayeszooWarning, match="'t', 'T' are the same column"):
        _fitted("t", "heat", formula="y ~ t + T")


def test_a_column_of_counts_is_warned_of(cli):
    pd.DataFrame({"count": [30, 70, 12]}).to_csv("tally.csv", index=False)
    assert (
        "Each label of 'count' occurs once" in cli("fit", "dirichlet-categorical", "tally.csv", "--method", "exact").out
    )


@pytest.mark.parametrize(
    ("model", "table"),
    [
        ("dirichlet-categorical", {"k": ["red", "green", "blue"], "n": [30, 70, 12]}),
        ("dirichlet-categorical", {"k": [30, 70, 12, 30, 41]}),
        ("beta-bernoulli", {"k": ["yes", "no"], "n": [30, 70]}),
    ],
)
def test_other_tables_of_counts_are_warned_of(model, table):
    with pytest.warns(bz.BayeszooWarning, match="label of 'k' occurs once"):
        bz.reference(model, table, y="k")


@pytest.mark.parametrize("labels", [list("aabc"), [1, 2, 5, 6, 6], [200, 404, 200, 200, 500]])
def test_labels_that_repeat_are_not_warned_of(labels):
    assert bz.fit("dirichlet-categorical", {"k": labels}, method="exact").problem.data.warnings == ()
