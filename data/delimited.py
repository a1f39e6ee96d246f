"""CSV and its relatives. A large regular file goes through Arrow's reader; any other, row by row."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import batched, islice
from typing import Any

import numpy as np
import pyarrow as pa

from bayeszoo.data import limits
from bayeszoo.data.cells import MISSING_VALUES, text_cells
from bayeszoo.data.decoding import to_utf8
from bayeszoo.data.errors import InputError
from bayeszoo.data.layout import HEAD_ROWS, Layout, Row, without_footer
from bayeszoo.data.numerals import EITHER_WAY, PLAIN
from bayeszoo.data.reading import WHITESPACE, Reading
from bayeszoo.data.splitting import sniff, split_rows
from bayeszoo.data.table import Table, counted, folded

LARGE_BYTES = 2**18
_TAIL_ROWS = 30
_COMMENT_OR_RULE = re.compile(rb"^(?:#|[-=+|:_ \t,;]*(?:---|===|___))", re.MULTILINE)
_NULLS = sorted({spell(word) for word in MISSING_VALUES for spell in (str.lower, str.upper, str.title)})


def read_delimited(content: bytes, name: str, reading: Reading) -> Table:
    return next(read_blocks([(content, False)], name, reading))


def read_blocks(blocks: Iterable[tuple[bytes, bool]], name: str, reading: Reading) -> Iterator[Table]:
    """A table for each of a file's blocks of whole rows, given with whether more follow."""
    layout, rows, above = None, 0, 0
    for block, continues in blocks:
        content, notes = to_utf8(block, name, reading.encoding, above)
        if layout is None:
            if re.match(rb'\s*(\{\s*"|\[\s*[\[{]|<\?xml|<!doctype|<html)', content[:200], re.IGNORECASE):
                raise InputError(f"{name} is JSON, XML or HTML, not a table that can be read. Save it as CSV or xlsx.")
            separator, layout = sniff(content, name, reading)
            notes += layout.notes
        else:
            layout = replace(layout, first_line=above + 1, lines_above=above)
        lines = _count_lines(content)
        limits.check_shape(name, above + lines - layout.first_line + 1, layout.width)
        layout = replace(layout, continues=continues)
        table = _read_block(content, name, reading, separator, layout, notes, rows, lines)
        rows, above = rows + table.rows, above + lines
        yield table


def _count_lines(content: bytes) -> int:
    """Several times faster than `bytes.count`."""
    letters = np.frombuffer(content, np.uint8)
    return sum(int(np.count_nonzero(letters[at : at + 2**18] == 10)) for at in range(0, len(letters), 2**18))


def _read_block(
    content: bytes,
    name: str,
    reading: Reading,
    separator: str,
    layout: Layout,
    notes: list[str],
    rows_above: int,
    lines: int,
) -> Table:
    def rows() -> Iterator[Row]:
        return _data_rows(content, separator, layout, name)

    numbered: Callable[[], Sequence[int]]
    if len(content) >= LARGE_BYTES and (fast := _read_regular(content, separator, layout, reading, rows)):
        cells, decimal = fast
        below = layout.lines_above + lines + (not content.endswith(b"\n")) + 1
        if below == layout.first_line + len(cells[0]):  # one line a row
            numbered = partial(range, layout.first_line, below)
        else:
            numbered = cache(lambda: array("q", (row.line for row in rows())))
    else:
        cells, numbers = _read_rows(rows(), layout, name, notes)
        decimal, numbered = None, lambda: numbers

    def place(row: int) -> str:
        return f"row {rows_above + row + 1} (line {numbered()[row]})"

    return Table(name, layout.columns(cells), len(cells[0]), place, tuple(notes), separator, decimal)


def _data_rows(content: bytes, separator: str, layout: Layout, name: str) -> Iterator[Row]:
    """The rows below the header. In a single column, a blank line between values is an empty cell."""
    blanks = list[Row]()
    top = layout.header.line if layout.header and not layout.lines_above else layout.first_line
    for row in split_rows(content, separator, name, top, layout.lines_above):
        if row.line < layout.first_line:
            continue
        if not row.cells:
            blanks += [Row(row.line, [""])] if layout.width == 1 else []
        elif not (row.cells[0].startswith("#") and _is_comment(row, layout)):
            yield from blanks
            blanks.clear()
            yield row


def _is_comment(row: Row, layout: Layout) -> bool:
    spaced = row.cells[0] == "#" or row.cells[0].startswith("# ")
    return (spaced and 0 in layout.valued) or (layout.width > 1 and len(row.cells) == 1)


def _read_rows(rows: Iterator[Row], layout: Layout, name: str, notes: list[str]) -> tuple[list[Any], array[int]]:
    chunks: list[list[Any]] = [[] for _ in range(layout.width)]
    lines, short, tail = array("q"), list[int](), list[Row]()

    def store(batch: list[Row]) -> None:
        short.extend(row.line for row in batch if len(row.cells) < named)
        lines.extend(row.line for row in batch)
        cells = [row.cells if len(row.cells) == layout.width else _fitted(row, layout, name) for row in batch]
        for chunk, column in zip(chunks, zip(*cells, strict=True), strict=False):
            chunk.append(pa.array(column, pa.large_string()))

    titles = layout.header.cells if layout.header else ["x"] * layout.width
    named = max(index + 1 for index, title in enumerate(titles) if title.strip())
    for batch in batched(rows, 20_000):
        tail += batch
        # Rows are held back until it is known that they are not a footer, or blank rows after one.
        last = next((index for index in range(len(tail) - 1, 0, -1) if tail[index].filled), 0)
        safe = max(last - _TAIL_ROWS, 0)
        store(tail[:safe])
        del tail[:safe]
    end, skipped = without_footer(tail, layout)
    store(tail[:end])
    notes += skipped
    if short:
        notes.append(
            f"Fewer cells than the {named} columns in {counted(len(short), 'row')}, first on line "
            f"{short[0]}: the last ones are taken as missing."
        )
    return [text_cells(pa.chunked_array(chunk, pa.large_string())) for chunk in chunks], lines


def _fitted(row: Row, layout: Layout, name: str) -> list[str]:
    if any(cell.strip() for cell in row.cells[layout.width :]):
        raise InputError(
            f"{name}, line {row.line}: {row.shown} has {len(row.cells)} cells, but the table has "
            f"{counted(layout.width, 'column')}. Put quotes round a cell that holds the separator, or pass "
            "--sep or --skip-rows."
        )
    return [*row.cells, *[""] * layout.width][: layout.width]


def _read_regular(
    content: bytes, separator: str, layout: Layout, reading: Reading, rows: Callable[[], Iterator[Row]]
) -> tuple[list[Any], str | None] | None:
    """The columns and the decimal mark of those read as numbers, or None if the file needs closer reading."""
    from pyarrow import csv

    head = list(islice(rows(), HEAD_ROWS))
    if not head or not separator.isascii() or any(len(row.cells) != layout.width for row in head):
        return None
    start, end = 0, len(content) - (len(tail := content[-4096:]) - len(tail.rstrip(b"\n")))
    for _ in range(head[0].line - 1 - layout.lines_above):
        start = content.index(b"\n", start) + 1
    quoted = content.find(b'"', start) >= 0
    if not _is_regular(content, start, end, separator, layout, quoted):
        return None
    names = [str(index) for index in range(layout.width)]
    decimal, numeric = _plain_columns(head, separator, layout, reading)
    for floats in (numeric, set()) if numeric else (set[int](),):
        # A comment or a drawn rule fails as a number, but would pass as text.
        if not floats and _COMMENT_OR_RULE.search(content, start):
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
        if quoted and table.num_rows != content.count(b"\n", start, end) + 1:
            return None  # a quote spans lines, perhaps by mistake
        columns = table.columns
        del table  # so that each column is freed as soon as it is converted
        for index in range(layout.width):
            columns[index] = columns[index].to_numpy() if index in floats else text_cells(columns[index])
        return columns, decimal if floats else None
    return None


def _is_regular(content: bytes, start: int, end: int, separator: str, layout: Layout, quoted: bool) -> bool:
    """Whether Arrow would see the same rows and cells as the row-by-row reader."""
    if quoted and (content.count(b'"', start) % 2 or content.find(separator.encode() + b' "', start) >= 0):
        return False
    if separator == WHITESPACE and any(gap in content for gap in (b"  ", b"\t", b" \n", b"\n ")):
        return False
    last = content[content.rfind(b"\n", 0, end) + 1 : end]
    try:
        tail = [Row(0, ()), *split_rows(last, separator, "")]
    except InputError:
        return False
    return len(tail) == 2 and bool(tail[1].filled) and without_footer(tail, layout)[0] == 2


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
