"""Components whose labels can be exchanged with no change to the density, as in a mixture (PRML 9.2.1)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import Draws
from bayeszoo.inference.density.compiled import Density

MOST_LABELS = 12

type Axes = dict[str, tuple[int, ...]]  # for each variable, those that run over the components; 0 runs over draws


@dataclass(frozen=True, eq=False)
class Labels:
    density: Density
    count: int
    axes: Axes
    key: tuple[str, int] = ("", 0)  # the variable, and the element of each component's part of it, to sort by

    def permuted(self, draws: Draws, orders: Array) -> Draws:
        """The free variables, with each draw's components in its own order."""
        found = {name: draws[name] for name in self.density.names}
        for name, axes in self.axes.items():
            for axis in axes:
                shape = [len(orders), *(self.count if at == axis else 1 for at in range(1, found[name].ndim))]
                found[name] = np.take_along_axis(found[name], orders.reshape(shape), axis)
        return found

    def orders(self, draws: Draws) -> Array:
        return np.argsort(self._by_component(draws, self.key[0])[..., self.key[1]], axis=1)

    def sorted(self, draws: Draws) -> Draws:
        return self.permuted(draws, self.orders(draws))

    def in_order(self, points: Array) -> Array:
        return (self.orders(self.density.constrain(points)) == np.arange(self.count)).all(axis=1)

    def keyed(self, mode: Gaussian, rng: Generator) -> "Labels | None":
        """With the element that best tells the components apart. None if they coincide, and so cannot switch."""
        draws = self.density.constrain(np.vstack([mode.mean, mode.draw(rng, 200)]))
        gaps: dict[tuple[str, int], tuple[float, float]] = {}
        for name in (name for name, axes in self.axes.items() if len(axes) == 1):
            values = self._by_component(draws, name)
            apart = np.nan_to_num(np.diff(np.sort(values[0], axis=0), axis=0) / values.std(axis=0).mean(axis=0))
            gaps |= {(name, at): (round(each.min(), 1), each.max()) for at, each in enumerate(apart.T)}
        if max((widest for _, widest in gaps.values()), default=0) < 0.1:
            return None
        return Labels(self.density, self.count, self.axes, max(gaps, key=gaps.__getitem__))

    def _by_component(self, draws: Draws, name: str) -> Array:
        return np.moveaxis(draws[name], self.axes[name][0], 1).reshape(len(draws[name]), self.count, -1)


def exchangeable(density: Density, points: Array, among: list[str]) -> Labels | None:
    """Labels that some variable `among` those has. A swap and a rotation make every order, so both are tried."""
    draws, before = density.constrain(points), density.terms(points)[:, :2].sum(axis=1)
    sizes = {size for name in among for size in draws[name].shape[1:] if 2 <= size <= MOST_LABELS}
    for count in sorted(sizes):
        for axes in _candidates(density, count):
            labels, orders = Labels(density, count, axes), ([1, 0, *range(2, count)], [*range(1, count), 0])
            moved = [density.unconstrain(labels.permuted(draws, np.tile(each, (len(points), 1)))) for each in orders]
            if not set(axes) & set(among) or not np.isfinite(moved).all():
                continue
            if all(np.allclose(density.terms(each)[:, :2].sum(axis=1), before, rtol=1e-10, atol=0) for each in moved):
                return labels
    return None


def _candidates(density: Density, count: int) -> list[Axes]:
    """Every axis of that length, each variable's first or last such axis, and those of each named dimension."""
    dims = {
        name: {at: dim for at, (dim, labels) in enumerate(density.axes[name].items(), 1) if len(labels) == count}
        for name in density.names
    }
    every = {name: tuple(own) for name, own in dims.items() if own}
    ends: list[Axes] = [{name: (own[end],) for name, own in every.items()} for end in (0, -1)]
    named = [
        {name: found for name in every if (found := tuple(at for at, each in dims[name].items() if each == dim))}
        for dim in dict.fromkeys(dim for own in dims.values() for dim in own.values())
    ]
    return [every, *ends, *named]
