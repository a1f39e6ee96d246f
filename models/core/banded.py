"""A Gaussian with a banded covariance, some of whose mean is unknown and integrated out.

With u - B ξ ~ N(0, Ω) and ξ ~ N(0, P⁻¹), the matrix K = [[Ω, B], [Bᵀ, -P]] has |det K| = |Ω| |BᵀΩ⁻¹B + P|, and
[u, 0] K⁻¹ [u, 0] is the quadratic form of u alone. P may be zero. K has the factors L D Lᵀ with no pivoting, if each
element of ξ comes after every element of u that it moves.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy import uintp  # an unsigned index spares Numba a test for negative ones

from bayeszoo.data.dataset import Array


class Band(NamedTuple):
    """Where K and [u, 0] take their numbers from, in one vector whose element 0 is zero."""

    starts: Array  # of each column's entries, from the diagonal down, and last their number
    entries: Array
    vector: Array


def band_of(rows: Array, columns: Array, sources: Array, vector: Array) -> Band:
    """From the entries of one triangle."""
    rows, columns, own = np.maximum(rows, columns), np.minimum(rows, columns), np.arange(len(vector))
    last = own.copy()
    np.maximum.at(last, columns, rows)
    starts = np.append(0, np.cumsum(np.maximum.accumulate(last) - own + 1))
    entries = np.zeros(starts[-1], dtype=np.int64)
    entries[starts[columns] + rows - columns] = sources
    return Band(starts, entries, vector)


def log_kernel(numbers: Array, starts: Array, entries: Array, vector: Array) -> Array:
    """The gradient of -(ln|det K| + vᵀK⁻¹v) / 2 by `numbers`, and then its value.

    Element (i, j) of the factors is kept at j * stride + i, which no other element near the band shares.
    """
    size, found, width = len(vector), np.zeros(len(numbers) + 1), np.max(starts[1:] - starts[:-1])
    stride, first = 2 * width, 0  # `first` is the earliest column that reaches row j
    L, z, column, shares = np.zeros(size * (stride + 1)), np.empty(size), np.empty(width), np.empty(width)
    for j in range(size):
        length, at, left = starts[j + 1] - starts[j], j * stride + j, numbers[vector[j]]
        while first + starts[first + 1] - starts[first] <= j:
            first += 1
        for a in range(length):
            column[a] = numbers[uintp(entries[uintp(starts[j] + a)])]
        for k in range(first, j):
            share = L[uintp(k * stride + j)]
            shares[uintp(k - first)], left = share * L[uintp(k * stride + k)], left - share * z[uintp(k)]
        _subtract(column, length, shares, j - first, L, first * stride + j, stride)
        if (column[0] > 0) != (vector[j] > 0):  # rounding has cost Ω its positive definiteness
            found[:] = np.nan
            return found
        for a in range(1, length):
            L[uintp(at + a)] = column[a] / column[0]
        L[at], z[j] = column[0], left
        found[-1] -= (np.log(abs(column[0])) + left**2 / column[0]) / 2
    # Backwards, z becomes K⁻¹v, and L becomes both sides of the band of K⁻¹ (Takahashi's recursion).
    for j in range(size - 1, -1, -1):
        below, at = starts[j + 1] - starts[j] - 1, j * stride + j
        diagonal, solved = 1 / L[at], z[j] / L[at]
        for a in range(below):
            shares[a], column[a] = L[uintp(at + 1 + a)], 0.0
            solved -= shares[a] * z[uintp(j + 1 + a)]
        _subtract(column, below, shares, below, L, at + stride + 1, stride)
        for a in range(below):
            diagonal -= shares[a] * column[a]
            L[uintp(at + 1 + a)] = L[uintp(at + (1 + a) * stride)] = column[a]
            found[uintp(entries[uintp(starts[j] + 1 + a)])] += solved * z[uintp(j + 1 + a)] - column[a]
        L[at], z[j] = diagonal, solved
        found[entries[starts[j]]] += (solved**2 - diagonal) / 2
        found[vector[j]] -= solved
    return found


@register_jitable(inline="always")
def _subtract(total: Array, length: int, shares: Array, count: int, L: Array, start: int, stride: int) -> None:
    """From `total`, so many columns of L times their shares. They are short, so four at once is twice as quick."""
    for k in range(0, count - 3, 4):
        a, b, c, d, at = shares[k], shares[k + 1], shares[k + 2], shares[k + 3], start + k * stride
        for i in range(length):
            near = a * L[uintp(at + i)] + b * L[uintp(at + stride + i)]
            total[i] -= near + c * L[uintp(at + 2 * stride + i)] + d * L[uintp(at + 3 * stride + i)]
    for k in range(count - count % 4, count):
        for i in range(length):
            total[i] -= shares[k] * L[uintp(start + k * stride + i)]
