"""CSV and its relatives. A large regular file goes through Arrow's reader; any other, row by row."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import batched
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from bayeszoo.data import limits
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.arrow import strings
from bayeszoo.data.read.blocks import blocks_of
from bayeszoo.data.read.cells import text_cells
from bayeszoo.data.read.decoding import to_utf8
from bayeszoo.data.read.layout import Layout, Row, tail_start, without_footer
from bayeszoo.data.read.options import Reading
from bayeszoo.data.read.regular import read_regular
from bayeszoo.data.read.splitting import data_rows, sniff
from bayeszoo.data.read.table import Table, counted
from bayeszoo.data.read.threads import one_ahead

LARGE_BYTES = 2**18


class _Block(NamedTuple):
    content: bytes  # whole rows, in UTF-8
    notes: list[str]
    lines: int
    above: int  # lines, in the file
    continues: bool  # whether more blocks follow


def read_delimited(content: bytes, name: str, reading: Reading) -> Table:
    return next(_tables(_decoded([(content, False)], name, reading), name, reading))


def read_blocks(file: IO[bytes], name: str, reading: Reading) -> Iterator[Table]:
    """A table for each block of the file."""
    with one_ahead(_decoded(blocks_of(file), name, reading)) as blocks:
        yield from _tables(blocks, name, reading)


def _decoded(blocks: Iterable[tuple[bytes, bool]], name: str, reading: Reading) -> Iterator[_Block]:
    above = 0
    for raw, continues in blocks:
        content, notes = to_utf8(raw, name, reading.encoding, above)
        yield _Block(content, notes, lines := _count_lines(content), above, continues)
        above += lines


def _count_lines(content: bytes) -> int:
    """Several times faster than `bytes.count`."""
    letters = np.frombuffer(content, np.uint8)
    return sum(int(np.count_nonzero(letters[at : at + 2**18] == 10)) for at in range(0, len(letters), 2**18))


def _tables(blocks: Iterable[_Block], name: str, reading: Reading) -> Iterator[Table]:
    layout, rows = None, 0
    for block in blocks:
        if layout is None:
            if re.match(rb'\s*(\{\s*"|\[\s*[\[{]|<\?xml|<!doctype|<html)', block.content[:200], re.IGNORECASE):
                raise InputError(f"{name} is JSON, XML or HTML, not a table that can be read. Save it as CSV or xlsx.")
            separator, layout = sniff(block.content, name, reading)
        else:
            layout = replace(layout, first_line=block.above + 1, lines_above=block.above, notes=())
        limits.check_shape(name, block.above + block.lines - layout.first_line + 1, layout.width)  # of this block
        table = _table(block, name, reading, separator, replace(layout, continues=block.continues), rows)
        rows += table.rows
        yield table


def _table(block: _Block, name: str, reading: Reading, separator: str, layout: Layout, rows_above: int) -> Table:
    numbered: Callable[[], Sequence[int]]
    content = block.content
    rows = partial(data_rows, content, separator, layout, name)
    if len(content) >= LARGE_BYTES and (regular := read_regular(content, name, separator, layout, reading)):
        cells, decimal, notes = regular
        below = block.above + block.lines + (not content.endswith(b"\n")) + 1
        if below == layout.first_line + len(cells[0]):  # one line a row
            numbered = partial(range, layout.first_line, below)
        else:
            numbered = cache(lambda: array("q", (row.line for row in rows())))
    else:
        cells, numbers, notes = _read_rows(rows(), layout, name)
        decimal, numbered = None, lambda: numbers

    def place(row: int) -> str:
        return f"row {rows_above + row + 1} (line {numbered()[row]})"

    every_note = (*block.notes, *layout.notes, *notes)
    return Table(name, layout.columns(cells), len(cells[0]), place, every_note, separator, decimal)


def _read_rows(rows: Iterator[Row], layout: Layout, name: str) -> tuple[list[Any], array[int], list[str]]:
    """Each column's cells, each row's line, and the notes."""
    chunks: list[list[Any]] = [[] for _ in range(layout.width)]
    lines, short, tail = array("q"), list[int](), list[Row]()

    def store(batch: list[Row]) -> None:
        short.extend(row.line for row in batch if len(row.cells) < named)
        lines.extend(row.line for row in batch)
        cells = [row.cells if len(row.cells) == layout.width else _fitted(row, layout, name) for row in batch]
        for chunk, column in zip(chunks, zip(*cells, strict=True), strict=False):
            chunk.append(strings(column))

    titles = layout.header.cells if layout.header else ["x"] * layout.width
    named = max(index + 1 for index, title in enumerate(titles) if title.strip())
    for batch in batched(rows, 20_000):
        tail += batch
        safe = tail_start(tail)
        store(tail[:safe])
        del tail[:safe]
    end, notes = without_footer(tail, layout)
    store(tail[:end])
    if short:
        notes.append(
            f"Fewer cells than the {named} columns in {counted(len(short), 'row')}, first on line "
            f"{short[0]}: the last ones are taken as missing."
        )
    return [text_cells(pa.chunked_array(chunk, pa.large_string())) for chunk in chunks], lines, notes


def _fitted(row: Row, layout: Layout, name: str) -> list[str]:
    if any(cell.strip() for cell in row.cells[layout.width :]):
        raise InputError(
            f"{name}, line {row.line}: {row.shown} has {len(row.cells)} cells, but the table has "
            f"{counted(layout.width, 'column')}. Put quotes round a cell that holds the separator, or pass "
            "--sep or --skip-rows."
        )
    return [*row.cells, *[""] * layout.width][: layout.width]
