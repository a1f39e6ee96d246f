"""On an evenly spaced series few distances occur, so a kernel of distance alone is evaluated once for each."""

from dataclasses import dataclass

import numpy as np

from bayeszoo.analytic.processes import kernels
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.kernels import PARAMETERS, Kernel, terms

ORIGIN = np.zeros(1)


@dataclass(frozen=True, eq=False)
class Distances:
    distinct: Array  # (distances, 1), with zero first
    index: Array  # (rows, rows): which of them lies between each pair

    def matrix(self, kernel: Kernel) -> Array:
        return kernels.values(kernel, self.distinct, ORIGIN).take(self.index)

    def gradient(self, kernel: Kernel, weights: Array) -> kernels.Gradient:
        """As `kernels.gradient`, for weights that are zero above the diagonal."""
        totals = 2 * np.bincount(self.index.ravel(), weights.ravel())
        totals[0] -= np.trace(weights)
        return kernels.values_gradient(kernel, self.distinct, ORIGIN, totals)


def few_distances(kernel: Kernel, x: Array) -> Distances | None:
    if x.shape[1] > 1 or any("center" in PARAMETERS[term.name] for term in terms(kernel)):
        return None
    distinct, index = np.unique(np.abs(x - x.T), return_inverse=True)
    return Distances(distinct[:, None], index) if len(distinct) < index.size / 10 else None
