"""K-fold that holds out whole groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeszoo as bz
from bayeszoo.data.errors import InputError

COUNTS = pd.DataFrame({"k": [1, 0, 7, 9, 3, 2, 4], "site": [*"aabbccc"], "w": [0.5, 2, 1, 1.5, 1, 3, 0.25]})


@pytest.mark.parametrize("weights", [None, "w"])
def test_each_group_is_scored_from_the_others(weights):
    asked = {"data": COUNTS, "y": "k", "weights": weights, "a0": 2, "b0": 0.5}
    (row,) = bz.compare("gamma-poisson", fold_by="site", **asked).to_json()
    times, scores = COUNTS.w if weights else 1 + 0 * COUNTS.w, []
    for site in "abc":
        held = COUNTS.site == site
        shape, rate = 2 + times[~held] @ COUNTS.k[~held], 0.5 + times[~held].sum()
        scores.append(times[held] @ stats.nbinom.logpmf(COUNTS.k[held], shape, rate / (1 + rate)))
    assert (row["folds"], row["fold_by"]) == (3, "site") and "whole groups of site" in row["notes"][-1]
    assert (row["kfold"], row["kfold_se"]) == pytest.approx((sum(scores), 3**0.5 * np.std(scores)))


def test_groups_that_cannot_be_had_are_refused():
    with pytest.raises(InputError, match="Did you mean 'site'"):
        bz.compare("gamma-poisson", data=COUNTS, y="k", fold_by="sites")
    with pytest.raises(InputError, match="Every row is in one group"):
        bz.compare("gamma-poisson", data=COUNTS[:2], y="k", fold_by="site")
    with pytest.raises(InputError, match="does not hold the rest of its table"):
        bz.compare(bz.fit("gamma-poisson", COUNTS, y="k", method="exact"), fold_by="site")


def test_a_group_term_helps_with_known_groups_and_not_with_new_ones(tmp_path):
    rng, g = np.random.default_rng(0), np.repeat(np.arange(20.0), 6)
    rows = pd.DataFrame({"g": g, "y": rng.normal(np.repeat(rng.normal(0, 3, 20), 6))})
    rows.loc[0, "g"] = None
    asked = {"data": rows, "vary": {"formula": ["y ~ 1", "y ~ (1|g)"]}, "folds": 3}
    by_row, by_group = (bz.compare("multilevel-regression", fold_by=by, **asked).to_json() for by in (None, "g"))
    assert [row["n"] for row in by_row] == [119, 119]  # the row with no group is lost to both
    gain = 119 * np.log(np.hypot(3, 1))  # from an sd of 1 in place of that of a new group's rows
    assert by_row[1]["kfold"] - by_row[0]["kfold"] > gain / 2 > 5 * abs(by_group[1]["kfold"] - by_group[0]["kfold"])
    assert [row["parameters"] for row in by_row] == [2, 3]
    runs = [bz.fit("multilevel-regression", rows[1:], formula=each, method="exact") for each in ("y ~ 1", "y ~ (1|g)")]
    runs[1].save(tmp_path / "run")
    finished = bz.compare(runs[0], tmp_path / "run", fold_by="g", folds=3).to_json()
    assert [row["kfold"] for row in finished] == pytest.approx([row["kfold"] for row in by_group])
    assert finished[0]["label"] == "groups=none"
