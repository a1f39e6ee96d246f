"""From points of x to the laws of a model's own variables."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Quantity, Reference
from bayeszoo.analytic.integration.nodes import Nodes
from bayeszoo.data.dataset import Array
from bayeszoo.inference.automatic.blocks import Block, Conditional
from bayeszoo.inference.density import Draws
from bayeszoo.inference.density.compiled import Density

_CHUNK = 256


def constrained(density: Density, points: Array) -> Draws:
    """The judged variables, a few points at a time."""
    names = density.judged
    step = 16 * _CHUNK if len(names) == len(density.axes) else _CHUNK
    found = {name: np.empty((len(points), *map(len, density.axes[name].values()))) for name in names}
    for start in range(0, len(points), step):
        chunk = density.constrain(points[start : start + step])
        for name in names:
            found[name][start : start + step] = chunk[name]
    return found


def of_nodes(density: Density, nodes: Nodes, block: Block | None = None) -> Reference:
    """What depends on a `block` has the Monte Carlo error of that block's draws, even under quadrature."""
    draws, simulated = constrained(density, nodes.points), replace(nodes, grade="simulated")
    pair = nodes.points[:2].copy()
    if block:
        pair[1, block.rest] = pair[0, block.rest]
    first = constrained(density, pair)
    quantities = {
        name: (simulated if block and (first[name][0] != first[name][1]).any() else nodes).quantity(
            values, density.axes[name]
        )
        for name, values in draws.items()
        if np.isfinite(values).all() or name in density.names
    }

    def draw(rng: Generator, size: int) -> Draws:
        rows = rng.choice(len(nodes.weights), size, p=nodes.weights / nodes.weights.sum())
        return {name: draws[name][rows] for name in quantities}

    return nodes.reference(quantities, draw=draw, resampled=block is not None)


def of_gaussian(density: Density, block: Block, law: Conditional, points: Array, method: str) -> Reference:
    """x is Gaussian, and so is any variable that is affine in it. Others take their laws from its draws, `points`."""
    draws, mean = constrained(density, points), constrained(density, law.x[None])
    midway = constrained(density, (points[:16] + points[16:32]) / 2)
    nodes = Nodes(points, np.full(len(points), 1 / len(points)), np.nan, np.nan, "simulated", "")
    variances = {name: np.zeros(values.shape[1:]) for name, values in mean.items()}
    for start in range(0, block.size, _CHUNK):
        axes = np.tile(law.x, (count := min(_CHUNK, block.size - start), 1))
        axes[:, block.pattern.places] += law.root.backward(np.eye(block.size, count, -start)).T
        for name, values in constrained(density, axes).items():
            variances[name] += np.sum((values - mean[name]) ** 2, axis=0)

    def quantity(name: str) -> Quantity:
        one, other = draws[name][:16], draws[name][16:32]
        if (np.abs(one + other - 2 * midway[name]) <= 1e-11 * (np.abs(one) + np.abs(other))).all():
            return Quantity(Normal(mean[name][0], np.sqrt(variances[name])), density.axes[name])
        return nodes.quantity(draws[name], density.axes[name])

    def draw(rng: Generator, size: int) -> Draws:
        return constrained(density, block.draw(law, rng, size)[0])

    return Reference("exact", method, {name: quantity(name) for name in draws}, block.log_integral(law), draw=draw)
