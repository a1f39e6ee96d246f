"""From the prior to the posterior through p(θ) p(D|θ)^β, for a rising β (PRML 11.6).

A pilot population chooses each β and tunes the moves. The runs that count follow its plan unchanged: they
are then independent, and each one's evidence is unbiased, which it is not if a population tunes itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.data.dataset import Array
from bayeszoo.inference.sampling.moves import LEAPS, Cloud, cloud_at, glide, jump
from bayeszoo.inference.sampling.student import Student, by_gradients, scatter_root
from bayeszoo.inference.sampling.weights import log_mean, possible, power_for, resample

if TYPE_CHECKING:
    from bayeszoo.inference.density.compiled import Density, LogDensity

FORGOTTEN = 0.3  # the correlation with where the points began, at which a stage's moves stop
GOOD_JUMPS = 0.75  # accepted so often, they make gliding needless
USELESS_JUMPS = 0.05
GLIDE_ACCEPTANCE = 0.7
SHORTCUTS = 8


@dataclass(frozen=True)
class Move:
    kernel: Student | Array  # a proposal to jump to, or the steps to glide by

    @property
    def cost(self) -> int:
        return 1 if isinstance(self.kernel, Student) else LEAPS

    def __call__(self, log_density: LogDensity, cloud: Cloud, rng: Generator) -> tuple[Cloud, float]:
        if isinstance(self.kernel, Student):
            return jump(log_density, cloud, self.kernel, rng)
        return glide(log_density, cloud, self.kernel, rng)


@dataclass(frozen=True)
class Stage:
    beta: float
    moves: list[Move]

    def moved(self, density: Density, points: Array, rng: Generator) -> Array:
        log_density = density.weighted(likelihood=self.beta)
        cloud = cloud_at(log_density, points)
        for move in self.moves:
            cloud, _ = move(log_density, cloud, rng)
        return cloud.points


def prior_sampler(density: Density, rng: Generator) -> Callable[[int], Array]:
    """Draws of the PyMC model's own prior, unconstrained."""
    import pymc as pm

    from bayeszoo.inference.density.compiled import INTERPRETED

    once = pm.compile([], density.model.free_RVs, random_seed=int(rng.integers(2**32)), mode=INTERPRETED)

    def draw(count: int) -> Array:
        try:
            columns = zip(*(once() for _ in range(count)), strict=True)
        except NotImplementedError:
            raise NoAnswerError("Tempering starts from the prior, and this one gives no draws.") from None
        return density.unconstrain(dict(zip(density.names, map(np.array, columns), strict=True)))

    return draw


def log_likelihoods(density: Density, points: Array) -> Array:
    values, usable = np.full(len(points), -np.inf), np.isfinite(points).all(axis=1)
    if usable.any():
        terms = density.terms(points[usable])
        values[usable] = np.where(np.isfinite(terms).all(axis=1), terms[:, 1], -np.inf)
    return values


def pilot(
    density: Density, points: Array, peak: Student, kept: float, effort: int, rng: Generator
) -> Iterator[tuple[Stage, Array]]:
    """Each stage, and the points after it. A stage's weights are worth the share `kept` of the points."""
    beta, step = 0.0, density.size**-0.25
    while beta < 1:
        fits = log_likelihoods(density, points)
        rise = power_for(fits, kept * np.isfinite(fits).sum(), most=1 - beta)
        beta = 1.0 if rise == 1 - beta else beta + rise
        log_density = density.weighted(likelihood=beta)
        cloud = cloud_at(log_density, points[resample(rise * fits, len(points), rng)])
        shortcuts, cloud = _shortcuts(log_density, cloud, replace(peak, basis=peak.basis / beta**0.5), rng)
        moves, points, step = _tuned_moves(log_density, cloud, step, effort, rng)
        yield Stage(beta, shortcuts + moves), points


def _shortcuts(log_density: LogDensity, cloud: Cloud, peak: Student, rng: Generator) -> tuple[list[Move], Cloud]:
    """Jumps to the posterior's peak, widened. A narrow peak can take over before local moves have found it."""
    move = Move(peak)
    cloud, accepted = move(log_density, cloud, rng)
    if not 0 < accepted < 0.3:  # of no use, or the other moves will do as well
        return [move], cloud
    for _ in range(SHORTCUTS - 1):
        cloud, _ = move(log_density, cloud, rng)
    return [move] * SHORTCUTS, cloud


def _tuned_moves(
    log_density: LogDensity, cloud: Cloud, step: float, effort: int, rng: Generator
) -> tuple[list[Move], Array, float]:
    """Moves until the points forget where they began, or `effort` gradients each are spent."""
    begun, moves, jumped = cloud.values, list[Move](), 1.0
    while sum(move.cost for move in moves) < effort:
        if jumped > USELESS_JUMPS:
            moves.append(Move(by_gradients(cloud.points, cloud.gradients, 4 + 2 * cloud.points.shape[1])))
            cloud, jumped = moves[-1](log_density, cloud, rng)
        if jumped < GOOD_JUMPS:
            moves.append(Move(step * _local_scales(cloud.gradients)))
            cloud, glided = moves[-1](log_density, cloud, rng)
            step *= np.exp(1.5 * (glided - GLIDE_ACCEPTANCE))
        if _rank_correlation(begun, cloud.values) < FORGOTTEN and (len(moves) > 1 or jumped > 0.85):
            break
    return moves, cloud.points, step


def _local_scales(gradients: Array) -> Array:
    """The gradients' covariance is the mean curvature, which the distance between modes does not widen."""
    sizes = np.linalg.norm(gradients / np.maximum(np.median(np.abs(gradients), axis=0), 1e-300), axis=1)
    trimmed = gradients / np.maximum(sizes / np.quantile(sizes, 0.9), 1)[:, None]
    return np.linalg.inv(scatter_root(trimmed, np.full(len(trimmed), 1 / len(trimmed))).T)


def _rank_correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first.argsort().argsort(), second.argsort().argsort())[0, 1])


def run(density: Density, points: Array, stages: Sequence[Stage], rng: Generator) -> tuple[Array, Array, Array]:
    """Up to the last stage's weights: the points, their log weights, and ln Z after each stage (11.75).

    The mean of the weights is the run's estimate of the evidence, so runs can be pooled as they are.
    """
    totals, before = [0.0], 0.0
    for stage in stages:
        log_weights = possible(totals[-1] + (stage.beta - before) * log_likelihoods(density, points))
        totals.append(log_mean(log_weights))
        if stage.beta < 1:
            points = stage.moved(density, points[resample(log_weights, len(points), rng)], rng)
            before = stage.beta
    return points, log_weights, np.array(totals)
