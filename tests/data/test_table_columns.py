"""Which columns are used, what they become, and what is said about them."""

import io

import numpy as np
import pandas as pd
import pytest

from bayeszoo.data import limits
from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load
from bayeszoo.data.read.options import Reading

REGRESSION, ROWS, BINARY = Columns("real", "any"), Columns(None, "some"), Columns("binary")
TABLE = {"Size, m²": [1, 2, 4, 3], "group": ["b", "a", "c", "a"], "Sale Price": [5.0, 6, 7, 9]}


def test_names_match_in_any_case_and_may_hold_commas():
    data = load(TABLE, REGRESSION, y="sale_price", x="GROUP, size, m²")
    assert data.x_names == ("group[b]", "group[c]", "Size, m²")
    assert data.x.tolist() == [[1, 0, 1], [0, 0, 2], [0, 1, 4], [0, 0, 3]]


def test_without_an_intercept_the_first_category_keeps_every_label():
    data = load(TABLE | {"h": list("uvuv")}, REGRESSION, y="Sale Price", x=["group", "h"], intercept=False)
    assert data.x_names == ("group[a]", "group[b]", "group[c]", "h[v]")
    assert not data.intercept


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (REGRESSION, {}, "--y"),
        (REGRESSION, {"y": "sale prise"}, "Did you mean 'Sale Price'"),
        (REGRESSION, {"y": "group"}, "row 1, column 'group': 'b' is not a number"),
        (REGRESSION, {"y": "Sale Price", "x": "Sale Price"}, "both the target and an input"),
        (REGRESSION, {"y": "Sale Price,Size, m²"}, "one target"),
        (REGRESSION, {"y": [1.0, 2.0]}, "y has 2 values"),
        (Columns("real", "one"), {"y": "Sale Price"}, "one input.*--x"),
        (Columns("real"), {"y": "Sale Price", "x": "group"}, "no inputs"),
        (ROWS, {}, "column 'group'.*--x Size, m²,Sale Price"),
        (ROWS, {"y": "group"}, "no target"),
    ],
)
def test_a_wrong_choice_of_columns_says_what_to_do(columns, options, message):
    with pytest.raises(InputError, match=message):
        load(TABLE, columns, **options)


def test_two_columns_take_the_last_as_the_target():
    data = load({"a": [1, 2], "b": [3, 5]}, REGRESSION)
    assert data.y.tolist() == [3, 5]
    assert "The target is 'b'" in data.notes[0]


def test_arrays():
    x, y = np.arange(6.0).reshape(3, 2) ** 2, np.array([[1.0, 2], [3, 5], [4, 1]])
    data = load(x, Columns("real", "some", several_targets=True), y=y)
    assert (data.x_names, data.y_names) == (("x1", "x2"), ("y1", "y2"))
    assert np.array_equal(data.x, x)
    assert np.array_equal(data.y, y)
    assert not np.shares_memory(data.x, x)
    assert load(x, REGRESSION, y=0).y.tolist() == x[:, 0].tolist()
    assert load([1, None, 3], Columns("real")).y.tolist() == [1, 3]
    assert load(pd.Series([1, pd.NA, pd.NaT, 3], dtype=object), Columns("real")).y.tolist() == [1, 3]
    assert load(np.ma.masked_equal([1, 2, 3], 2), Columns("real")).y.tolist() == [1, 3]


@pytest.mark.parametrize("source", [np.zeros((2, 2, 2)), [[1, 2], [3]], {"a": [1], "b": [1, 2]}, None, [], [1j]])
def test_what_is_no_table_is_refused(source):
    with pytest.raises(InputError):
        load(source, ROWS)


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [
        ([0, 1, 1], ("0", "1"), [0, 1, 1]),
        ([2, 1, 2], ("1", "2"), [1, 0, 1]),
        ([-1, 1], ("-1", "1"), [0, 1]),
        (["Yes", "no", " YES"], ("no", "yes"), [1, 0, 1]),
        ([True, False], ("false", "true"), [1, 0]),
        (["1.0", "0.0"], ("0", "1"), [1, 0]),
        (["well", "ill"], ("ill", "well"), [1, 0]),
        (["H", "T"], ("t", "h"), [1, 0]),
        ([0, 0], ("0", "1"), [0, 0]),
        ([1, 1], ("0", "1"), [1, 1]),
        (["no", "no"], ("no", "yes"), [0, 0]),
    ],
)
def test_binary_labels_are_mapped_aloud(values, labels, expected):
    data = load({"v": values}, BINARY)
    assert (data.labels, data.y.tolist()) == (labels, expected)
    assert any("is read as 0" in note for note in data.notes) == (labels != ("0", "1"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 1, 0.9, 1], "row 3, column 'v': '0.9'"),
        ([1, 0.9], "row 2, column 'v': '0.9'"),
        ([0, 1, 1, 0, 2], "row 5, column 'v': '2'.*has 3 different values"),
        (["yes", "no", "maybe"], "row 3, column 'v': 'maybe'"),
        (["0", "0", "oops"], "row 3, column 'v': 'oops'"),
        (["ill", "ill"], "holds only 'ill'"),
    ],
)
def test_what_is_not_binary_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        load({"v": values}, BINARY)


@pytest.mark.parametrize("value", [-1, 2.5])
def test_counts_are_whole_and_not_negative(value):
    with pytest.raises(InputError, match=r"row 2, column 'n': .* is not a count"):
        load({"n": [1, value]}, Columns("count"))


def test_categories_fix_the_order_and_keep_unseen_labels():
    data = load(["b", "a"], Columns("category"), categories=["c", "b", "a"])
    assert (data.labels, data.y.tolist()) == (("c", "b", "a"), [1, 2])
    assert load([10, 2, 2], Columns("category")).labels == ("2", "10")
    assert load(pd.Series(pd.Categorical(["lo"], ["lo", "hi"])), Columns("category")).labels == ("lo", "hi")
    with pytest.raises(InputError, match=r"row 2.*Unknown category 'd'"):
        load(["a", "d"], Columns("category"), categories="a,b")


def test_letter_case_merges_words_but_not_codes():
    assert load(["Red", "red", "red.", "red", "None"], Columns("category")).labels == ("None", "red")
    assert load(["AA", "Aa", "aa"], Columns("category")).labels == ("AA", "Aa", "aa")


def test_numbers_are_labels_only_on_request():
    table = {"rooms": ["1", "2", "2", "many"], "y": [1, 2, 3, 4]}
    with pytest.raises(InputError, match=r"row 4.*--categorical"):
        load(table, REGRESSION)
    assert load(table, REGRESSION, reading=Reading(categorical="rooms")).x_names == (
        "rooms[2]",
        "rooms[many]",
    )


def test_too_many_labels(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 2)
    with pytest.raises(InputError, match="'group' has over 2 different labels"):
        load(TABLE, REGRESSION, y="Sale Price")


def test_only_used_columns_drop_rows():
    text = "a,g,unused,y\n1,u,,1\nNA,v,,2\n3,w,oops,3\n4,u,,\n5,w,,5\n"
    data = load(io.StringIO(text), REGRESSION, y="y", x="a,g")
    assert data.kept.tolist() == [True, False, True, False, True]
    assert data.x_names == ("a", "g[w]")
    assert "Dropped 2 of 5 rows" in data.notes[0]


def test_names_and_empty_columns_are_left_out_aloud():
    data = load({"id": list("abcdefgh"), "gap": [None] * 8, "x": range(8), "y": range(8)}, REGRESSION, y="y")
    assert data.x_names == ("x",)
    assert [note.split()[1] for note in data.notes] == ["'id'", "'gap'"]


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-02-01", "2024-03-15"],
        ["1/2/2024", "15/3/2024"],
        ["02/01/24", "03/15/24"],
        ["01.02.2024", "15.03.2024"],
        ["1 Feb 2024", "March 15th, 2024"],
        ["01-Feb-24", "2024/3/15"],
        ["2024-02-01T01:00+01:00", "2024-03-14 19:00:00-0500"],
        ["2/1/2024 12:00 AM", "3/15/2024 0:00"],
        pd.to_datetime(["2024-02-01", "2024-03-15"], utc=True),
    ],
)
def test_dates_are_days_since_the_first(dates):
    data = load({"day": dates, "y": [1, 2]}, REGRESSION)
    assert data.x[:, 0].tolist() == [0, 43]
    assert any("days since 2024-02-01" in note for note in data.notes)


def test_an_impossible_date_is_refused():
    with pytest.raises(InputError, match="row 2, column 'day': '2023-02-30' is not a date"):
        load({"day": ["2023-02-01", "2023-02-30"], "y": [1, 2]}, REGRESSION)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-150, 0), (1e150, 0), (1, 1e9)])
def test_warnings_do_not_depend_on_units(scale, offset):
    a, b, c, y = np.random.default_rng(0).normal(size=(4, 30))
    inputs = {"a": a, "b": b, "c": c, "sum": a + b, "same": np.ones(30)}
    data = load({name: values * scale + offset for name, values in inputs.items()}, REGRESSION, y=y)
    constant, collinear = data.warnings
    assert "'same' is constant" in constant
    assert "'sum' is" in collinear
    assert "collinear with 'a', 'b':" in collinear


def test_degenerate_tables_load_with_a_word_on_each():
    assert "target 'y' is constant" in load({"x": [1, 2], "y": [3, 3]}, REGRESSION).warnings[0]
    assert "'g' is constant" in load({"g": ["a", "a"], "y": [1, 2]}, REGRESSION).warnings[0]
    one_row = load({"a": [1], "b": [1], "y": [2]}, REGRESSION, y="y", intercept=False)
    assert "'a', 'b' are collinear" in one_row.warnings[0]


def test_markup_in_names_and_labels_stays_text():
    names = ["<script>", "[bold]", "$x^$", "=1+1", "a/b", "c,d", "温度"]
    frame = pd.DataFrame(np.eye(7), columns=names).assign(label=names)
    data = load(io.StringIO(frame.to_csv(index=False)), Columns("category", "some"), y="label")
    assert list(data.x_names) == names
    assert [data.labels[int(code)] for code in data.y] == names


@pytest.mark.parametrize(
    ("name", "values", "noted"),
    [("SaleDate", [45000, 45031], True), ("updated", [45000, 45031], False), ("date", [1999, 2004], False)],
)
def test_bare_serial_dates_are_pointed_out(name, values, noted):
    data = load({name: values, "y": [1.5, 2.5]}, Columns("real", "one"), y="y")
    assert data.x[:, 0].tolist() == values
    assert any("serial dates" in note for note in data.notes) == noted


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        *(
            ("15/3/2024 8:30", 8.5),
            ("Mar 15, 2024, 8:30 PM", 20.5),
            ("15Mar24 12:30am", 0.5),
            ("15.3.24 0:30 pm", 12.5),
        ),
        *(("Fri, 15 Mar 2024 08:30:00 GMT+01:00", 7.5), ("2024/3/15 8:30 pm -05", 25.5), ("2024年3月15日 24:00", 24)),
        *(("15/3/2024 0:00:01,8", 0.0005), ("15/3/2024 23:59:60", 24)),
    ],
)
def test_a_time_of_day_is_a_part_of_the_day_in_utc(cell, hours):
    assert load({"at": ["15 March 2024", cell], "y": [1, 2]}, REGRESSION).x[1, 0] == pytest.approx(hours / 24)


@pytest.mark.parametrize("cell", ["3/16/2024", "15/3/2024 25:00", "15/3/2024 13:00 pm", "15/3/2024 8:00 EST", "today"])
def test_a_cell_is_not_bent_into_a_date(cell):
    with pytest.raises(InputError, match=f"row 3, column 'at': '{cell}' is not a date"):
        load({"at": ["14/3/2024", "15/3/2024", cell], "y": [1, 2, 3]}, REGRESSION)
