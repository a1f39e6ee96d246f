"""Delimited text through Arrow's reader, where that gives what reading it row by row would."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from bayeszoo.data.columns.numerals import EITHER_WAY, PLAIN
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.arrow import to_numpy
from bayeszoo.data.read.cells import MISSING_VALUES, has_long, text_cells
from bayeszoo.data.read.layout import HEAD_ROWS, TAIL_ROWS, Layout, Row, tail_start, without_footer
from bayeszoo.data.read.options import WHITESPACE, Reading
from bayeszoo.data.read.splitting import data_rows
from bayeszoo.data.read.table import folded

_COMMENT_OR_RULE = re.compile(rb"^(?:#|[-=+|:_ \t,;]*(?:---|===|___))", re.MULTILINE)
_NULLS = sorted({spell(word) for word in MISSING_VALUES for spell in (str.lower, str.upper, str.title)})


class Regular(NamedTuple):
    cells: list[Any]  # of each column
    decimal: str | None  # the mark in the columns that are read as numbers
    notes: list[str]  # on the footer


def read_regular(content: bytes, name: str, separator: str, layout: Layout, reading: Reading) -> Regular | None:
    """None if the text needs closer reading."""
    from pyarrow import csv

    head = list(islice(data_rows(content, separator, layout, name), HEAD_ROWS))
    if not head or not separator.isascii() or any(len(row.cells) != layout.width for row in head):
        return None
    start = _past_lines(content, 0, head[0].line - 1 - layout.lines_above)
    quoted = content.find(b'"', start) >= 0
    if not _splits_alike(content, start, separator, quoted):
        return None
    if not (ending := _ending(content, start, separator, layout)):
        return None
    end, notes = ending
    names = [str(index) for index in range(layout.width)]
    decimal, numeric = _plain_columns(head, separator, layout, reading)
    attempts = [set[int](), numeric] if numeric else [numeric]
    while attempts:
        floats = attempts.pop()
        # A comment or a drawn rule fails as a number, but would pass as text.
        if not floats and _COMMENT_OR_RULE.search(content, start, end):
            return None
        types = {key: pa.float64() if int(key) in floats else pa.large_string() for key in names}
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(content)[start:end]),
                csv.ReadOptions(column_names=names, block_size=2**20),
                csv.ParseOptions(delimiter=separator, ignore_empty_lines=layout.width > 1),
                csv.ConvertOptions(column_types=types, null_values=_NULLS, decimal_point=decimal or "."),
            )
        except pa.ArrowInvalid:
            continue
        if quoted and table.num_rows != content.count(b"\n", start, end - 1) + 1:
            return None  # a quote spans lines, perhaps by mistake
        columns = table.columns
        del table  # so that each column is freed as soon as it is converted
        for index in range(layout.width):
            columns[index] = to_numpy(columns[index]) if index in floats else text_cells(columns[index])
        if long := {index for index in floats if has_long(columns[index])}:
            attempts.append(floats - long)  # they may be IDs
            continue
        return Regular(columns, decimal if floats else None, notes)
    return None


def _past_lines(content: bytes, start: int, lines: int) -> int:
    for _ in range(lines):
        start = content.find(b"\n", start) + 1 or len(content)
    return start


def _splits_alike(content: bytes, start: int, separator: str, quoted: bool) -> bool:
    """Whether Arrow would see the same cells as the row-by-row reader."""
    if quoted and (content.count(b'"', start) % 2 or content.find(separator.encode() + b' "', start) >= 0):
        return False
    return separator != WHITESPACE or not any(gap in content for gap in (b"  ", b"\t", b" \n", b"\n "))


def _ending(content: bytes, start: int, separator: str, layout: Layout) -> tuple[int, list[str]] | None:
    """Where the rows of data end, and the notes on what is below them. None if the last lines do not show it."""
    cut = len(content)
    for _ in range(3 * TAIL_ROWS):
        cut = max(content.rfind(b"\n", start, max(cut - 1, 0)) + 1, start)
    try:
        rows = list(data_rows(content[cut:], separator, replace(layout, header=None, first_line=1, lines_above=0), ""))
    except InputError:
        return None
    tail = rows[tail_start(rows) :]
    count, notes = without_footer(tail, layout)
    too_few = count == 0 or (cut > start and len(tail) == len(rows))
    if too_few or content.count(b'"', cut) % 2 or any("\n" in cell for cell in tail[count - 1].cells):
        return None
    return _past_lines(content, cut, tail[count - 1].line), notes


def _plain_columns(head: list[Row], separator: str, layout: Layout, reading: Reading) -> tuple[str | None, set[int]]:
    """The columns that Arrow may turn into doubles itself, because their first cells leave no doubt."""
    columns = [
        [cell.strip() for cell in cells if cell.strip().lower() not in MISSING_VALUES]
        for cells in zip(*(row.cells for row in head), strict=True)
    ]
    as_labels = folded(str(reading.categorical or ""))
    titles = layout.header.cells if layout.header else [""] * layout.width
    for mark in [reading.decimal] if reading.decimal else [".", ","]:
        plain = re.compile(PLAIN.replace(r"\.", re.escape(mark)), re.ASCII)
        numeric = {
            index
            for index, cells in enumerate(columns)
            if cells and all(map(plain.fullmatch, cells)) and not (as_labels and folded(titles[index]) in as_labels)
        }
        evident = any(mark in cell and not re.fullmatch(EITHER_WAY, cell) for i in numeric for cell in columns[i])
        if mark != separator and (evident or reading.decimal):
            return mark, numeric
        if mark == "." and separator == "," and not any("," in cell for cells in columns for cell in cells):
            return None, numeric
    return None, set()
