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
from bayeszoo.analytic.integration.peaks import along
from bayeszoo.analytic.processes.kernels import Slopes
from bayeszoo.analytic.processes.noisy import SingularError
from bayeszoo.data.dataset import Array

LONGEST_STEP = 1.5
MAX_STEPS = 400


class Evidence(Protocol):
    @property
    def log_evidence(self) -> float: ...

    def gradient(self) -> Slopes:
        """For the logarithm of each scale. One that serves several inputs may come as a part from each."""


@dataclass(frozen=True)
class Foothold:
    point: Array
    height: float
    slope: Array
    bend: Array  # the estimate of minus the Hessian


@dataclass(frozen=True)
class Surface:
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

    def height(self, point: Array) -> float:
        return height_of(self.evidence(self.scales(point)))

    def stand(self, point: Array, bend: Array | None = None) -> Foothold | None:
        here = self.evidence(self.scales(point))
        if not np.isfinite(height := height_of(here)):
            return None
        return Foothold(point, height, self.slope(here), np.eye(len(point)) if bend is None else bend)

    def step(self, old: Foothold, tolerance: float = 1e-12) -> Foothold:
        """The same foothold, if no step promises to gain `tolerance`."""
        move, free = np.zeros(len(old.point)), ~self.held(old)
        move[free] = np.linalg.lstsq(old.bend[np.ix_(free, free)], old.slope[free], rcond=1e-14)[0]
        move /= max(np.abs(move).max() / LONGEST_STEP, 1)
        for _ in range(25):
            if not (promise := move @ old.slope) > tolerance:
                break
            point = np.clip(old.point + move, *self.bounds)
            here = self.evidence(self.scales(point))
            if (gain := height_of(here) - old.height) > 1e-4 * promise:
                slope = self.slope(here)
                bend = _updated(old.bend, point - old.point, old.slope - slope)
                return Foothold(point, here.log_evidence, slope, bend)
            move *= np.clip(promise / (2 * (promise - gain)), 0.1, 0.5)  # to the top of the parabola
        return old

    def ascend(self, start: Foothold, tolerance: float) -> Foothold:
        for _ in range(MAX_STEPS):
            if (following := self.step(start, tolerance)) is start:
                break
            start = following
        return start

    def held(self, foothold: Foothold) -> Array:
        """Which coordinates press on a bound."""
        low, high = self.bounds
        return np.where(foothold.slope > 0, foothold.point > high - 1e-6, foothold.point < low + 1e-6)

    def measured(self, foothold: Foothold, step: float = 1e-3) -> Foothold:
        """With the bend from differences of the slope, where the surface has them."""
        moves = step * np.eye(len(foothold.point))
        ahead = [self.stand(foothold.point + move) for move in moves]
        if len(slopes := [near.slope for near in ahead if near]) < len(moves):
            return foothold
        change = (foothold.slope - np.array(slopes)) / step
        return replace(foothold, bend=(change + change.T) / 2)

    def gaussian(self, peak: Foothold) -> Gaussian:
        """Laplace's approximation, with a limit to its width."""
        bends, axes = np.linalg.eigh(self.measured(peak).bend)
        return along(peak.point, axes / np.sqrt(np.maximum(np.abs(bends), 0.1)))

    def slope(self, here: Evidence) -> Array:
        slopes = here.gradient()
        return np.hstack([slopes[key] if value.ndim else np.sum(slopes[key]) for key, value in self.typical.items()])


def height_of(here: Evidence) -> float:
    try:
        return here.log_evidence
    except SingularError:
        return -np.inf


def _updated(bend: Array, move: Array, fall: Array) -> Array:
    """With Powell's damping, which keeps it positive definite where the surface curves upwards."""
    expected = bend @ move
    if (surplus := move @ expected - move @ fall) > 0.8 * (move @ expected):
        fall = expected + 0.8 * (move @ expected) / surplus * (fall - expected)
    return bend + np.outer(fall, fall) / (move @ fall) - np.outer(expected, expected) / (move @ expected)
