"""The design of a mixed model, parted for elimination by blocks."""

import numpy as np
from scipy import sparse

from bayeszoo.data.dataset import Array
from bayeszoo.data.design.groups import GroupDesign


class Blocks:
    """The columns of [Z, X], parted into the largest grouping's and the head's."""

    def __init__(self, groups: GroupDesign, X: Array) -> None:
        shapes = [(len(group.levels), len(group.coefficients)) for group in groups.groups]
        self.weights, self.effects = X.shape[1], sum(levels * k for levels, k in shapes)
        self.largest = max(range(len(shapes)), key=lambda at: np.prod(shapes[at]), default=None)
        self.levels, self.k = (0, 1) if self.largest is None else shapes[self.largest]
        self.others = [(at, *shape) for at, shape in enumerate(shapes) if at != self.largest]
        self.own = slice(0, 0) if self.largest is None else groups.effects[self.largest]
        Z = groups.matrix if shapes else sparse.csr_array((len(X), 0))
        self.Z, rest = Z[:, self.own], Z[:, np.delete(np.arange(self.effects), self.own)]
        self.head = sparse.hstack([rest, X], format="csr") if rest.shape[1] else X
        self.size = self.head.shape[1]
        self.index = np.zeros(len(X), dtype=int) if self.largest is None else groups.groups[self.largest].index
        self.x = np.zeros((len(X), 1)) if self.largest is None else groups.groups[self.largest].x

    def joined(self, head: Array, largest: Array) -> Array:
        """(points, effects + weights), from (points, size) and (points, k, levels)."""
        flat = largest.mT.reshape(len(head), -1)
        return np.hstack([head[:, : self.own.start], flat, head[:, self.own.start :]])

    def predictor(self, values: Array) -> Array:
        """Of one point, as `joined` has it."""
        return self.Z @ values[self.own] + self.head @ np.delete(values, self.own)
