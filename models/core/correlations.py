"""The correlations of group effects, under LKJ priors (Lewandowski, Kurowicka and Joe, 2009).

All the blocks make one matrix, so a single graph serves every formula.
"""

from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from pymc.logprob.transforms import Transform
from scipy import special

from bayeszoo.data.dataset import Array
from bayeszoo.data.design.groups import GroupDesign
from bayeszoo.models.core.declare import Tensor
from bayeszoo.models.core.named import custom


class Layout(NamedTuple):
    """Where the correlations lie in their matrix."""

    first: Tensor
    second: Tensor
    identity: Tensor
    before: Tensor  # ones above the diagonal: times it, each entry becomes the sum of those to its left
    powers: Tensor  # of each 1 - partial² in the Jacobian

    def root(self, corr: Tensor) -> Tensor:
        """The lower Cholesky factor of the whole matrix."""
        lower = self.placed(corr)
        return pt.linalg.cholesky(self.identity + lower + lower.T)

    def placed(self, values: Tensor) -> Tensor:
        return pt.zeros_like(self.identity)[self.second, self.first].set(values)


class Partial(Transform):
    """To the inverse tanh of partial correlations, each given the coefficients before both."""

    name = "cholesky-partial"
    ndim_supp = 1

    def backward(self, value: Tensor, *parents: Tensor) -> Tensor:
        at = Layout(*parents[-len(Layout._fields) :])
        partials = at.placed(pt.tanh(value))
        root = (partials + at.identity) * pt.exp(pt.log1p(-(partials**2)) @ at.before / 2)
        return (root @ root.T)[at.second, at.first]

    def forward(self, value: Tensor, *parents: Tensor) -> Tensor:
        at = Layout(*parents[-len(Layout._fields) :])
        root = at.root(value)
        return pt.arctanh(root[at.second, at.first] / pt.sqrt(1 - (root**2 @ at.before)[at.second, at.first]))

    def log_jac_det(self, value: Tensor, *parents: Tensor) -> Tensor:
        return pt.sum(Layout(*parents[-len(Layout._fields) :]).powers * pt.log1p(-(pt.tanh(value) ** 2)))


def lkj(name: str, groups: GroupDesign, etas: Array) -> tuple[Tensor, Layout]:
    """The correlations, and what makes a matrix of them. `etas` has one for each block."""
    (first, second), sizes = groups.pairs, [block.stop - block.start for block in groups.blocks]
    eta, size = np.repeat(etas, sizes), sum(sizes)
    later = np.repeat([block.stop for block in groups.blocks], sizes)[first] - first - 1
    # Partial correlations are independent, and each is a symmetric Beta stretched over (-1, 1).
    shapes = eta[first] + (later - 1) / 2
    constant = -np.sum((2 * shapes - 1) * np.log(2) + special.betaln(shapes, shapes))
    held = {"first": first, "second": second, "identity": np.eye(size), "before": np.triu(np.ones((size, size)), 1)}
    held |= {"powers": (later + 1) / 2, "start": np.zeros(len(first)), "eta": eta, "constant": constant}
    *layout, start, eta, constant = (pm.Data(f"{name}_{key}", value) for key, value in held.items())

    def logp(value: Tensor, *layout: Tensor) -> Tensor:
        return constant + 2 * pt.sum((eta - 1) * pt.log(pt.diagonal(Layout(*layout).root(value))))

    def random(*_: Array, rng: Generator) -> Array:
        partials = np.zeros((size, size))
        partials[second, first] = 2 * rng.beta(shapes, shapes) - 1
        root = (partials + np.eye(size)) * np.exp(np.log1p(-(partials**2)) @ held["before"] / 2)
        return (root @ root.T)[second, first]

    return custom(name, start, layout, logp, random, Partial(), ("pair",)), Layout(*layout)
