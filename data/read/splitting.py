"""Splitting text into rows and cells, and finding the separator that does it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from bayeszoo.data import limits
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.layout import HEAD_ROWS, Head, Layout, Row, checked
from bayeszoo.data.read.options import WHITESPACE, Reading

ONE_COLUMN = "\x1f"  # a separator that no text holds
_SEPARATORS = ("\t", ";", "|", ",", ONE_COLUMN, WHITESPACE)  # among equals, the first wins
_RULE = re.compile(r"[-=+|:_ \t,;]*(?:---|===|___)[-=+|:_ \t,;]*|```\w*")
_HEAD_CELLS = 50_000


def split_rows(content: bytes, separator: str, name: str, first_line: int = 1, above: int = 0) -> Iterator[Row]:
    """Each row from a line on. A blank line is a row of no cells; a drawn rule is nothing.

    Lines are numbered as in a file that has `above` more before `content`.
    """
    source, pending = io.BytesIO(content), list[str]()

    def lines() -> Iterator[str]:
        for raw in islice(source, first_line - 1 - above, None):
            text = raw.decode()
            pending.append(text.replace("\t", " ").strip() + "\n" if separator == WHITESPACE else text)
            yield pending[-1]

    line, after_gap = first_line, False
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(pending) > 1:
                # An unclosed quote swallows the rows below it, which only a strict reader notices.
                list(csv.reader(pending, delimiter=separator, skipinitialspace=True, strict=True))
            text = pending[0].strip(" \n")
            if not text or not _RULE.fullmatch(text):
                yield Row(line, cells if text else (), after_gap)
            line, after_gap = line + len(pending), not any(cells)
            pending.clear()
    except csv.Error:
        raise InputError(
            f'{name}, line {line}: a quote (") is opened and never properly closed, or a cell is too long. '
            "Close the quote or remove it."
        ) from None


def data_rows(content: bytes, separator: str, layout: Layout, name: str) -> Iterator[Row]:
    """The rows below the header. In a single column, a blank line between values is an empty cell."""
    blanks = list[Row]()
    top = layout.header.line if layout.header and not layout.lines_above else layout.first_line
    for row in split_rows(content, separator, name, top, layout.lines_above):
        if row.line < layout.first_line:
            continue
        if not row.cells:
            blanks += [Row(row.line, [""])] if layout.width == 1 else []
        elif not (row.cells[0].startswith("#") and _is_remark(row, layout)):
            yield from blanks
            blanks.clear()
            yield row


def _is_remark(row: Row, layout: Layout) -> bool:
    spaced = row.cells[0] == "#" or row.cells[0].startswith("# ")
    return (spaced and 0 in layout.valued) or (layout.width > 1 and len(row.cells) == 1)


def sniff(content: bytes, name: str, reading: Reading) -> tuple[str, Layout]:
    """The separator that makes the best table of the first rows, and that table's layout."""
    first_line, separator = 1 + (reading.skip_rows or 0), reading.sep
    if declared := re.match(rb'"?sep=([^"\n])"?[,;]*\n', content[:40]):  # Excel's hint
        first_line, separator = max(first_line, 2), separator or declared[1].decode("latin-1")
    start = content[: 2**20]
    opening = b"\n".join(start.split(b"\n", first_line + 2)[first_line - 1 : first_line + 2])
    candidates = [each for each in _SEPARATORS if each == ONE_COLUMN or each.encode() in start]
    best, failures = None, dict[str, InputError]()
    for candidate in [separator] if separator else candidates:
        try:
            rows = _first_rows(content, candidate, name, first_line)
        except InputError as error:
            failures[candidate] = error
            continue
        if not rows:
            continue
        if separator or _splits(rows, candidate):
            head = Head(rows)
            layout = head.layout(reading.header, reading.skip_rows is not None)
            # With commas and no quotes, an extra cell is more likely the second half of a number.
            if candidate != "," or b'\n"' in opening:
                layout = _with_row_names(head, layout)
            merit = _merit(head, layout, candidate, reading)
            if best is None or merit > best[0]:
                best = (merit, candidate, layout)
    for candidate, failure in failures.items():
        # Taking each line whole must not hide a fault in a table that has this separator.
        if best is None or (best[1] == ONE_COLUMN and candidate != WHITESPACE and candidate.encode() in opening):
            raise failure
    if best is None:
        skipped = f" after --skip-rows {reading.skip_rows}" if reading.skip_rows else ""
        raise InputError(f"{name} is empty{skipped}.")
    return best[1], checked(best[2], name)


def _first_rows(content: bytes, separator: str, name: str, first_line: int) -> list[Row]:
    rows, cells = list[Row](), 0
    for row in split_rows(content, separator, name, first_line):
        limits.check_shape(name, 1, len(row.cells))
        if row.filled:
            rows.append(row)
            cells += len(row.cells)
        if len(rows) >= HEAD_ROWS or (cells > _HEAD_CELLS and len(rows) >= 10):
            break
    return _with_commented_header(rows, separator)


def _with_commented_header(rows: list[Row], separator: str) -> list[Row]:
    """Drop the comments at the top. NumPy writes the header as the last of them."""
    count = next((index for index, row in enumerate(rows) if not _is_comment(row, separator)), 0)
    if count == 0 or separator == ONE_COLUMN:
        return rows
    last, below = rows[count - 1], rows[count]
    opening = last.cells[0].lstrip("# ")
    names = [opening, *last.cells[1:]] if opening or separator != WHITESPACE else last.cells[1:]
    is_header = len(names) == len(below.cells) and all(re.match(r"[-+.]?\d", cell) for cell in below.filled)
    if is_header:
        return [replace(last, cells=names), *rows[count:]]
    return rows if len(last.cells) == len(below.cells) and separator != WHITESPACE else rows[count:]


def _is_comment(row: Row, separator: str) -> bool:
    """A column may be named "#" or "# of rooms"."""
    if row.filled[0] == "#":
        return len(row.filled) == 1 or separator == WHITESPACE
    return re.match(r"#\s(?!of )", row.filled[0]) is not None


def _splits(rows: list[Row], separator: str) -> bool:
    """Whether most rows, from the first that has this separator on, have it too."""
    split = [len(row.cells) > 1 for row in rows]
    if separator == ONE_COLUMN or not any(split):
        return separator == ONE_COLUMN
    return 2 * sum(split) > len(rows) - split.index(True) and (sum(split) > 1 or len(rows) == 1)


def _merit(head: Head, layout: Layout, separator: str, reading: Reading) -> tuple[bool, ...]:
    lengths = [len(row.cells) for row in head.rows if row.line >= layout.first_line]
    even = 2 * lengths.count(layout.width) >= len(lengths)
    from_top = layout.header is not None or layout.first_line == head.rows[0].line
    valued = bool(layout.valued)
    if separator == WHITESPACE:
        # Labels and dates hold spaces too, so only a regular table of values counts.
        cut = any(cell[-1:] in (",", ";", "|") for cell in head.text[head.body].ravel())
        regular = lengths.count(layout.width) >= 0.9 * len(lengths) and not cut and not layout.doubt
        named = layout.header is not None or head.valued[: layout.width].all()
        return (bool(valued and regular and named and from_top),) * 4
    return (True, valued, from_top and even, separator != reading.decimal)


def _with_row_names(head: Head, layout: Layout) -> Layout:
    """R's write.table starts each row with its name, and gives that column no cell in the header."""
    body = [row.cells for row in head.rows if row.line >= layout.first_line]
    if layout.header is None or not body or any(len(row) != layout.width + 1 or not row[-1] for row in body):
        return layout
    names = [row[0] for row in body]
    counting = names == [str(number + 1) for number in range(len(names))]
    if len(set(names)) < len(names) or (0 in layout.valued and not counting):
        return layout
    return replace(layout, header=replace(layout.header, cells=["", *layout.header.cells]), width=layout.width + 1)
