"""Models that drop different rows for missing values are compared on the rows that they share."""

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz

# The inputs differ only in the two rows that one of them lacks.
ROWS = pd.DataFrame(
    {
        "a": [np.nan, -2, -2, -1, -1, 6, 1, 1, 2, 2, 3, 3],
        "b": [-3, -2, -2, -1, -1, np.nan, 1, 1, 2, 2, 3, 3],
        "t": [0] * 6 + [1] * 6,
    }
)


def test_the_same_inputs_on_the_shared_rows_have_a_factor_of_one(cli):
    ROWS.to_csv("rows.csv", index=False)
    words = ["compare", "logistic-regression", "--data", "rows.csv", "--y", "t", "--vary", "x=a;b", "--folds", "0"]
    for row in cli(*words, "--json").json:
        assert (row["n"], row["bayes_factor"], row["probability"]) == (10, pytest.approx(1), pytest.approx(0.5))
    assert "the 10 of 12 rows" in " ".join(cli(*words).out.split())


def test_the_scores_are_those_of_the_table_without_the_gaps():
    vary = {"formula": ["t ~ 1", "t ~ poly(a, 2)", "t ~ scale(b)"]}
    with pytest.warns(bz.BayeszooWarning, match="the 10 of 12 rows"):
        found = bz.compare("linear-regression", data=ROWS, vary=vary).table()
    expected = bz.compare("linear-regression", data=ROWS.dropna(), vary=vary).table()
    scores = ["log_evidence", "loo", "kfold", "bic"]
    pd.testing.assert_frame_equal(found[scores], expected[scores])


def test_models_with_no_row_in_common_are_refused():
    table = ROWS.assign(a=ROWS.a.where(ROWS.index % 2 == 0), b=ROWS.b.where(ROWS.index % 2 == 1))
    with pytest.raises(bz.InputError, match="No row has all the values"):
        bz.compare("linear-regression", data=table, y="t", vary={"x": "a;b"})


@pytest.mark.parametrize("saved", [False, True])
def test_finished_runs_that_dropped_other_rows_are_refused(saved, tmp_path):
    table = pd.concat([ROWS[:1].assign(b=np.nan), ROWS])  # so that both drop the same row first
    runs = [bz.fit("linear-regression", table, y="t", x=x, method="exact") for x in "ab"]
    entries = [run.save(tmp_path / str(place)) for place, run in enumerate(runs)] if saved else runs
    with pytest.raises(bz.InputError, match="fitted to different rows"):
        bz.compare(*entries)


def test_runs_that_say_only_which_row_they_dropped_first_are_refused():
    runs = [bz.fit("linear-regression", ROWS, y="t", x=x, method="exact") for x in "ab"]
    for run in runs:
        vars(run.problem.data)["kept"] = None  # as in a run saved by version 0.1.0
    with pytest.raises(bz.InputError, match="fitted to different rows"):
        bz.compare(*runs)


def test_a_model_is_fitted_to_the_rows_of_a_finished_run():
    run = bz.fit("linear-regression", ROWS, y="t", x="a", method="exact")
    assert [row["n"] for row in bz.compare(run, "linear-regression", data=ROWS, formula="t ~ 1").rows] == [11, 11]
