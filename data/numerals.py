"""Numbers as people write them."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from bayeszoo.data.cells import MISSING_VALUES, Text, among, first, matches
from bayeszoo.data.conventions import Conventions
from bayeszoo.data.dataset import Array
from bayeszoo.data.table import Column

PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def number_share(cells: Text) -> float:
    return float(matches(cells, PLAIN).mean())


def read_numbers(column: Column, context: Conventions) -> tuple[Array, str]:
    missing = among(column.cells, MISSING_VALUES)
    if (stray := ~missing & ~matches(column.cells, PLAIN)).any():
        raise context.table.fault(
            column, first(stray), f"{column.cells[first(stray)].as_py()!r} is not a number."
        )
    return pc.if_else(missing, None, column.cells).cast(pa.float64()).to_numpy(zero_copy_only=False), ""
