"""One table from any source: a file of any supported format, standard input, or a Python object."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bayeszoo.data.errors import InputError
from bayeszoo.data.memory import table_of
from bayeszoo.data.reading import Reading
from bayeszoo.data.table import Table, counted


def read_table(source: Any, reading: Reading, decimal: str | None = None) -> Table:
    if isinstance(source, str | os.PathLike):
        import pandas as pd

        frame = pd.read_csv(sys.stdin if source == "-" else source, float_precision="round_trip")
        table = table_of(frame, os.path.basename(source))
    else:
        table = table_of(source)
    if table.rows == 0 or not table.columns:
        raise InputError(f"{table.name} has no rows.")
    return table


def with_target(table: Table, y: Any, names: Sequence[str] = ()) -> Table:
    """The table with target values from Python as its last columns."""
    target = table_of(y, "y")
    if target.rows != table.rows:
        raise InputError(
            f"y has {counted(target.rows, 'value')}, but {table.name} has {counted(table.rows, 'row')}."
        )
    if names and len(names) != len(target.columns):
        raise InputError(f"y has {counted(len(target.columns), 'column')}, but the model has {len(names)}.")
    names = names or [f"y{column.name[1:]}" if column.unnamed else column.name for column in target.columns]
    if shared := [name for name in names if name in table.names]:
        raise InputError(f"{table.name} already has a column {shared[0]!r}. Pass its name as y, or drop it.")
    added = (
        replace(column, name=name, unnamed=True) for column, name in zip(target.columns, names, strict=True)
    )
    return replace(table, columns=(*table.columns, *added))
