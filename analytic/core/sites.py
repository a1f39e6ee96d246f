"""Expectation propagation (PRML 10.7) where each row's factor depends on one number, its activation a."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.data.dataset import Array

# From each cavity's mean and variance: ln Z_n of (10.206), its derivative in the mean, and minus its second.
type Tilt = Callable[[Array, Array], tuple[Array, Array, Array]]

FASTEST, SLOWEST = 0.8, 1e-4  # the share of each update that is taken


class Sites(NamedTuple):
    """The stand-ins exp(shift a - precision a²/2), one a row."""

    precision: Array
    shift: Array


class Marginals(NamedTuple):
    """Of each activation under the prior times the sites; and the log of that product's integral."""

    mean: Array
    variance: Array
    log_mass: float


@dataclass(frozen=True)
class State:
    sites: Sites
    marginals: Marginals
    rate: float = FASTEST
    mismatch: Array | float = 0.0  # of the moments before the last step, in sd and as a share of the variance
    log_evidence: float = np.nan


def propagation(
    tilt: Tilt, marginals: Callable[[Sites], Marginals], first: Sites, answer: Callable[[Sites, Generator, int], Answer]
) -> Iteration[State]:
    """All the sites move at once, by part of their update, and by less whenever they start to oscillate."""

    def step(state: State) -> tuple[State, float]:
        matched, mismatch, log_evidence = _matched(tilt, state)
        overshot = np.sum(mismatch * state.mismatch) < -0.5 * np.sum(np.square(state.mismatch))
        rate = state.rate / 2 if overshot else min(1.1 * state.rate, FASTEST)
        while rate > SLOWEST:
            sites = Sites(*(old + rate * (new - old) for old, new in zip(state.sites, matched, strict=True)))
            found = marginals(sites)
            if np.all((found.variance >= 0) & (sites.precision * found.variance < 1)):
                return State(sites, found, rate, mismatch, log_evidence), log_evidence
            rate /= 2
        raise BreakdownError("Removing a site leaves a negative variance, so its moments cannot be matched.")

    def finish(state: State, rng: Generator, size: int) -> Answer:
        return replace(answer(state.sites, rng, size), figures={"log_evidence": state.log_evidence})

    return Iteration(
        start=lambda rng: State(first, marginals(first)),
        step=step,
        finish=finish,
        objective="log evidence",
        distance=lambda _, after: float(np.abs(after.mismatch).max()),
    )


def _matched(tilt: Tilt, state: State) -> tuple[Sites, Array, float]:
    (precision, shift), (mean, variance, log_mass) = state.sites, state.marginals
    kept = 1 - precision * variance
    m, v = (mean - shift * variance) / kept, variance / kept  # the cavities, (10.205)
    log_z, gradient, curvature = tilt(m, v)
    shrink = 1 - v * curvature  # the tilted variance over the cavity's
    matched = Sites(curvature / shrink, (gradient + m * curvature) / shrink)  # (10.207)
    wider = (precision - matched.precision) * variance
    mismatch = np.append(wider, (gradient - shift + precision * mean) * np.sqrt(v / kept))
    # Each site is scaled to have the integral Z_n against its cavity, which gives the evidence (10.208).
    overlap = (np.log(kept) + kept * (shift**2 * v + 2 * shift * m - precision * m**2)) / 2
    return matched, mismatch, float(log_mass + np.sum(log_z - overlap))
