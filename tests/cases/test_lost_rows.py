"""A total is known by its numbers, every line is data or is counted aloud, and a file's size changes nothing."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data import limits
from bayeszoo.data.dataset import Columns
from bayeszoo.data.errors import Caution, InputError
from bayeszoo.data.load import load
from bayeszoo.data.read import blocks, delimited
from bayeszoo.data.read import parquet as our_parquet
from bayeszoo.data.streaming import stream, survey

REGRESSION = Columns("real", "any")
STAFF, SALES = np.random.default_rng(0).integers([[20], [80]], [[60], [110]], (2, 20)).tolist()
SHOPS = "shop,staff,sales\n" + "".join(f"S{n},{a},{b}\n" for n, (a, b) in enumerate(zip(STAFF, SALES, strict=True)))
SUMS, MEANS = f"{sum(STAFF)},{sum(SALES)}", f"{np.mean(STAFF):.1f},{np.mean(SALES):.1f}"


def read(text, columns=REGRESSION, **asked):
    return load(io.StringIO(text), columns, **asked)


def cautions(data):
    return [note for note in data.notes if isinstance(note, Caution)]


@pytest.fixture
def in_chunks(monkeypatch):
    monkeypatch.setattr(limits, "STREAM_CELLS", 100)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**11)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    monkeypatch.setattr(our_parquet, "BATCH_CELLS", 300)
    monkeypatch.setattr(survey, "OPENING_CELLS", 0)
    monkeypatch.setattr(stream, "SAMPLE_ROWS", 20)


@pytest.mark.parametrize(
    "footer",
    [
        [f"Total,{SUMS}", f"Average,{MEANS}"],
        [f"Average,{MEANS}", f"Total,{SUMS}", "Median,41,97"],
        [f",{SUMS}"],
        [f"Total sales,{SUMS}"],
        [f"Yhteensä,{SUMS}", f"Keskiarvo,{MEANS}"],
        [f"Keskiarvo,{MEANS}"],
        [f"All shops,,{sum(SALES)}"],
        [f"Total,{sum(STAFF) + 500},{sum(SALES) + 900}"],  # of more shops than are listed
    ],
)
@pytest.mark.parametrize("saved", ["t.csv", "t.xlsx"])
def test_a_row_that_sums_or_averages_the_others_is_skipped(footer, saved, tmp_path):
    text = SHOPS + "\n".join(footer)
    (tmp_path / "t.csv").write_text(text)
    pd.read_csv(io.StringIO(text)).to_excel(tmp_path / "t.xlsx", index=False)
    data = load(tmp_path / saved, REGRESSION, y="sales", x="staff")
    assert (data.x[:, 0].tolist(), data.y.tolist()) == (STAFF, SALES)
    assert [note.startswith("Skipped") for note in cautions(data)] == [True] * len(footer)


def test_a_total_of_amounts_with_marks_and_a_rate_that_does_not_add_up():
    rows = "".join(f"R{n};{n},5 %;{n}.200,50 €\n" for n in range(1, 7))
    assert len(read(f"region;rate;sales\n{rows}Alle;3,9 %;22.203,00 €\n", y="sales", x="rate")) == 6


@pytest.mark.parametrize(
    ("rows", "footer"),
    [
        ("A,1.5,30.5,100\nB,2.5,20.5,300\nC,4.5,10.5,250", "Total,3.1,18.1,650"),  # two rates and a sum
        ("A,1.5,30.5,100\nB,2.5,20.5,300\nC,4.5,10.5,250", "Total,2.8,20.5,217"),
        ("A,1.5,30.5,100\nB,2.5,20.5,300\nC,4.5,10.5,250", "Subtotal,8.5,61.5,650\nTotal,8.5,61.5,650"),
        ('A,1.5,1,"1,200"\nB,2.5,2,"1,301"\nC,3.5,6,"2,000"', 'Average,2.5,3,"1,500"'),
        ("A,1,1,4\nB,2,2,5\nC,4,6,7", "Average,2.333,3.000,5.333"),
        ("A,1.125,1,4\nB,2.251,2,5\nC,4.375,6,9", "Average,2.584,3,6"),
        ("A,10.1,1,4\nB,20.1,2,5\nC,40.2,6,9", "Average,23.4,3,6"),  # of 10.06, 20.06 and 40.16
    ],
)
def test_a_named_summary_however_it_is_rounded(rows, footer):
    data = read(f"name,a,b,y\n{rows}\n{footer}", y="y", x="a")
    assert (len(data), len(cautions(data))) == (3, 1 + footer.count("\n"))


def test_a_firm_called_total_is_data():
    data = read(SHOPS + "Total,31,94\n", y="sales", x="staff")
    assert data.y.tolist() == [*SALES, 94]
    assert "is kept as data" in cautions(data)[0]


@pytest.mark.parametrize("rows", ["Grand total,31,94", "Average,22,81", "Total,31,94\nOther,25,90"])
def test_a_named_row_that_is_kept_is_shown(rows):
    (caution,) = cautions(read(SHOPS + rows, y="sales", x="staff"))
    assert caution.startswith("'" + rows.split(",")[0]) and "is kept as data" in caution


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x,y,\n1,2,\n2,4,\n3,6,\n", [1, 2, 3]),
        ("x,y,note\n1,1,\n2,4,ok\n4,7,\n8,10,\n16,13,\n32,16,\n64,19,\n", [1, 2, 4, 8, 16, 32, 64]),
    ],
)
def test_a_gap_that_other_rows_have_does_not_mark_a_total(text, x):
    assert read(text, y="y", x="x").x[:, 0].tolist() == x


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,2\nb,2,4\nc,3,6",
        "a,1,10\nb,3,30\nc,2,20",
        "a,1,1\nb,2,1\nc,3,2\nd,4,4\ne,5,8\nf,6,16",
        "a,-1,3\nb,1,5\nc,-1,4\nd,1,6\ne,-1,2\nf,1,4\ng,0,4",  # a design's centre point
        "Ann,1,2\nBob,3,4\nMax,2,3",
    ],
)
def test_a_last_row_that_matches_by_chance_is_data(rows):
    assert len(read("name,x,y\n" + rows, y="y", x="x")) == rows.count("\n") + 1


def test_a_total_sums_every_block(in_chunks, tmp_path):
    rows = "".join(f"{n % 7}.5,{n % 13}\n" for n in range(2000))
    (tmp_path / "t.csv").write_text(
        f"x,y\n{rows}{sum(n % 7 + 0.5 for n in range(2000))},{sum(n % 13 for n in range(2000))}"
    )
    for streamed in (True, False):
        data = problem_for("linear-regression", tmp_path / "t.csv", stream=streamed).data
        assert (data.count, len(cautions(data))) == (2000, 1)


def test_ditto_marks_do_not_join_rows():
    with pytest.raises(InputError, match=r"line 3.*ditto"):
        read('g,x,y\nabc,6.1,12.5\n",3.16,7.25\n",1.33,3.29\nabc,1.13,3.04\n', y="y", x="x")


@pytest.mark.parametrize(
    ("text", "rows", "note"),
    [
        ("x,y\n1,2\n# 3,4\n5,7\n# 8,9\n6,1\n", 3, "Skipped 2 lines with a # in front, first on line 3."),
        ("# made by hand\nx,y\n1,2\n5,7\n", 2, "Skipped 1 line with a # in front, above the table."),
        ("x,y\n1,2\n---,---\n5,7\n", 2, "Skipped 1 line drawn across the table, first on line 3."),
        ('g,x,y\n"a,3,4\nb",1,2\nc,5,7\n', 2, "A quoted cell runs on past the end of 1 line, first on line 2."),
    ],
)
def test_a_line_that_is_not_a_row_is_counted(text, rows, note):
    data = read(text, y="y", x="x")
    assert (len(data), data.notes) == (rows, (note,))


def test_dashes_among_labels_are_a_label():
    data = read("y\n" + "+\n++\n---\n-\n" * 3, Columns("category"))
    assert (len(data), set(data.labels)) == (12, {"+", "++", "---", "-"})


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    return pd.DataFrame({"x": rng.normal(size=600), "g": rng.integers(1, 4, 600), "y": rng.normal(size=600)})


def test_a_stored_range_index_is_a_column_at_any_size(frame, in_chunks, tmp_path):
    frame.set_axis(pd.RangeIndex(1400, 2600, 2, name="year")).to_parquet(tmp_path / "t.parquet")
    data = problem_for("linear-regression", tmp_path / "t.parquet", y="y", stream=True).data
    assert (data.x_names[0], data.count, len(data)) == ("year", 600, 20)
    assert data.totals.mean[0] == pytest.approx(1999)


def test_parts_are_known_by_their_content(frame, tmp_path):
    for g, rows in frame.groupby("g"):
        (tmp_path / f"g={g}" / "kind=a%20b").mkdir(parents=True)
        rows.to_parquet(tmp_path / f"g={g}" / "kind=a%20b" / ("000000_0" if g > 1 else "part.parquet"), index=False)
    (tmp_path / "README.txt").write_text("about these files")
    frame.to_parquet(tmp_path / "_backup.parquet")
    data = load(tmp_path, REGRESSION, y="y", x="x,g")
    assert data.x.tolist() == frame.sort_values("g", kind="stable")[["x", "g"]].to_numpy().tolist()
    assert load(tmp_path, Columns("category"), y="kind").labels == ("a b",)
    (tmp_path / "g=1" / "cut.parquet").write_bytes(b"")
    with pytest.raises(InputError, match=r"cut\.parquet is a damaged"):
        load(tmp_path, REGRESSION, y="y")


def test_odd_names_of_subfolders(frame, tmp_path):
    (tmp_path / "self=a").mkdir()
    frame.to_parquet(tmp_path / "self=a" / "part.parquet")
    assert load(tmp_path, Columns("category"), y="self").labels == ("a",)
    (tmp_path / "self=a").rename(tmp_path / "g=%E9")
    with pytest.raises(InputError, match="column=value"):
        load(tmp_path, REGRESSION, y="y")


def test_a_delta_table_is_refused(frame, tmp_path):
    (tmp_path / "_delta_log").mkdir()
    frame.to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta"):
        load(tmp_path, REGRESSION, y="y")


@pytest.mark.parametrize("target", ["binary", "category"])
def test_only_a_declared_order_of_labels_is_kept(target, tmp_path):
    cells = pa.array(["dog", "cat", "dog"]).dictionary_encode()
    ordered = pa.DictionaryArray.from_arrays(cells.indices, cells.dictionary, ordered=True)
    for column, labels in ((cells, ("cat", "dog")), (ordered, ("dog", "cat"))):
        parquet.write_table(pa.table({"pet": column}), tmp_path / "t.parquet")
        assert load(pa.table({"pet": column}), Columns(target)).labels == labels
        assert load(tmp_path / "t.parquet", Columns(target)).labels == labels


def test_a_far_date_in_the_old_timestamps(tmp_path):
    days = [dt.datetime(2020, 1, 1), dt.datetime(9999, 12, 31)]
    parquet.write_table(pa.table({"end": days}), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert load(tmp_path / "t.parquet", Columns(None, "some")).x[:, 0].tolist() == [0, (days[1] - days[0]).days]


@pytest.mark.parametrize(
    ("separator", "write"), [(",", '"{:,}"'.format), (";", lambda n: f"{n:,}" + ".0" * (n == 2999))]
)
def test_thousands_marks_that_start_late(separator, write, in_chunks, tmp_path):
    (tmp_path / "t.csv").write_text(
        f"x{separator}y\n" + "".join(f"{n % 7}{separator}{write(n)}\n" for n in range(3000))
    )
    for streamed in (True, False):
        data = problem_for("linear-regression", tmp_path / "t.csv", stream=streamed).data
        assert (data.count, data.totals.mean[1]) == (3000, pytest.approx(1499.5))


@pytest.mark.parametrize("cell", ["nan(1)", "inf", "0x10"])
def test_a_stray_cell_is_refused_at_any_size(cell):
    for times in (2, 40_000):
        with pytest.raises(InputError, match=r"is not a (finite )?number"):
            read("x,y\n" + "1.5,2.25\n" * times + f"1,{cell}\n2,3\n")


@pytest.mark.parametrize("y", [None, "code"])
@pytest.mark.parametrize("cells", [("007", "010"), ("1.10", "1.1"), ("1", "none")])
def test_labels_keep_their_digits_at_any_size(cells, y):
    for times in (2, 40_000):
        data = read("code\n" + "{}\n{}\n".format(*cells) * times, Columns("category"), y=y)
        assert set(data.labels) == set(cells)
