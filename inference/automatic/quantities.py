"""From points of x to the laws of a model's own variables."""

from collections.abc import Collection
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Quantity, Reference
from bayeszoo.analytic.core.tabulated import Tabulated
from bayeszoo.analytic.integration.nodes import Nodes
from bayeszoo.data.dataset import Array
from bayeszoo.inference.automatic.blocks import Block, Conditional
from bayeszoo.inference.density import Draws
from bayeszoo.inference.density.compiled import Density

ATOM = 0.005  # of the mass, on one value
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


def of_nodes(density: Density, nodes: Nodes, settled: Collection[str] | None = None) -> Reference:
    """Only the variables in `settled` have the nodes' grade. The others are drawn, and have a Monte Carlo error."""
    draws, simulated = constrained(density, nodes.points), replace(nodes, grade="simulated")
    quantities = {
        name: _quantity(density, nodes if settled is None or name in settled else simulated, name, values)
        for name, values in draws.items()
        if np.isfinite(values).all() or name in density.names
    }

    def draw(rng: Generator, size: int) -> Draws:
        rows = rng.choice(len(nodes.weights), size, p=nodes.weights / nodes.weights.sum())
        return {name: draws[name][rows] for name in quantities}

    return nodes.reference(quantities, draw=draw, draw_ess=simulated.ess)


def apart_from(block: Block, points: Array) -> list[str]:
    """The variables that stay as they are when the block alone changes."""
    moved = points.copy()
    moved[:, block.pattern.places] = points[::-1, block.pattern.places]
    before, after = (constrained(block.joint.density, each) for each in (points, moved))
    return [name for name in before if np.array_equal(before[name], after[name])]


def _quantity(density: Density, nodes: Nodes, name: str, values: Array) -> Quantity:
    """Without the moments that its tails do not allow. An element with an atom, such as `a > b`, is not judged."""
    found = nodes.quantity(values, density.axes[name])
    law = cast(Tabulated, found.law)
    flat = np.tensordot(np.diff(special.ndtr(law.scores)), np.diff(law.values, axis=0) == 0, 1)
    atom = (flat > ATOM) & (name not in density.names)
    far, near = law.scores[-1] - np.array([0.3, 1.2])
    # A power law's index, from the last stretch of each tail. Below 2 there is no variance, and below 1 no mean.
    reach = np.abs([law.quantile(special.ndtr(each)) - law.quantile(0.5) for each in (far, -far, near, -near)])
    growth = np.log(reach[:2].max(axis=0) / reach[2:].max(axis=0)) * ~atom
    index = (special.log_ndtr(-near) - special.log_ndtr(-far)) / np.abs(growth)
    law = replace(law, mean=np.where(index < 1.1, np.nan, law.mean), sd=np.where(index < 2.1, np.nan, law.sd))
    return replace(found, law=law, fixed=atom)


def of_gaussian(density: Density, block: Block, law: Conditional, points: Array, method: str) -> Reference:
    """x is Gaussian, and so is any variable that is affine in it. Others take their laws from its draws, `points`."""
    draws, mean = constrained(density, points), constrained(density, law.x[None])
    midway = constrained(density, (points[:2000] + points[2000:4000]) / 2)
    nodes = Nodes(points, np.full(len(points), 1 / len(points)), np.nan, np.nan, "simulated", "")
    variances = {name: np.zeros(values.shape[1:]) for name, values in mean.items()}
    for start in range(0, block.size, _CHUNK):
        axes = np.tile(law.x, (count := min(_CHUNK, block.size - start), 1))
        axes[:, block.pattern.places] += law.root.backward(np.eye(block.size, count, -start)).T
        for name, values in constrained(density, axes).items():
            variances[name] += np.sum((values - mean[name]) ** 2, axis=0)

    def quantity(name: str) -> Quantity:
        one, other = draws[name][:2000], draws[name][2000:4000]
        if (np.abs(one + other - 2 * midway[name]) <= 1e-11 * (np.abs(one) + np.abs(other))).all():
            return Quantity(Normal(mean[name][0], np.sqrt(variances[name])), density.axes[name])
        return _quantity(density, nodes, name, draws[name])

    def draw(rng: Generator, size: int) -> Draws:
        return constrained(density, block.draw(law, rng, size)[0])

    return Reference("exact", method, {name: quantity(name) for name in draws}, block.log_integral(law), draw=draw)
