"""A percentage is 12 as text and 0.12 in a spreadsheet. New rows never change from one to the other in silence."""

import openpyxl
import pytest

import bayeszoo as bz

RATES = range(5, 45, 4)


def _line(cells):
    table = {"rate": cells, "y": [2.0 * rate + 0.1 * (rate % 3) for rate in RATES]}
    return bz.fit("linear-regression", table, y="y", method="exact")


def _workbook(path, fractions):
    book = openpyxl.Workbook()
    book.active.append(["rate"])
    for row, fraction in enumerate(fractions, 2):
        book.active.cell(row, 1, fraction).number_format = "0%"
    book.save(path)
    return path


def test_fractions_for_fitted_percentages_are_refused_by_a_saved_run(tmp_path):
    _line([f"{rate}%" for rate in RATES]).save(tmp_path / "run")
    run = bz.load(tmp_path / "run")
    assert run.predict({"rate": ["12%", "30%"]})["mean"].tolist() == pytest.approx([24.1, 60.1], abs=0.05)
    for new in (_workbook(tmp_path / "new.xlsx", [0.12, 0.3]), {"rate": [0.12, 0.3]}, {"rate": [0.12, 1.5]}):
        with pytest.raises(bz.InputError, match=r"in '%', from 5% to 41%.*fractions.*0\.12 as the text 12%"):
            run.predict(new)


@pytest.mark.parametrize(("unit", "scale", "new"), [("%", 1, 12), ("‰", 1, 12), ("%", 0.01, 0.12)])
def test_plain_numbers_on_the_fitted_scale_are_taken_with_a_warning(unit, scale, new):
    run = _line([f"{scale * rate:.2f}{unit}" for rate in RATES])
    with pytest.warns(bz.BayeszooWarning, match=f"'rate' has no unit, and is taken to be in '{unit}'"):
        assert run.predict({"rate": [new]})["mean"].item() == pytest.approx(24.1, abs=0.05)


def test_percentages_for_fitted_fractions_are_refused():
    with pytest.raises(bz.InputError, match="in '%', but the fitted ones were plain numbers"):
        _line([rate / 100 for rate in RATES]).predict({"rate": ["12%"]})
