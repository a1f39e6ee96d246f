"""Targets with known truth, and right and wrong draws from them, for measuring the judge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import signal, special

import bayeszoo as bz
from bayeszoo.analytic.core.laws import Gamma, Law, Normal, StudentT, normal_scores
from bayeszoo.analytic.core.reference import Quantity, Reference, numbered
from bayeszoo.data.dataset import Array

CHAINS, DRAWS = 4, 1000
CORRELATION = 0.3
_SCORES = np.linspace(-7, 7, 14_001)
# An exponential has skewness 2, and a Student's t on 2 degrees of freedom has no variance.
SHAPES: dict[str, Law] = {
    "Gaussian": Normal(0.0, 1.0),
    "skewed": Gamma(1.0, 1.0),
    "heavy-tailed": StudentT(2.0, 0.0, 1.0),
}


@dataclass(frozen=True)
class Case:
    reference: Reference
    draw: Callable[[Generator], dict[str, Array]]  # (chain, draw, ...)


def normals(rng: Generator, size: int, kind: str) -> Array:
    """Stationary chains of standard normals."""
    z = rng.standard_normal((CHAINS, DRAWS, size))
    if kind == "autocorrelated":  # AR(1) at 0.6, so the ESS is a quarter of the draws
        z[:, 0] /= 0.8
        return signal.lfilter([0.8], [1, -0.6], z, axis=1)
    if kind == "sticky":  # as Metropolis does, it repeats its last draw 60% of the time
        moved = np.where(rng.random((CHAINS, DRAWS)) < 0.4, np.arange(DRAWS), 0)
        return np.take_along_axis(z, np.maximum.accumulate(moved, axis=1)[..., None], axis=1)
    return z


def correct(shape: str, size: int, kind: str = "independent") -> Case:
    """Marginals of this shape, joined by a Gaussian copula in which neighbours are correlated."""
    law = SHAPES[shape]
    variances, axes = np.linalg.eigh(CORRELATION ** np.abs(np.subtract.outer(np.arange(size), np.arange(size))))
    root, values = (axes * np.sqrt(variances))[:, ::-1], law.quantile(special.ndtr(_SCORES))
    whitening = np.linalg.inv(root).T
    reference = Reference(
        "exact",
        "a Gaussian copula",
        {"x": Quantity(law, {"element": numbered(size)})},
        whiten=lambda draws: normal_scores(law, draws["x"]) @ whitening,
    )

    def draw(rng: Generator) -> dict[str, Array]:
        position = np.clip((normals(rng, size, kind) @ root.T + 7) * 1000, 0, 13_999)
        below = position.astype(int)
        return {"x": values[below] + (position - below) * np.diff(values)[below]}

    return Case(reference, draw)


def _spoiled(spoil: Callable[[Array, Generator], Array]) -> Case:
    """Ten Gaussian dimensions, with one column changed."""
    case = correct("Gaussian", 10)

    def draw(rng: Generator) -> dict[str, Array]:
        x = case.draw(rng)["x"]
        x[..., 0] = spoil(x[..., 0], rng)
        return {"x": x}

    return Case(case.reference, draw)


def _cut(x: Array, rng: Generator) -> Array:
    kept = 1 - 2 * special.ndtr(-2.5)
    return special.ndtri(0.5 + kept * (special.ndtr(x) - 0.5))


def _narrowest_off(factor: float) -> Case:
    """The degree-9 posterior, with the spread of its narrowest direction alone wrong."""
    problem = bz.fit("curve-fitting", method="exact").problem
    features = np.vander(problem.data.x[:, 0], 10, increasing=True)
    precision = problem.settings["alpha"] * np.eye(10) + problem.settings["beta"] * features.T @ features
    mean = np.linalg.solve(precision, problem.settings["beta"] * features.T @ problem.data.target)
    precisions, axes = np.linalg.eigh(precision)
    root = axes * np.append(np.ones(9), factor) / np.sqrt(precisions)
    return Case(problem.reference, lambda rng: {"w": mean + normals(rng, 10, "independent") @ root.T})


def faults() -> dict[str, Case]:
    return {
        "one mean off by 0.1 sd": _spoiled(lambda x, rng: x + 0.1),
        "one sd 8% too wide": _spoiled(lambda x, rng: 1.08 * x),
        "one sd 8% too narrow": _spoiled(lambda x, rng: 0.92 * x),
        "one column shuffled, breaking a correlation of 0.3": _spoiled(lambda x, rng: rng.permuted(x, axis=1)),
        "one column's tails cut at 2.5 sd": _spoiled(_cut),
        "narrowest direction of the degree-9 posterior 10% too wide": _narrowest_off(1.1),
        "narrowest direction of the degree-9 posterior 10% too narrow": _narrowest_off(0.9),
    }
