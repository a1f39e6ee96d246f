"""Two-digit years lie together, the century is said aloud, and new rows follow the fitted ones."""

import datetime as dt

import numpy as np
import pytest

import bayeszoo as bz
from bayeszoo.data.dataset import Columns
from bayeszoo.data.load import load


def _table(years, spelling):
    born = [dt.date(year, 3, 15).strftime(spelling) for year in years]
    return {"born": born, "bp": [152.0 - (year - years[0]) + year % 3 for year in years]}


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m-%d-%y 08:30", "%d-%b-%y", "%B %d, %y"])
@pytest.mark.parametrize(
    "years",
    [
        *(range(1950, 1988, 2), range(1945, 1966), range(1932, 2011, 3), range(1995, 2025), range(2025, 2056, 5)),
        *([1970, 1975, 2024], [1968, 1969]),
    ],
    ids=str,
)
def test_two_digits_give_the_days_that_four_do(years, spelling):
    data = load(_table(years, spelling), Columns("real", "one"))
    days = [(dt.date(year, 3, 15) - dt.date(years[0], 3, 15)).days for year in years]
    assert np.floor(data.x[:, 0]).tolist() == days
    assert any(f"two-digit years are read as {years[0]} to {years[-1]}." in note for note in data.notes)


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%d/%m/%Y"])
def test_a_saved_run_reads_new_years_in_the_fitted_century(tmp_path, spelling):
    run = bz.fit("linear-regression", _table(range(1950, 1988, 2), spelling), method="exact")
    assert run.truth["parameters"]["w[born]"]["mean"] == pytest.approx(-1 / 365.25, rel=0.01)
    run.save(tmp_path / "run")
    short, full = ({"born": [f"15/03/{century}{year}" for year in (35, 55, 90)]} for century in ("", "19"))
    assert bz.load(tmp_path / "run").predict(short).equals(run.predict(full))


def test_a_century_that_is_not_the_usual_one_is_a_warning():
    with pytest.warns(bz.BayeszooWarning, match="1950 to 1986. If that is the wrong century"):
        bz.fit("linear-regression", _table(range(1950, 1988, 2), "%d/%m/%y"), method="exact")


def test_years_that_fill_the_century_are_refused():
    with pytest.raises(bz.InputError, match=r"'born' has two-digit years that do not show their century.*four digits"):
        load(_table(range(1922, 2022, 4), "%d/%m/%y"), Columns("real", "one"))
