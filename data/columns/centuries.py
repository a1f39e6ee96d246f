"""The century of two-digit years. It never depends on today's date, so a file always reads the same."""

from collections.abc import Sequence

import numpy as np

from bayeszoo.data.dataset import Array

POSIX = 1969  # the first of the hundred years that 69 to 68 usually mean
FAR_AHEAD = 2040  # from here on, two digits more likely mean a year long past


def in_full(short: Array, first: int) -> Array:
    """The years that end in these digits, among the hundred from `first` on."""
    return first + (short - first) % 100


def first_year(short: Array) -> int | None:
    """Where the hundred years of a column begin, or None if its years do not show it.

    The usual reading stands unless it reaches far ahead. Then the years are taken to lie together: they begin
    after the longest gap between them, which must be clearly the longest.
    """
    years = np.unique(in_full(short, POSIX))
    if years[-1] < FAR_AHEAD:
        return POSIX
    gaps = np.diff(years, prepend=years[-1] - 100)  # before each
    if np.count_nonzero(2 * gaps > gaps.max()) > 1:
        return None
    start = int(years[gaps.argmax()])
    return POSIX if start == years[0] < FAR_AHEAD else 1900 + start % 100


def first_year_around(fitted: Sequence[float]) -> int:
    """For new rows: the hundred years centred on the earliest and the latest fitted one, if they hold both."""
    if not fitted or fitted[1] - fitted[0] > 99:
        return POSIX
    return int(fitted[0] + fitted[1]) // 2 - 49
