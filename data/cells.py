"""Whole columns of text at once, with no Python for each cell."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeszoo.data.dataset import Array

type Text = Any  # an Arrow array of strings

# "None" or "-" is a fair label for a category, but among numbers it can only mean that there is no value.
MISSING_LABELS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"})
MISSING_VALUES = MISSING_LABELS | {"none", "n.a.", "missing", "-nan", ".", "..", "-", "--", "–", "—", "?"}
_INVISIBLE = " \t\r\n\u00a0\u202f\u2009\u3000\u200b\ufeff"


def text_cells(values: Any) -> Text:
    if isinstance(values, pa.ChunkedArray):
        values = values.cast(pa.large_string()).combine_chunks()
    elif not isinstance(values, pa.Array):
        values = pa.array(values, pa.large_string())
    return pc.utf8_trim(values.fill_null(""), _INVISIBLE)


def mask(flags: Any) -> Array:
    return flags.to_numpy(zero_copy_only=False)


def matches(cells: Text, pattern: str) -> Array:
    return mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def among(cells: Text, words: Collection[str]) -> Array:
    """Which cells are one of these lower-case words, in any letter case."""
    return mask(pc.is_in(pc.ascii_lower(cells), pa.array(sorted(words), cells.type)))


def spread_sample(cells: Text) -> Text:
    """Some thousands of cells from all along a column, which show what kind it is."""
    return cells.take(np.arange(0, len(cells), 1 + len(cells) // 5_000))


def first(flags: Array) -> int:
    return int(np.argmax(flags))


def number_label(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
