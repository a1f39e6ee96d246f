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
    if len(data) == 1:
        return (f"With one row, {listed(data.x_names)} are collinear.",) if len(data.x_names) > 1 else ()
    low, high = data.x.min(axis=0), data.x.max(axis=0)
    found = [
        f"Column {name!r} is constant: every row has {number_label(float(value))}."
        for name, value, constant in zip(data.x_names, low, low == high, strict=True)
        if constant
    ]
    if columns.target == "real":
        targets = data.target.reshape(len(data), -1).T
        found += [
            f"The target {name!r} is constant: every row has {number_label(float(values[0]))}."
            for name, values in zip(data.y_names, targets, strict=True)
            if values.min() == values.max()
        ]
    varying = np.flatnonzero(low < high)
    centred = data.intercept or columns.target is None
    if len(varying) + centred > len(data):
        found.append(
            f"There are {counted(len(varying), 'column')} and only {counted(len(data), 'row')}, so "
            f"{listed([data.x_names[index] for index in varying])} are collinear and the prior matters."
        )
    elif 1 < len(varying) <= _MOST_COLUMNS and columns.input_kind == "real":
        correlation = _correlation(data.x, varying, low[varying], high[varying], centred)
        found += _collinear(correlation, [data.x_names[index] for index in varying])
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"{len(found) - _MOST_WARNINGS:,} more columns are constant or collinear."]
    return tuple(found)


def _correlation(x: Array, varying: Array, low: Array, high: Array, centred: bool) -> Array:
    """By blocks, so that a large table is never copied. Without an intercept, the origin matters."""
    size = np.maximum(np.abs(low), np.abs(high))
    origin = x[0, varying] if centred else np.zeros(len(varying))
    gram, total = np.zeros((len(varying), len(varying))), np.zeros(len(varying))
    blocks = [x[start : start + 8_192] for start in range(0, len(x), 8_192)]
    if centred:
        for block in blocks:
            total += ((block[:, varying] / 2 - origin / 2) / size).sum(axis=0)
    for block in blocks:
        scaled = (block[:, varying] / 2 - origin / 2) / size - total / len(x)  # halves cannot overflow
        gram += scaled.T @ scaled
    norms = np.sqrt(np.maximum(np.diag(gram), np.finfo(float).tiny))
    return gram / norms / norms[:, None]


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
