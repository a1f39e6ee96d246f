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
