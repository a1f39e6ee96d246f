"""Draws of some of a run's parameters, by their printed names, and how many independent ones they are worth."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.sampling.diagnostics import ess_of_mean

MOST, FEWEST = 1_000_000, 4_000  # draws of a reference: with the most, a probability is good to 0.0005
DRAWN_CELLS, HELD_CELLS, BATCH_CELLS = 2e7, 2e7, 1e6
REPEATS = 10  # of a simulated reference's own draws, past which more add nothing


@dataclass(frozen=True, eq=False)
class Parameters:
    reference: Reference

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        return {name: each for name, each in self.reference.quantities.items() if each.parameter}

    @cached_property
    def places(self) -> dict[str, tuple[str, int]]:
        """Each element's quantity, and its flat index there."""
        return {
            element: (name, index)
            for name, quantity in self.quantities.items()
            for index, element in enumerate(quantity.element_names(name))
        }

    def baselines(self, data: Dataset) -> set[str]:
        """The weights that a category's baseline would have, which are zero by definition."""
        found, inputs = set(), {*data.x_names}
        weights = [name for name in self.places if "weight" in self.quantity(name).axes]
        for variable in data.encoding.variables if data.encoding else ():
            dummies = [f"{variable.name}[{level}]" for level in variable.levels]
            if len(dummies) > 1 and len(absent := [each for each in dummies if each not in inputs]) == 1:
                other = re.compile(rf"(?<=[\[:,]){re.escape(next(each for each in dummies if each in inputs))}")
                found |= {absent[0].join(other.split(name)) for name in weights}
        return found - self.places.keys()

    def quantity(self, element: str) -> Quantity:
        return self.quantities[self.places[element][0]]

    def pick(self, element: str, values: Array | float) -> float:
        """From anything that has the shape of its quantity."""
        return float(np.broadcast_to(values, self.quantity(element).shape).flat[self.places[element][1]])

    def columns(self, draws: Draws, elements: Collection[str]) -> dict[str, Array]:
        places = {element: self.places[element] for element in elements}
        if absent := [name for name, _ in places.values() if name not in draws]:
            raise InputError(f"These draws do not hold {absent[0]}. Ask the reference, or another method.")
        flat = {name: draws[name].reshape(len(draws[name]), -1) for name in {name for name, _ in places.values()}}
        return {element: flat[name][:, index].astype(float) for element, (name, index) in places.items()}


@dataclass(frozen=True, eq=False)
class Drawn:
    """Of equal weight."""

    columns: Mapping[str, Array]
    size: int
    source: str  # in words
    pool: float = np.inf  # the effective size of the fixed set that they were picked from
    chains: int = 0  # if they are in the order in which chains made them

    def effective(self, values: Array) -> float:
        if self.chains and np.ptp(values) > 0:
            return ess_of_mean(values.reshape(self.chains, -1))
        return 1 / (1 / self.size + 1 / self.pool)


def of_reference(problem: Problem, parameters: Parameters, elements: Collection[str]) -> Drawn:
    """As many as take a second or so, by their size and not by the clock, so that an answer can be repeated."""
    reference, rng = problem.reference, problem.rng("ask")
    assert reference.draw is not None
    pool = min([reference.draw_ess, *(parameters.pick(each, parameters.quantity(each).ess) for each in elements)])
    width = sum(values.size for values in reference.draw(rng, 1).values())
    most = MOST // 5 if problem.model.multimodal else MOST  # each draw of a mixture is relabelled
    size = min(most, DRAWN_CELLS / width, HELD_CELLS / max(len(elements), 1), REPEATS * pool)
    size = max(FEWEST, int(size // 1000 * 1000))
    step = max(100, int(BATCH_CELLS / width))
    batches = [
        parameters.columns(reference.canonical(reference.draw(rng, min(step, size - start))), elements)
        for start in range(0, size, step)
    ]
    columns = {element: np.concatenate([batch[element] for batch in batches]) for element in elements}
    return Drawn(columns, size, f"{size:,} draws from the {reference.grade} reference", pool)


def of_fit(fit: Fit, parameters: Parameters, elements: Collection[str]) -> Drawn:
    if (estimate := fit.estimate) is None:
        raise InputError(f"There are no draws of {fit.method} to answer from. {fit.reason}")
    if estimate.is_point:
        raise InputError(f"{fit.method} finds one point, which has no uncertainty to ask about. Name another method.")
    chains, draws = estimate.shape
    source = f"{chains * draws:,} draws of {fit.method} (verdict: {fit.verdict})"
    columns = parameters.columns(estimate.resampled().pooled, elements)
    pool = np.inf if (weights := estimate.weights) is None else float(1 / np.sum(weights**2))
    if "family" in estimate.stats:  # copies of one particle count as one
        shares = np.bincount(np.unique(estimate.stats["family"], return_inverse=True)[1].ravel(), weights)
        pool = float(shares.sum() ** 2 / np.sum(shares**2))
    return Drawn(columns, chains * draws, source, pool, chains * (estimate.kind == "chains"))
