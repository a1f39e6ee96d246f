"""Warnings about columns that say nothing, or nothing that the others do not."""

from __future__ import annotations

import numpy as np

from bayeszoo.data.cells import number_label
from bayeszoo.data.dataset import Array, Columns, Dataset
from bayeszoo.data.table import counted, listed

_EXACT = 1e-7  # of a column's spread left unexplained by the columns before it
_NEARLY = 1e-3  # a variance inflation factor of a million
_MOST_COLUMNS = 2_000  # the check is cubic in the columns
_MOST_WARNINGS = 10


def redundancy_warnings(data: Dataset, columns: Columns) -> tuple[str, ...]:
    """Constant and collinear columns, whatever their units and origins."""
    if data.count == 1:
        return (f"With one row, {listed(data.x_names)} are collinear.",) if len(data.x_names) > 1 else ()
    inputs = len(data.x_names)
    lows, highs = data.totals.low, data.totals.high
    low, high = lows[:inputs], highs[:inputs]
    found = [
        f"Column {name!r} is constant: every row has {number_label(float(value))}."
        for name, value, constant in zip(data.x_names, low, low == high, strict=True)
        if constant
    ]
    if columns.target == "real":
        found += [
            f"The target {name!r} is constant: every row has {number_label(float(least))}."
            for name, least, most in zip(data.y_names, lows[inputs:], highs[inputs:], strict=True)
            if least == most
        ]
    varying = np.flatnonzero(low < high)
    centred = data.intercept or columns.target is None
    if len(varying) + centred > data.count:
        found.append(
            f"There are {counted(len(varying), 'column')} and only {counted(data.count, 'row')}, so "
            f"{listed([data.x_names[index] for index in varying])} are collinear and the prior matters."
        )
    elif 1 < len(varying) <= _MOST_COLUMNS and columns.input_kind == "real":
        # Without an intercept, the origin matters.
        root = data.totals.root if centred else data.totals.about(0.0)[:, 1:]
        size = np.abs(root).max(axis=0)
        varying = varying[(size[varying] > 0) & np.isfinite(size[varying])]  # at the ends of the doubles
        found += _collinear(_correlation(root[:, varying]), [data.x_names[index] for index in varying])
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"{len(found) - _MOST_WARNINGS:,} more columns are constant or collinear."]
    return tuple(found)


def _correlation(root: Array) -> Array:
    scaled = root / np.abs(root).max(axis=0)  # so that no square overflows
    scaled /= np.linalg.norm(scaled, axis=0)
    return scaled.T @ scaled


def _collinear(correlation: Array, names: list[str]) -> list[str]:
    """A Cholesky factorisation that skips, and reports, each column that the earlier ones explain."""
    found, basis = [], list[int]()
    inverse_factor = np.zeros_like(correlation)
    for index, name in enumerate(names):
        rank = len(basis)
        projection = inverse_factor[:rank, :rank] @ correlation[basis, index]
        weights = projection @ inverse_factor[:rank, :rank]
        unexplained = np.sqrt(max(1 - projection @ projection, 0))
        if unexplained > _NEARLY:
            inverse_factor[rank, : rank + 1] = np.append(-weights, 1) / unexplained
            basis.append(index)
            continue
        others = [names[other] for other, weight in zip(basis, weights, strict=True) if abs(weight) > _NEARLY]
        how = "collinear" if unexplained < _EXACT else "nearly collinear"
        found.append(f"Column {name!r} is {how} with {listed(others)}: the data cannot tell them apart.")
    return found
