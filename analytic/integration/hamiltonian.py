"""Annealed importance sampling (PRML 11.6) with Hamiltonian moves (11.5), for many dimensions with steep walls.

It works where the first guess is a standard normal. Points are independent, so the weights alone give the error.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.integration.importance import LEAST_ESS, enough, judged
from bayeszoo.analytic.integration.nodes import Nodes, missing
from bayeszoo.data.dataset import Array

# From points of shape (count, dimensions): the log of the joint over the standard normal, and its gradient.
type Excess = Callable[[Array], tuple[Array, Array]]

WANTED_ESS = 2500
BATCH = 256
FIRST_STAGES = 16
TURN, MOST_LEAPFROG_STEPS = 1.2, 32  # of one move: in radians, where π/2 would make a standard normal point afresh
ACCEPTANCE = 0.7


def anneal(excess: Excess, dimensions: int, rng: Generator, most: int) -> Nodes:
    """About `most` gradients are allowed."""
    steps = np.full(FIRST_STAGES, TURN / 2)
    while True:  # trial runs, which are thrown away so that tuning on them biases nothing
        if 2 * LEAST_ESS * _leapfrog_steps(steps).sum() > most:
            return missing(dimensions, f"Hamiltonian annealing needs {len(steps)} stages or more, which takes too long")
        log_weights = _run(excess, dimensions, rng, steps, tune=True)[1]
        if log_weights.var() < 1:
            break
        steps = np.repeat(steps, 2)
    runs = [_run(excess, dimensions, rng, steps)]
    while len(runs) < min(most // (BATCH * _leapfrog_steps(steps).sum()), 128):
        if enough(np.concatenate([run[1] for run in runs]), WANTED_ESS):
            break
        runs.append(_run(excess, dimensions, rng, steps))
    points, log_weights = (np.concatenate(part) for part in zip(*runs, strict=True))
    return judged(points, log_weights, f"importance sampling annealed in {len(steps)} Hamiltonian stages")


def _leapfrog_steps(steps: Array) -> Array:
    return np.minimum(np.ceil(TURN / steps), MOST_LEAPFROG_STEPS).astype(int)


def _run(excess: Excess, dimensions: int, rng: Generator, steps: Array, tune: bool = False) -> tuple[Array, Array]:
    """Points and log weights, by way of the densities normal exp(b excess). Tuning rewrites each stage's step."""
    z = rng.standard_normal((BATCH, dimensions))
    value, gradient = excess(z)
    powers, log_weights = np.linspace(0, 1, len(steps) + 1) ** 2, np.zeros(BATCH)
    for stage, power in enumerate(powers[1:]):
        log_weights += (power - powers[stage]) * value
        angle = steps[stage] * rng.uniform(0.5, 1.5, (BATCH, 1))
        cos, sin, kick = np.cos(angle), np.sin(angle), power * angle / 2
        moved, momentum, new_gradient = z, rng.standard_normal(z.shape), gradient
        before = np.sum(moved**2 + momentum**2, axis=1) / 2 - power * value
        for _ in range(_leapfrog_steps(steps[stage])):  # (11.64-66), with the normal's part solved as a rotation
            momentum = momentum + kick * new_gradient
            moved, momentum = cos * moved + sin * momentum, cos * momentum - sin * moved
            new_value, new_gradient = excess(moved)
            momentum += kick * new_gradient
        after = np.sum(moved**2 + momentum**2, axis=1) / 2 - power * new_value
        accepted = after < before + rng.exponential(size=BATCH)  # (11.67)
        z[accepted], value[accepted], gradient[accepted] = moved[accepted], new_value[accepted], new_gradient[accepted]
        if tune:
            steps[stage:] = min(steps[stage] * np.exp(accepted.mean() - ACCEPTANCE), TURN)
    return z, log_weights
