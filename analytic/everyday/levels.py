"""The integral over each level's effects, given everything else. Levels are independent then, and k is small."""

from functools import cache
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy import sparse, special

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.analytic.everyday.blocks import Blocks
from bayeszoo.analytic.everyday.families import Family
from bayeszoo.analytic.everyday.mixed import Solved
from bayeszoo.data.dataset import Array

# Of the logistic law that places a lattice, in sd. Its tails are longer than any level's, and at this width three
# nodes integrate a Gaussian to half a percent.
WIDTH = 1.2

type Rule = tuple[Array, Array]  # normal scores (k, levels, nodes, points) and log weights (levels, nodes, points)


@cache
def _lattice(k: int, count: int) -> Array:
    """The Korobov lattice whose worst error on smooth periodic functions is least."""
    candidates = [
        np.outer([pow(a, power, count) for power in range(k)], np.arange(count)) % count / count
        for a in range(1, count // 2 + 1)
    ]
    return min(candidates, key=lambda t: np.prod(1 + 2 * (t**2 - t + 1 / 6), axis=0).sum())


def shifted_lattice(k: int, levels: int, count: int, points: int, rng: Generator | None) -> Rule:
    """Each level and point has a shift of its own, which makes the sum unbiased. With no generator it is smooth."""
    shift = np.full((k, 1, 1, 1), 0.5 / count) if rng is None else rng.random((k, levels, 1, points))
    t = _lattice(k, count)[:, None, :, None] + shift
    t -= t >= 1
    low, high = np.log(t + 1e-300), np.log1p(-t)
    return WIDTH * (low - high), k * np.log(WIDTH) - np.log(count) - np.sum(low + high, axis=0)


def gauss_hermite(k: int, count: int) -> Rule:
    """`count` nodes along each axis. With one, it is Laplace's approximation."""
    z, weights = special.roots_hermitenorm(count)
    chosen = np.array(list(product(range(count), repeat=k))).T
    return z[chosen][:, None, :, None], np.sum((np.log(weights) + z**2 / 2)[chosen], axis=0)[None, :, None]


class Levels:
    def __init__(self, blocks: Blocks, family: Family) -> None:
        self.blocks, self.family, rows = blocks, family, len(blocks.index)
        self.totals = sparse.csr_array((family.weights, (blocks.index, np.arange(rows))), (blocks.levels, rows))

    def terms(self, solved: Solved, head: Array, offset: Array, dispersion: Array, rule: Rule) -> tuple[Array, Array]:
        """The log of each node's share of its level's integral, and the effects there: (levels, k, nodes, points).

        The rule is placed by `solved`, the Gaussian of each level given the head, which has a row for each point.
        """
        blocks, (z, log_weights) = self.blocks, rule
        inverse = np.ascontiguousarray(solved.level_inverse.transpose(1, 2, 3, 0))[..., None, :]
        scores = solved.level_scores(head[:, None])[:, 0].transpose(1, 2, 0)[:, :, None] + z
        e = np.einsum("cajnp,cjnp->ajnp", inverse, scores)
        u = np.einsum("pac,cjnp->janp", solved.root, e)
        a = (blocks.Z @ u.reshape(blocks.Z.shape[1], -1)).reshape(len(offset), *u.shape[2:])
        a += (offset[:, None] + blocks.head @ head.T)[:, None]
        kernel = self.totals @ self.family.kernel(a.reshape(len(a), -1), np.tile(dispersion, a.shape[1]))
        log_det = np.log(np.einsum("aajnp->ajnp", inverse)).sum(axis=0) - blocks.k * LOG_2PI / 2
        return kernel.reshape(e.shape[1:]) - np.einsum("ajnp,ajnp->jnp", e, e) / 2 + (log_det + log_weights), u


def summed(terms: Array) -> tuple[Array, Array]:
    """The log of the product of the levels' integrals, and the running sums over each level's nodes."""
    largest = terms.max(axis=1, keepdims=True)
    running = np.cumsum(np.exp(terms - largest), axis=1)
    return np.sum(np.log(running[:, -1]) + largest[:, 0], axis=0), running
