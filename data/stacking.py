"""Some rows of a table, and several tables as one."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from bayeszoo.data.cells import text_cells
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.memory import cell_text
from bayeszoo.data.table import Column, Table, listed


def sliced(table: Table, start: int, stop: int) -> Table:
    columns = tuple(replace(column, cells=column.cells[start:stop]) for column in table.columns)
    rows = len(range(table.rows)[start:stop])
    return replace(table, columns=columns, rows=rows, place=lambda row: table.place(start + row))


def taken(table: Table, rows: Array) -> Table:
    """A copy that holds nothing of the other rows."""
    columns = tuple(replace(column, cells=column.cells.take(rows)) for column in table.columns)
    places = [table.place(row) for row in rows.tolist()]
    return replace(table, columns=columns, rows=len(rows), place=places.__getitem__)


def check_same_columns(table: Table, names: Sequence[str]) -> None:
    if sorted(table.names) != sorted(names):
        raise InputError(
            f"{table.name}, {table.place(0)}: from here the columns are {listed(table.names, 30)}, but above "
            f"they are {listed(names, 30)}. Give every column a name, the same in every part."
        )


def stacked(tables: Sequence[Table]) -> Table:
    first, starts = tables[0], [0, *accumulate(table.rows for table in tables)]
    for table in tables:
        check_same_columns(table, first.names)
    decimal = next((table.decimal for table in tables if table.decimal), None)
    aligned = [
        table.columns if table.names == first.names else [table.column(name) for name in first.names]
        for table in tables
    ]
    places = [table.place for table in tables]

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return places[at](row - starts[at])

    columns = tuple(_joined(parts, decimal or ".") for parts in zip(*aligned, strict=True))
    return replace(first, columns=columns, rows=starts[-1], place=place, decimal=decimal)


def _joined(parts: Sequence[Column], decimal: str) -> Column:
    if len({(part.is_text, part.is_date) for part in parts}) == 1 and not parts[0].is_text:
        return replace(parts[0], cells=np.concatenate([part.cells for part in parts]))
    declared = all(part.order is not None for part in parts)
    order = tuple(dict.fromkeys(label for part in parts for label in part.order or ())) if declared else None
    return replace(parts[0], cells=pa.concat_arrays([_as_text(part, decimal) for part in parts]), order=order)


def _as_text(column: Column, decimal: str) -> Any:
    if column.is_text:
        return column.cells.cast(pa.large_string())
    if column.is_date:
        return text_cells(np.datetime_as_string(column.cells).tolist())
    return text_cells([cell_text(value).replace(".", decimal) for value in column.cells.tolist()])
