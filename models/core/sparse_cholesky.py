"""A sparse Cholesky factor and its triangular solves, as PyTensor operations with gradients. PyTensor has none.

A lower-triangular matrix is the vector of its entries, column by column with each diagonal first.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key
from scipy import sparse

from bayeszoo.analytic.core.code_cache import kept_on_disk
from bayeszoo.data.dataset import Array
from bayeszoo.models.core.declare import Tensor

_SOURCE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()


class Pattern(NamedTuple):
    """Where a factor's entries lie."""

    starts: Any  # of each column's entries, and last their number
    rows: Any  # of each entry
    targets: Any  # for each pair of entries below a diagonal, in order, the entry that their product is taken from


def pattern_of(matrix: sparse.sparray, most: float) -> Pattern | None:
    """Of a symmetric matrix's factor, with its fill. None if factorising takes over `most` products."""
    lower, size = sparse.tril(matrix, -1, format="csc"), matrix.shape[0]
    below = [set(each.tolist()) for each in np.split(lower.indices, lower.indptr[1:-1])]
    for each in below:
        if (most := most - len(each) * (len(each) + 1) / 2) < 0:
            return None
        if each:  # eliminating a column joins its rows to each other
            below[min(each)] |= each - {min(each)}
    counts = np.array([len(each) for each in below])
    starts = np.append(0, np.cumsum(counts + 1))
    rows = np.array([row for column, each in enumerate(below) for row in (column, *sorted(each))], dtype=np.int64)
    keys, pairs = np.repeat(np.arange(size), counts + 1) * size + rows, cache(np.triu_indices)
    wanted = [
        rows[start + 1 + pairs(count)[0]] * size + rows[start + 1 + pairs(count)[1]]
        for start, count in zip(starts[:-1], counts, strict=True)
    ]
    return Pattern(starts, rows, np.searchsorted(keys, np.concatenate(wanted)))


def _factor(matrix: Array, starts: Array, targets: Array) -> Array:
    factor, at = matrix.copy(), 0
    for column in range(len(starts) - 1):
        first, end = starts[column], starts[column + 1]
        factor[first] = np.sqrt(factor[first]) if factor[first] > 0 else np.nan
        for a in range(first + 1, end):
            factor[a] /= factor[first]
        for a in range(first + 1, end):
            for b in range(a, end):
                factor[targets[at]] -= factor[a] * factor[b]
                at += 1
    return factor


def _factor_gradient(by_factor: Array, factor: Array, starts: Array, targets: Array) -> Array:
    """`_factor` backwards, step by step."""
    gradient, at = by_factor.copy(), len(targets)
    for column in range(len(starts) - 2, -1, -1):
        first, end = starts[column], starts[column + 1]
        for a in range(end - 1, first, -1):
            for b in range(end - 1, a - 1, -1):
                at -= 1
                gradient[a] -= gradient[targets[at]] * factor[b]
                gradient[b] -= gradient[targets[at]] * factor[a]
        for a in range(first + 1, end):
            gradient[a] /= factor[first]
            gradient[first] -= gradient[a] * factor[a]
        gradient[first] /= 2 * factor[first]
    return gradient


def _solve(vector: Array, factor: Array, starts: Array, rows: Array) -> Array:
    x = vector.copy()
    for column in range(len(starts) - 1):
        x[column] /= factor[starts[column]]
        for at in range(starts[column] + 1, starts[column + 1]):
            x[rows[at]] -= factor[at] * x[column]
    return x


def _solve_transposed(vector: Array, factor: Array, starts: Array, rows: Array) -> Array:
    x = vector.copy()
    for column in range(len(starts) - 2, -1, -1):
        for at in range(starts[column] + 1, starts[column + 1]):
            x[column] -= factor[at] * x[rows[at]]
        x[column] /= factor[starts[column]]
    return x


def _minus_outer(like: Array, left: Array, right: Array, starts: Array, rows: Array) -> Array:
    entries = np.zeros(len(like))
    for column in range(len(starts) - 1):
        for at in range(starts[column], starts[column + 1]):
            entries[at] = -left[rows[at]] * right[column]
    return entries


def _times_transposed(vector: Array, factor: Array, starts: Array, rows: Array) -> Array:
    x = vector.copy()
    for column in range(len(starts) - 1):
        x[column] = 0.0
        for at in range(starts[column], starts[column + 1]):
            x[column] += factor[at] * vector[rows[at]]
    return x


_LOOPS = {
    loop.__name__: loop
    for loop in (_factor, _factor_gradient, _solve, _solve_transposed, _minus_outer, _times_transposed)
}


class Loop(Op):
    """One of the loops above, from vectors to a vector as long as the first."""

    __props__ = ("loop", "source")
    keyed_by_its_source = True  # so a compiled graph that holds it can be kept on disk

    def __init__(self, loop: Callable[..., Array]) -> None:
        self.loop, self.source = loop.__name__, _SOURCE

    def make_node(self, *vectors: Tensor) -> Apply:
        return Apply(self, [*map(pt.as_tensor, vectors)], [pt.dvector()])

    def infer_shape(self, *graph_node_and_shapes: Any) -> list[Any]:
        return graph_node_and_shapes[-1][:1]

    def perform(self, node: Apply, inputs: Sequence[Array], outputs: list[list[Array]]) -> None:
        outputs[0][0] = _compiled(self.loop)(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[each.dtype == "float64"] for each in node.inputs]

    def pullback(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]) -> list[Any]:
        (result,), (by_result,), pattern, none = outputs, cotangents, inputs[-2:], [disconnected_type() for _ in "ab"]
        if self.loop == _factor.__name__:
            return [Loop(_factor_gradient)(by_result, result, *pattern), *none]
        if self.loop not in (_solve.__name__, _solve_transposed.__name__):
            raise NotImplementedError("The sparse Cholesky factor has only a first derivative.")
        forwards = self.loop == _solve.__name__
        by_vector = Loop(_solve_transposed if forwards else _solve)(by_result, inputs[1], *pattern)
        sides = (by_vector, result) if forwards else (result, by_vector)
        return [by_vector, Loop(_minus_outer)(inputs[1], *sides, *pattern), *none]


@cache
def _compiled(name: str) -> Callable[..., Array]:
    return kept_on_disk(partial(numba.njit, error_model="numpy"), _LOOPS[name])


@register_funcify_and_cache_key(Loop)
def _in_a_graph(op: Loop, **_: object) -> tuple[Callable[..., Array], str]:
    return numba_njit(_LOOPS[op.loop], error_model="numpy"), hashlib.sha256(
        f"{op.loop}{op.source}".encode()
    ).hexdigest()


class Factor(NamedTuple):
    """L, where L Lᵀ is the matrix. Columns past the end of `starts` are taken to be the identity's."""

    entries: Tensor
    starts: Tensor
    rows: Tensor

    @classmethod
    def of(cls, entries: Tensor, pattern: Pattern) -> "Factor":
        return cls(Loop(_factor)(entries, pattern.starts, pattern.targets), pattern.starts, pattern.rows)

    def solve(self, vector: Tensor) -> Tensor:
        return Loop(_solve)(vector, *self)

    def solve_transposed(self, vector: Tensor) -> Tensor:
        return Loop(_solve_transposed)(vector, *self)

    def times_transposed(self, vector: Tensor) -> Tensor:
        return Loop(_times_transposed)(vector, *self)
