"""Dates as people write them."""

from __future__ import annotations

import numpy as np

from bayeszoo.data.cells import Text, matches
from bayeszoo.data.conventions import Conventions
from bayeszoo.data.dataset import Array
from bayeszoo.data.table import Column


def date_share(cells: Text) -> float:
    return float(matches(cells, r"\d{4}-\d\d-\d\d").mean())


def read_dates(column: Column, context: Conventions) -> Array:
    return np.array(column.cells.to_pylist(), "datetime64[us]") if column.is_text else column.cells
