"""Markov moves for a whole population at once, each of which leaves its target unchanged."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.sampling.student import Student, evaluate

if TYPE_CHECKING:
    from bayeszoo.inference.density.compiled import LogDensity

LEAPS = 4


class Cloud(NamedTuple):
    points: Array
    values: Array
    gradients: Array


def cloud_at(log_density: LogDensity, points: Array) -> Cloud:
    return Cloud(points, *evaluate(log_density, points))


def jump(log_density: LogDensity, cloud: Cloud, proposal: Student, rng: Generator) -> tuple[Cloud, float]:
    """Metropolis-Hastings (11.44), to independent draws. Returns the share that was accepted too."""
    new = cloud_at(log_density, proposal.draw(rng, len(cloud.points)))
    return _accept(cloud, new, proposal.logpdf(cloud.points) - proposal.logpdf(new.points), rng)


def glide(log_density: LogDensity, cloud: Cloud, basis: Array, rng: Generator) -> tuple[Cloud, float]:
    """Hybrid Monte Carlo (11.64-67), with steps of about one along the columns of `basis`.

    Each point takes a step size of its own, so that some suit the neck of a funnel and some its mouth.
    """
    step = np.exp(rng.normal(0, 0.6, (len(cloud.points), 1)))
    first = momentum = rng.standard_normal(cloud.points.shape)
    new, lost = cloud, np.zeros(len(cloud.points), dtype=bool)
    for _ in range(LEAPS):
        momentum = momentum + step / 2 * (new.gradients @ basis)
        new = cloud_at(log_density, new.points + step * (momentum @ basis.T))
        momentum = momentum + step / 2 * (new.gradients @ basis)
        lost |= new.values == -np.inf
    return _accept(cloud, new, np.where(lost, -np.inf, np.sum(first**2 - momentum**2, axis=1) / 2), rng)


def _accept(old: Cloud, new: Cloud, correction: Array, rng: Generator) -> tuple[Cloud, float]:
    taken = new.values - old.values + correction > -rng.standard_exponential(len(correction))
    mixed = (np.where(taken, after.T, before.T).T for before, after in zip(old, new, strict=True))
    return Cloud(*mixed), float(taken.mean())
