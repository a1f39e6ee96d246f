"""Markov moves for an entire population at once, each of which leaves its target unchanged."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import LogDensity
from bayeszoo.inference.sampling.student import Student, evaluate

LEAPFROG_STEPS = 4


class Particles(NamedTuple):
    points: Array
    values: Array
    gradients: Array


def particles_at(log_density: LogDensity, points: Array) -> Particles:
    return Particles(points, *evaluate(log_density, points))


def independence_step(
    log_density: LogDensity, particles: Particles, proposal: Student, rng: Generator
) -> tuple[Particles, float]:
    """Metropolis-Hastings (11.44), to independent draws. Returns the share that was accepted too."""
    new = particles_at(log_density, proposal.draw(rng, len(particles.points)))
    return _accept(particles, new, proposal.logpdf(particles.points) - proposal.logpdf(new.points), rng)


def hmc_step(log_density: LogDensity, particles: Particles, basis: Array, rng: Generator) -> tuple[Particles, float]:
    """Hybrid Monte Carlo (11.64-67), with steps of about one along the columns of `basis`.

    Each point takes a step size of its own, so that some suit the neck of a funnel and some its mouth.
    """
    step = np.exp(rng.normal(0, 0.6, (len(particles.points), 1)))
    first = momentum = rng.standard_normal(particles.points.shape)
    new, lost = particles, np.zeros(len(particles.points), dtype=bool)
    for _ in range(LEAPFROG_STEPS):
        momentum = momentum + step / 2 * (new.gradients @ basis)
        new = particles_at(log_density, new.points + step * (momentum @ basis.T))
        momentum = momentum + step / 2 * (new.gradients @ basis)
        lost |= new.values == -np.inf
    return _accept(particles, new, np.where(lost, -np.inf, np.sum(first**2 - momentum**2, axis=1) / 2), rng)


def _accept(old: Particles, new: Particles, correction: Array, rng: Generator) -> tuple[Particles, float]:
    taken = new.values - old.values + correction > -rng.standard_exponential(len(correction))
    chosen = (np.where(taken, after.T, before.T).T for before, after in zip(old, new, strict=True))
    return Particles(*chosen), float(taken.mean())
