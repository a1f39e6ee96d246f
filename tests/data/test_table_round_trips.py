"""Whatever is written comes back exactly, and whatever is given ends in a dataset or an InputError."""

import csv
import io
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load
from bayeszoo.data.read import blocks, delimited
from bayeszoo.data.read.options import Reading

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
doubles = st.floats(allow_nan=False, allow_infinity=False)
ROWS = Columns(None, "some")


@quick
@given(
    rows=st.lists(st.tuples(doubles, doubles), min_size=1, max_size=6),
    style=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,", " ."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Results\r\n\r\n"]),
    large_bytes=st.sampled_from([0, 2**30]),
)
def test_doubles_come_back_bit_for_bit(rows, style, encoding, quoting, title, large_bytes):
    separator, mark = style
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([("é", "b"), *([f"{value:.16e}".replace(".", mark) for value in row] for row in rows)])
    with mock.patch.object(delimited, "LARGE_BYTES", large_bytes):
        data = load(io.BytesIO((title + text.getvalue()).encode(encoding)), ROWS)
    assert data.x_names == ("é", "b")
    assert data.x.tolist() == [list(row) for row in rows]


@quick
@given(
    numerals=st.lists(st.from_regex(r"[1-9][0-9]{0,20}\.[0-9]{4,25}", fullmatch=True), min_size=1, max_size=5),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_digits_round_correctly(numerals, marks):
    parts = [numeral.split(".") for numeral in numerals]
    cells = [f"{int(whole):,}".replace(",", marks[0]) + marks[1] + fraction for whole, fraction in parts]
    assert load({"v": cells}, ROWS).x[:, 0].tolist() == [float(numeral) for numeral in numerals]


@quick
@given(
    dates=st.lists(st.dates(np.datetime64("1900-01-01").item()), min_size=1, max_size=5),
    spelling=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %B %Y", "%a, %b %d, %Y"]),
)
def test_dates_come_back(dates, spelling):
    data = load({"day": [date.strftime(spelling) for date in dates]}, ROWS, reading=Reading(dates="dmy"))
    assert data.x[:, 0].tolist() == [(date - min(dates)).days for date in dates]


PIECES = [*'\n\n\n,,;\t "#-.()%é\0', "1", "2.5", "1,234", "a", "b", "NA", "Total", "1/2/2024", "inf", "yes"]


@settings(quick, max_examples=300)
@given(
    pieces=st.lists(st.sampled_from(PIECES), max_size=25),
    columns=st.sampled_from([ROWS, Columns("real", "any"), Columns("binary", "any"), Columns("category")]),
)
def test_any_text_is_read_or_refused_alike_as_text_and_as_doubles(pieces, columns):
    outcomes = []
    for large_bytes in (0, 2**30):
        with mock.patch.object(delimited, "LARGE_BYTES", large_bytes):
            try:
                data = load(io.StringIO("".join(pieces)), columns)
            except InputError:
                outcomes.append(None)
            else:
                assert np.isfinite(data.x).all()
                assert np.isfinite(data.outcome).all()
                outcomes.append((data.digest(), data.kept.tolist()))
    assert outcomes[0] == outcomes[1]


LINES = ["1,2.5,a", "3,,b", '4,"1,200.5",a', '5,6,"two\nlines"', "", "# a remark", "---", "7,8", "9,1e3,é", "2,NA,b,"]


@settings(quick, max_examples=40)
@given(
    lines=st.lists(st.sampled_from(LINES), min_size=60, max_size=120),
    size=st.integers(260, 400),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_where_a_file_is_cut_into_blocks_changes_nothing(lines, size, encoding, end):
    content = "\n".join(["x,y,g", *LINES[:3] * 2, *lines, "1,2,a"]).replace("\n", end).encode(encoding)
    found = []
    for block_bytes in (size, 2**20):
        with mock.patch.object(blocks, "BLOCK_BYTES", block_bytes), mock.patch.object(delimited, "LARGE_BYTES", 0):
            data = load(io.BytesIO(content), Columns("real", "any"), y="y", reading=Reading(encoding=encoding))
        found.append((data.digest(), data.kept.tolist(), sorted(data.notes)))
    assert found[0] == found[1]
