"""A posterior as weighted points, from quadrature or from simulation, and the reference that they make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.fitted import evenly
from bayeszoo.analytic.core.laws import normal_scores
from bayeszoo.analytic.core.reference import Grade, Quantity, Reference
from bayeszoo.analytic.core.tabulated import Tabulated
from bayeszoo.data.dataset import Array

SCORES = np.linspace(-4.0, 4.0, 161)


@dataclass(frozen=True)
class Nodes:
    """`weights @ f(points)` is the posterior mean of f. Grade "none" means failure, and `method` says why."""

    points: Array  # (count, dimensions)
    weights: Array  # they sum to one
    log_evidence: float
    log_evidence_error: float
    grade: Grade
    method: str
    # The same rule with fewer points, where there is one.
    coarser: Callable[[int], "Nodes"] | None = None

    @property
    def ess(self) -> float:
        return np.inf if self.grade == "numerical" else float(1 / np.sum(self.weights**2))

    def law(self, values: Array) -> Tabulated:
        """The marginal law of each element of `values`, which has one row a point."""
        columns = values.reshape(len(values), -1)
        # The table ends where the points run out.
        scores = SCORES[np.abs(SCORES) <= max(-special.ndtri(min(np.sum(self.weights**2), 0.5)), 1.0)]
        table = np.column_stack([quantiles(column, self.weights, scores) for column in columns.T])
        mean = table[len(scores) // 2] + self.weights @ (columns - table[len(scores) // 2])
        sd = np.sqrt(self.weights @ (columns - mean) ** 2)
        shape = values.shape[1:]
        return Tabulated(scores, table.reshape(-1, *shape), mean.reshape(shape), sd.reshape(shape))

    def quantity(self, values: Array, axes: Mapping[str, Sequence[str]] | None = None) -> Quantity:
        if self.grade == "none":
            return Quantity(None, axes or {})
        law = self.law(values)
        if self.grade == "numerical":
            return Quantity(law, axes or {})
        # The delta method's error of a weighted mean, for the location and for the spread.
        z = np.nan_to_num(normal_scores(law, values))
        variances = [np.tensordot(self.weights**2, terms**2, 1) for terms in (z, (z**2 - 1) / np.sqrt(2))]
        return Quantity(law, axes or {}, 1 / np.maximum(np.maximum(*variances), 1 / self.ess))

    def draw(self, rng: Generator, size: int) -> Array:
        """Points picked independently, each by its weight."""
        return self.points[rng.choice(len(self.points), size, p=self.weights)]

    def thinned(self, count: int) -> "Nodes":
        """At most about `count` points, for blending a costly conditional law. Their `ess` is their own."""
        if len(self.points) <= count:
            return self
        if self.coarser is not None:
            return self.coarser(count)
        kept, repeats = np.unique(evenly(self.weights, count), return_counts=True)
        return replace(self, points=self.points[kept], weights=repeats / count)

    def reference(self, quantities: Mapping[str, Quantity], of: str = "", **parts: Any) -> Reference:
        """`parts` are a `Reference`'s other fields. After a failure, only what needs no points is kept."""
        if self.grade == "none":
            lawless = {name: replace(quantity, law=None) for name, quantity in quantities.items()}
            kept = {name: part for name, part in parts.items() if name not in ("draw", "log_density", "whiten")}
            return Reference("none", self.method, lawless, **kept)
        method = f"{self.method}, {of}" if of else self.method
        return Reference(self.grade, method, quantities, self.log_evidence, self.log_evidence_error, **parts)


def missing(dimensions: int, why: str) -> Nodes:
    return Nodes(np.zeros((1, dimensions)), np.ones(1), np.nan, np.nan, "none", f"missing: {why}")


def weighted(points: Array, log_weights: Array, error: float, grade: Grade, method: str) -> Nodes:
    """From the log of the joint over the density that placed each point. Weightless points are dropped."""
    if not np.isfinite(log_weights).any():
        return missing(points.shape[1], "the density is zero or overflows at every point that was tried")
    total = special.logsumexp(log_weights)
    kept = log_weights > total - 40
    weights = special.softmax(log_weights[kept])
    return Nodes(points[kept], weights, float(total - np.log(len(points))), error, grade, method)


def quantiles(values: Array, weights: Array, scores: Array) -> Array:
    """At the probabilities Φ(scores)."""
    order = np.argsort(values)
    return np.interp(special.ndtr(scores), np.cumsum(weights[order]) - weights[order] / 2, values[order])
