"""BFGS within bounds, a step at a time, on a function of positive scales (PRML 6.4.3).

It moves in the logarithm of each scale's ratio to a typical value, so it follows a change of units. A trial
point costs one factorisation, and only an accepted one pays for the gradient.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.integration.modes import along
from bayeszoo.analytic.processes.kernels import Gradient
from bayeszoo.analytic.processes.noisy import SingularError
from bayeszoo.data.dataset import Array

LONGEST_STEP = 1.5
MAX_STEPS = 400


class Evidence(Protocol):
    @property
    def log_evidence(self) -> float: ...

    def gradient(self) -> Gradient:
        """For the logarithm of each scale. One that serves several inputs may come as a part from each."""


@dataclass(frozen=True)
class Iterate:
    point: Array
    value: float
    gradient: Array
    neg_hessian: Array  # as BFGS estimates it


@dataclass(frozen=True)
class Objective:
    typical: Mapping[str, Array]
    evidence: Callable[[Mapping[str, Array]], Evidence]
    reach: Callable[[str], tuple[float, float]]  # the least and greatest ratio, by the scale's name
    leeway: Mapping[str, Array] = field(default_factory=dict)  # where a typical value is in doubt: by how much, in logs

    @cached_property
    def names(self) -> Array:
        return np.repeat(list(self.typical), [value.size for value in self.typical.values()])

    @cached_property
    def bounds(self) -> Array:
        return np.log([self.reach(name) for name in self.names]).T + np.outer([-1, 1], self.doubt)

    @cached_property
    def doubt(self) -> Array:
        """The `leeway` of each coordinate."""
        return np.hstack([np.zeros(value.shape) + self.leeway.get(key, 0) for key, value in self.typical.items()])

    def scales(self, points: Array) -> dict[str, Array]:
        """At one point, or at each of several."""
        return {
            name: value * np.exp(points[..., self.names == name]).reshape(points.shape[:-1] + value.shape)
            for name, value in self.typical.items()
        }

    def value(self, point: Array) -> float:
        return log_evidence_of(self.evidence(self.scales(point)))

    def at(self, point: Array, neg_hessian: Array | None = None) -> Iterate | None:
        here = self.evidence(self.scales(point))
        if not np.isfinite(value := log_evidence_of(here)):
            return None
        return Iterate(point, value, self.gradient(here), np.eye(len(point)) if neg_hessian is None else neg_hessian)

    def step(self, old: Iterate, tolerance: float = 1e-12) -> Iterate:
        """The same iterate, if no step promises to gain `tolerance`."""
        move, free = np.zeros(len(old.point)), ~self.at_bounds(old)
        move[free] = np.linalg.lstsq(old.neg_hessian[np.ix_(free, free)], old.gradient[free], rcond=1e-14)[0]
        move /= max(np.abs(move).max() / LONGEST_STEP, 1)
        for _ in range(25):
            if not (promise := move @ old.gradient) > tolerance:
                break
            point = np.clip(old.point + move, *self.bounds)
            here = self.evidence(self.scales(point))
            if (gain := log_evidence_of(here) - old.value) > 1e-4 * promise:
                grad = self.gradient(here)
                neg_hessian = _updated(old.neg_hessian, point - old.point, old.gradient - grad)
                return Iterate(point, here.log_evidence, grad, neg_hessian)
            move *= np.clip(promise / (2 * (promise - gain)), 0.1, 0.5)  # to the top of the parabola
        return old

    def maximise(self, start: Iterate, tolerance: float) -> Iterate:
        for _ in range(MAX_STEPS):
            if (following := self.step(start, tolerance)) is start:
                break
            start = following
        return start

    def at_bounds(self, iterate: Iterate) -> Array:
        """Which coordinates press on a bound."""
        low, high = self.bounds
        return np.where(iterate.gradient > 0, iterate.point > high - 1e-6, iterate.point < low + 1e-6)

    def with_hessian(self, iterate: Iterate, step: float = 1e-3) -> Iterate:
        """With the Hessian from differences of the gradient, where the objective has them."""
        moves = step * np.eye(len(iterate.point))
        ahead = [self.at(iterate.point + move) for move in moves]
        if len(grads := [near.gradient for near in ahead if near]) < len(moves):
            return iterate
        change = (iterate.gradient - np.array(grads)) / step
        return replace(iterate, neg_hessian=(change + change.T) / 2)

    def gaussian(self, mode: Iterate) -> Gaussian:
        """Laplace's approximation, with a limit to its width."""
        curvatures, axes = np.linalg.eigh(self.with_hessian(mode).neg_hessian)
        return along(mode.point, axes / np.sqrt(np.maximum(np.abs(curvatures), 0.1)))

    def gradient(self, here: Evidence) -> Array:
        grads = here.gradient()
        return np.hstack([grads[key] if value.ndim else np.sum(grads[key]) for key, value in self.typical.items()])


def log_evidence_of(here: Evidence) -> float:
    try:
        return here.log_evidence
    except SingularError:
        return -np.inf


def _updated(neg_hessian: Array, move: Array, fall: Array) -> Array:
    """With Powell's damping, which keeps it positive definite where the objective curves upwards."""
    expected = neg_hessian @ move
    if (surplus := move @ expected - move @ fall) > 0.8 * (move @ expected):
        fall = expected + 0.8 * (move @ expected) / surplus * (fall - expected)
    return neg_hessian + np.outer(fall, fall) / (move @ fall) - np.outer(expected, expected) / (move @ expected)
