"""A table gives the same numbers however it was saved, and an unclear file names the flag that settles it."""

import datetime as dt
import gzip
import io
import subprocess
import sys
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayeszoo.data import limits
from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load
from bayeszoo.data.read import blocks, delimited
from bayeszoo.data.read.options import Reading
from bayeszoo.data.read.sources import read_table

REGRESSION, ROWS, VALUE = Columns("real", "any"), Columns(None, "some"), Columns("real")
CLEAN = "größe,y\n1.5,10\n-2.25,2000\n3,30\n"
NUMBERS = [[1.5, 10], [-2.25, 2000], [3, 30]]


@pytest.fixture(params=["as text", "as doubles"])
def read(request, tmp_path, monkeypatch):
    if request.param == "as doubles":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)

    def read(content, columns=ROWS, *, y=None, x=None, **flags):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, columns, y=y, x=x, reading=Reading(**flags))

    return read


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": "größe    y\n  1.5   10\n-2.25\t2000\n    3   30\n",
    "decimal commas": "größe;y\n1,5;10\n-2,25;2.000\n3;30\n",
    "decimal commas and spaces": "größe y\n1,5 10\n-2,25 2000\n3 30\n",
    "quoted decimal commas": 'größe,y\n"1,5",10\n"-2,25",2000\n3,30\n',
    "thousands": 'größe,y\n1.5,10\n-2.25,"2,000"\n3,30\n',
    "thousands spaces": "größe;y\n1,5;10\n−2,25;2\u202f000\n3;30\n",
    "accounts": 'größe,y\n1.5,$10\n(2.25),"$2,000.00"\n3,$30\n',
    "units": "größe,y\n1.5 kg,10%\n-2.25 kg,2000%\n3 kg,30%\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Results of 2024\n\n" + CLEAN,
    "title with a comma": "Results, final\n\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN + ",\n,\n",
    "metadata": "Author:,Ann\nYear,2024\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN.replace("3,30", "# checked\n3,30"),
    "numpy header": "# " + CLEAN.replace(",", " "),
    "units row": CLEAN.replace("y\n", "y\n(m),(kg)\n"),
    "sparse units row": CLEAN.replace("y\n", "y\n-,$\n"),
    "total": CLEAN + "Total,2040\n",
    "footnote": CLEAN + "\nSource: our own survey\n",
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "stray spaces": ' größe , "y"\n 1.5 , "10"\n-2.25, 2000 \n3 ,30\n  \n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "pandas index": ",größe,y\n0,1.5,10\n1,-2.25,2000\n2,3,30\n",
    "r write.csv": '"","größe","y"\n"1",1.5,10\n"2",-2.25,2000\n"3",3,30\n',
    "r write.table": '"größe" "y"\n"1" 1.5 10\n"2" -2.25 2000\n"3" 3 30\n',
    "r write.table with commas": '"größe","y"\n"1",1.5,10\n"2",-2.25,2000\n"3",3,30\n',
    "markdown": "| größe | y |\n|---|---|\n| 1.5 | 10 |\n| -2.25 | 2000 |\n| 3 | 30 |\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    data = read(SAVED[way])
    assert data.x_names == ("größe", "y")
    assert data.x.tolist() == NUMBERS


@pytest.mark.parametrize(
    ("content", "flag", "settled", "first"),
    [
        ('a,b\n"1,234",1\n"2,345",2\n', "--decimal", {"decimal": ","}, 1.234),
        ('a,b\n"1,234",1\n"2,345",2\n', "--decimal", {"decimal": "."}, 1234),
        ("a;b\n1.234;1\n2.345;2\n", "--decimal", {"decimal": ","}, 1234),
        ("a,b\n01/02/2024,1\n01/03/2024,2\n", "--dates", {"dates": "mdy"}, 0),
        ("0,1\n0.5,1.5\n2.5,3.5\n", "--no-header", {"header": True}, 0.5),
        ("0,1\n0.5,1.5\n2.5,3.5\n", "--header", {"header": False}, 0),
        ("Results\nmass\n4\n5\n", "--skip-rows", {"skip_rows": 1}, 4),
        ("a:b\n1.5:2\n2:3.5\n", "--sep", {"sep": ":"}, 1.5),
    ],
)
def test_an_unclear_file_names_the_flag_that_settles_it(read, content, flag, settled, first):
    with pytest.raises(InputError, match=flag):
        read(content)
    assert read(content, **settled).x[0, 0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,oops\n5,6\n", r"t.csv, row 2 \(line 3\), column 'b': 'oops' is not a number"),
        ("a,b\n1,oops\n3,4\n5,6\n", r"row 1 \(line 2\), column 'b': 'oops'"),
        ("a\noops\n3\n5\n", r"row 1 \(line 2\), column 'a': 'oops'"),
        ("Title\n\na,b\n1,2\n\n3,inf\n", r"row 2 \(line 6\), column 'b'.*finite"),
        ("a,b\n1,2\n3,1e999\n", r"row 2 .*infinite"),
        ("a,b\n1,2 kg\n3,4 kg\n5,6 lb\n", r"row 3 .*'6 lb'"),
        ("a;b\n1;2,5\n3;4.5\n5;6,5\n", r"row 2 .*'4.5' has a decimal point"),
        ('a,b\n1,1.234\n2,2.345\n3,"3,5"\n', "column 'b'"),
        ("a,b\n1,2\n3,4,000\n5,6\n", "line 3.*3 cells"),
        ('a,b\n1,"2\n3,4\n5,6\n', "line 2.*quote"),
        ("1,oops\n3,4\n5,6\n", "may be the header or a row of data"),
        ("a,a\n1,2\n", "more than one column named 'a'"),
        ("a,b\n", r"header \('a', 'b'\) but no rows"),
        ("\n\n", "is empty"),
        ('[{"a": 1}]', "JSON"),
        (bytes(range(256)), "not a table"),
        (b"PK\x03\x04broken", "workbook"),
        (b"PAR1\x15broken", "Parquet"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("v\n1,5\n2,25\n", [1.5, 2.25]),
        ("v\n950\n1,200.5\n", [950, 1200.5]),
        ("body mass\n1 200\n3 400\n", [1200, 3400]),
        ("1.5\n2.5\n", [1.5, 2.5]),
        ("v\n1.234\n2.345\n", [1.234, 2.345]),
        ("v\n7\n", [7]),
        ("7", [7]),
    ],
)
def test_one_column(read, content, expected):
    assert read(content, VALUE).y.tolist() == expected


def test_a_blank_line_in_one_column_is_a_missing_value(read):
    data = read("v\n1\n\n2\n\n\n", VALUE)
    assert data.kept.tolist() == [True, False, True]
    assert "Dropped 1 of 3 rows" in data.notes[0]


def test_no_header(read):
    data = read("1,2\n3,5\n4,9\n", REGRESSION, y="2")
    assert (data.x[:, 0].tolist(), data.y.tolist()) == ([1, 3, 4], [2, 5, 9])
    assert "--header" in data.notes[0]
    assert read("yes\nno\nno\n", Columns("binary")).y.tolist() == [1, 0, 0]
    assert read("red\nblue\nred\n", Columns("category")).y.tolist() == [1, 0, 1]


@pytest.mark.parametrize("rows", ["\na,oops\nb,2\nb,3\n", "a,1\n\nb,oops\nc,3\nd,4\n"])
def test_a_stray_word_after_a_blank_line_is_not_a_header(read, rows):
    with pytest.raises(InputError, match="column 'y': 'oops'"):
        read("g,y\n" + rows, REGRESSION)


@pytest.mark.parametrize("content", ["Our survey\n\ng\nu\nv\nu\n", "Year,2024\n\ng,n\nu,1\nv,2\nu,3\n"])
def test_a_preamble_above_labels(read, content):
    assert read(content, Columns("category"), y="g").y.tolist() == [0, 1, 0]


@pytest.mark.parametrize("names", [("#", "y"), ("# of rooms", "y"), ("x:", "y:"), ("NA", "y")])
def test_odd_headers_are_kept(read, names):
    assert read(",".join(names) + "\n1,2\n3,5\n").x_names == names


def test_years_can_name_columns(read):
    assert read("2019,2020\n1,2\n3,5\n").x_names == ("2019", "2020")


def test_cyrillic_windows_text(read):
    data = read("рост;вес\n1,5;2\n2,5;7\n".encode("cp1251"))
    assert data.x_names == ("рост", "вес")
    assert "--encoding" in data.notes[0]
    assert read("身長,y\n1,2\n".encode("shift_jis"), encoding="shift_jis").x_names == ("身長", "y")


def test_the_encoding_is_guessed_from_where_its_letters_begin(read):
    content = "n,city\n" + "1,Oslo\n" * 10_000 + "2,Москва\n"
    assert read(content.encode("cp1251"), Columns("category"), y="city").labels == ("Oslo", "Москва")


@pytest.mark.parametrize("cell", ["£{}", "{} €", "{}°C", "{} µg"])
def test_western_signs_beside_numbers(read, cell):
    content = "cost;y\n" + "".join(f"{cell.format(n)};{n}\n" for n in (15, 91, 7))
    assert read(content.encode("cp1252")).x[:, 0].tolist() == [15, 91, 7]


def test_a_guessed_encoding_is_stated_where_a_name_is_not_found(read):
    with pytest.raises(InputError, match=r"Unknown column 'długość'.*guessed to be in cp125.*--encoding"):
        read("długość,x\n1,2\n".encode("cp1250"), REGRESSION, y="długość")
    assert read(CLEAN).notes == read(CLEAN.encode("utf-16")).notes == ()


def test_a_large_file_is_checked_to_its_end(tmp_path):
    path = tmp_path / "large.csv"
    rows = [f"{index}.5,{index % 7}" for index in range(50_000)]
    path.write_text("\n".join(["a,b", *rows, "Total,1"]))
    assert load(path, ROWS).x[:, 0].tolist() == (np.arange(50_000) + 0.5).tolist()
    rows[40_000] = "1.5,oops"
    path.write_text("\n".join(["a,b", *rows]))
    with pytest.raises(InputError, match=r"row 40001 \(line 40002\), column 'b'"):
        load(path, ROWS)


@pytest.mark.parametrize(("footer", "notes"), [("", 0), (",,\n,,\n", 0), ("Total,1,2\n\nSource: our survey", 2)])
def test_a_large_file_of_numbers_is_not_held_as_text(tmp_path, footer, notes):
    values = np.random.default_rng(0).normal(size=(10_000, 3))
    (tmp_path / "large.csv").write_text(pd.DataFrame(values, columns=list("abc")).to_csv(index=False) + footer)
    assert not any(column.is_text for column in read_table(tmp_path / "large.csv", Reading()).columns)
    data = load(tmp_path / "large.csv", ROWS)
    assert np.array_equal(data.x, values)
    assert len(data.notes) == notes


def test_rows_that_outrun_the_guess_from_the_first_lines_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**16)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    rows = [f"{index}.5" + "0" * 60 * (index < 1000) for index in range(50_000)]
    (tmp_path / "large.csv").write_text("\n".join(["a", *rows]))
    assert load(tmp_path / "large.csv", ROWS).x[:, 0].tolist() == (np.arange(50_000) + 0.5).tolist()


def test_no_thread_outlives_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**10)
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    (tmp_path / "large.csv").write_text("a,b\n" + "1.5,2.25\n" * 5000)
    before = set(threading.enumerate())
    with pytest.raises(InputError) as held:
        load(tmp_path / "large.csv", ROWS)
    assert set(threading.enumerate()) <= before, held.value


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook_with_a_cover_a_title_and_a_total(tmp_path):
    rows = [["Sales"], [], [None, "day", "y"], [None, dt.date(2024, 1, 1), 1.234]]
    rows += [[None, dt.datetime(2024, 1, 3, 12), "2.5"], [None, "Total", 3.734]]
    data = load(workbook(tmp_path / "b.xlsx", Cover=[["Read me"]], Data=rows), REGRESSION)
    assert (data.x[:, 0].tolist(), data.y.tolist()) == ([0, 2.5], [1.234, 2.5])


def test_workbook_with_two_tables_asks_which(tmp_path):
    path = workbook(tmp_path / "b.xlsx", Old=[["v"], [1], [2]], New=[["v"], [3], ["oops"], [4]])
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        load(path, VALUE)
    assert load(path, VALUE, reading=Reading(sheet="1")).y.tolist() == [1, 2]
    with pytest.raises(InputError, match=r"sheet 'New', row 2 \(row 3 of the sheet\), column 'v'"):
        load(path, VALUE, reading=Reading(sheet="new"))


def test_parquet_and_standard_input(tmp_path, monkeypatch):
    pd.read_csv(io.StringIO(CLEAN)).to_parquet(tmp_path / "t.parquet")
    assert load(tmp_path / "t.parquet", ROWS).x.tolist() == NUMBERS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert load("-", ROWS).x.tolist() == NUMBERS


def test_a_mistyped_path_gets_the_nearest_file(tmp_path):
    (tmp_path / "prices.csv").write_text("v\n1\n")
    with pytest.raises(InputError, match=r"Did you mean .*prices\.csv"):
        load(tmp_path / "price.csv", VALUE)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_FILE_BYTES"])
def test_past_a_limit_comes_a_refusal(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="limit"):
        read(CLEAN)


def test_ten_million_rows_of_ten_inputs_are_within_the_limits():
    assert limits.MAX_ROWS >= 10**7
    assert limits.MAX_CELLS >= 11 * 10**7
    assert limits.MAX_FILE_BYTES >= 11 * 10**7 * 24  # the longest doubles, with their separators


def test_a_far_cell_in_a_workbook_is_refused_unread(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "v", 1
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        load(tmp_path / "b.xlsx", VALUE)


def test_a_csv_without_dates_imports_nothing_heavy(tmp_path):
    rows = ['red,1.5,"$1,200.50",1', "blue,,$3,2", "red,2.5,,4", "blue,3.5,$7,3"]
    for name, times in (("small", 1), ("large", 2_000)):
        (tmp_path / name).write_text("\n".join(["colour,x,cost,y", *rows * times]))
    script = """
import sys
from bayeszoo.data import dataset, load
from bayeszoo.data.read import options as reading
from bayeszoo.data.streaming import chunks, stream
columns = dataset.Columns("real", "any")
for name in ("small", "large"):
    load.load(name, columns, y="y")
stream.load_in_chunks(chunks.parts_of("large", reading.AUTOMATIC, 0), columns, reading=reading.AUTOMATIC, y="y")
print({"formulaic", "python_calamine", "scipy", "pandas", "pyarrow.parquet", "pymc"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path).strip() == "set()"
