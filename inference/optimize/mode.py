"""The mode of a log density and the curvature there, from gradients alone and in any units.

Each step measures the Hessian in the coordinates that the last one whitened, so neither scale nor
correlation spoils its finite differences.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.data.dataset import Array

if TYPE_CHECKING:
    from bayeszoo.inference.density.compiled import LogDensity

STEP = 3e-3  # of the finite differences, in sd
CLOSE = 1e-7  # to the mode, in sd
CLOSE_AS_ROUNDING_ALLOWS = 1e-3


@dataclass(frozen=True)
class Peak:
    x: Array
    value: float
    basis: Array  # basis @ basis.T is the inverse of minus the Hessian
    converged: bool
    history: list[float]

    @property
    def log_mass(self) -> float:
        """Under the Gaussian that matches it (4.135)."""
        return float(self.value + len(self.x) * LOG_2PI / 2 + np.linalg.slogdet(self.basis)[1])


def whitened(log_density: LogDensity, center: Array, basis: Array) -> LogDensity:
    """As a function of z, where x = center + basis @ z."""

    def inner(z: Array) -> tuple[float, Array]:
        value, gradient = log_density(center + basis @ z)
        return value, gradient @ basis

    return inner


def climb(log_density: LogDensity, start: Array, max_steps: int = 100) -> Peak:
    with np.errstate(all="ignore"):
        return _climb(log_density, start, max_steps)


def _climb(log_density: LogDensity, x: Array, max_steps: int) -> Peak:
    basis, history, last_distance, stalled = np.diag(scales_at(log_density, x)), [], np.inf, 0
    for step in range(1, max_steps + 1):
        value, gradient = log_density(x)
        history.append(value)
        curvatures, axes = _curvature(whitened(log_density, x, basis), len(x))
        if not np.isfinite(value + gradient.sum() + curvatures.sum()):
            break
        basis = basis @ axes / np.sqrt(np.maximum(np.abs(curvatures), max(1e-9 * np.abs(curvatures).max(), 1e-6)))
        newton = gradient @ basis
        distance, settled = float(np.linalg.norm(newton)), np.all(np.abs(curvatures - 1) < 0.1)
        at_rest = distance < CLOSE or last_distance / 2 < distance < CLOSE_AS_ROUNDING_ALLOWS
        # One step to arrive, one to measure the curvature there, and one to confirm both.
        if step >= 3 and settled and at_rest:
            # A slope that only levels off, towards a boundary at infinity, passes every test but this.
            around = [log_density(x + move)[0] for move in np.vstack([basis.T, -basis.T]) * 0.3]
            return Peak(x + basis @ newton, value, basis, not np.any(np.array(around) > value), history)
        last_distance = distance
        if distance > CLOSE_AS_ROUNDING_ALLOWS or curvatures[0] < 0:
            newton[0] += 0.1 * (curvatures[0] < 0)  # off a saddle
            newton = _uphill(whitened(log_density, x, basis), value, newton)
        stalled = 0 if newton.any() else stalled + 1
        if stalled > 3:
            break
        x = x + basis @ newton
    return Peak(x, log_density(x)[0], basis, False, history)


def scales_at(log_density: LogDensity, x: Array) -> Array:
    """For each coordinate, roughly the distance over which the log density bends by one."""
    scales, units = np.maximum(1e-6 * np.abs(x), 1e-2), np.eye(len(x))
    for index, unit in enumerate(units):
        for _ in range(60):
            step = scales[index] * unit
            bend = abs(log_density(x + step)[1][index] - log_density(x - step)[1][index]) * scales[index] / 2
            if 0.1 < bend < 10:
                break
            scales[index] *= np.clip(bend**-0.5, 0.03, 10 if bend else 1e3) if np.isfinite(bend) else 0.03
    return scales


def _curvature(log_density: LogDensity, size: int) -> tuple[Array, Array]:
    """The eigenvalues, rising, and eigenvectors of minus the Hessian at the origin."""
    for step in (STEP, STEP * 1e-3):  # the shorter one, if the longer leaves the support
        hessian = np.array([log_density(-move)[1] - log_density(move)[1] for move in step * np.eye(size)])
        if np.isfinite(hessian).all():
            return np.linalg.eigh((hessian + hessian.T) / (4 * step))
    return np.full(size, np.nan), np.eye(size)


def _uphill(log_density: LogDensity, value: float, newton: Array) -> Array:
    """Newton's step if it gains what it promises; otherwise L-BFGS, from as much of it as gains anything."""
    if log_density(newton)[0] - value > 0.45 * newton @ newton:
        return newton
    for _ in range(60):
        if value < log_density(newton)[0] < np.inf:
            return ascend(log_density, newton, 50)[0]
        newton = newton / 2
    return np.zeros_like(newton)


def ascend(log_density: LogDensity, start: Array, max_steps: int, slope: float = 1e-6) -> tuple[Array, list[float]]:
    """L-BFGS, until no gradient exceeds `slope`. Returns the end point and the value after each step."""
    from scipy.optimize import OptimizeResult, minimize

    history = [log_density(start)[0]]

    def loss(z: Array) -> tuple[float, Array]:
        value, gradient = log_density(z)
        if np.isfinite(value + gradient.sum()):
            return -value, -gradient
        return abs(history[0]) + 1e3, np.zeros_like(z)  # the line search backs away from a finite wall only

    def record(intermediate_result: OptimizeResult) -> None:
        history.append(-float(intermediate_result.fun))

    options = {"maxiter": max_steps, "gtol": slope, "ftol": 0.0, "maxcor": 20}
    return minimize(loss, start, jac=True, method="L-BFGS-B", callback=record, options=options).x, history
