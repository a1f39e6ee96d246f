"""The mode of a log density and the curvature there, from gradients alone and in any units.

Each step measures the Hessian in the coordinates that the last one whitened, so neither scale nor
correlation spoils its finite differences.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import Basis, LogDensity, threads_for, whitened
from bayeszoo.inference.optimize.sparse_basis import thinned

STEP = 3e-3  # of the finite differences, in sd
CLOSE = 1e-7  # to the mode, in sd
CLOSE_AS_ROUNDING_ALLOWS = 1e-3
DEAR_HESSIAN = 200  # coordinates


@dataclass(frozen=True)
class Mode:
    x: Array
    value: float
    basis: Array  # basis @ basis.T is the inverse of minus the Hessian
    converged: bool
    history: list[float]

    @cached_property
    def log_mass(self) -> float:
        """Under the Gaussian that matches it (4.135)."""
        return float(self.value + len(self.x) * np.log(2 * np.pi) / 2 + np.linalg.slogdet(self.basis)[1])

    @cached_property
    def compact_basis(self) -> Basis:
        """The basis, or just its diagonal if it has nothing else, or a sparse one that whitens nearly as well."""
        return self.basis.diagonal().copy() if _is_diagonal(self.basis) else thinned(self.basis)


@np.errstate(all="ignore")
def find_mode(log_density: LogDensity, x: Array, max_steps: int = 100, basis: Array | None = None) -> Mode:
    """By Newton's method, from `x`. A `basis` that roughly whitens the density there spares finding its scales."""
    basis = np.diag(scales_at(log_density, x)) if basis is None else basis
    history, last_distance, stalled = [], np.inf, 0
    for step in range(1, max_steps + 1):
        value, gradient = log_density(x)
        history.append(value)
        curvatures, axes = _principal_axes(log_density, x, basis)
        if not np.isfinite(value + gradient.sum() + curvatures.sum()):
            break
        basis = axes / np.sqrt(np.maximum(np.abs(curvatures), max(1e-9 * np.abs(curvatures).max(), 1e-6)))
        newton = gradient @ basis
        distance, settled = float(np.linalg.norm(newton)), np.all(np.abs(curvatures - 1) < 0.1)
        at_rest = distance < CLOSE or last_distance / 2 < distance < CLOSE_AS_ROUNDING_ALLOWS
        # One step to arrive, one to measure the curvature there, and one to confirm both.
        if step >= 3 and settled and at_rest:
            # A density that only levels off, towards a boundary at infinity, passes every test but this.
            around = [log_density(x + move)[0] for move in np.vstack([basis.T, -basis.T]) * 0.3]
            return Mode(x + basis @ newton, value, basis, not np.any(np.array(around) > value), history)
        last_distance = distance
        if distance > CLOSE_AS_ROUNDING_ALLOWS or curvatures.min() < 0:
            newton[curvatures.argmin()] += 0.1 * (curvatures.min() < 0)  # off a saddle
            newton = _improving_step(whitened(log_density, x, basis), value, newton)
        stalled = 0 if newton.any() else stalled + 1
        if stalled > 3:
            break
        x = x + basis @ newton
    return Mode(x, log_density(x)[0], basis, False, history)


def is_near(log_density: LogDensity, found: Mode) -> bool:
    """Whether a search ended within an sd of a mode. Rounding can stop one there, short of converging."""
    with np.errstate(all="ignore"):
        return found.converged or bool(np.linalg.norm(log_density(found.x)[1] @ found.basis) < 1)


def scales_at(log_density: LogDensity, x: Array) -> Array:
    """For each coordinate, roughly the distance over which the log density's curvature comes to one."""
    scales, units = np.maximum(1e-6 * np.abs(x), 1e-2), np.eye(len(x))
    for index, unit in enumerate(units):
        for _ in range(60):
            step = scales[index] * unit
            curvature = abs(log_density(x + step)[1][index] - log_density(x - step)[1][index]) * scales[index] / 2
            if 0.1 < curvature < 10:
                break
            most = 10 if curvature else 1e3
            scales[index] *= np.clip(curvature**-0.5, 0.03, most) if np.isfinite(curvature) else 0.03
    return scales


def _principal_axes(log_density: LogDensity, x: Array, basis: Array) -> tuple[Array, Array]:
    """The eigenvalues of minus the Hessian in the coordinates of `basis`, and its eigenvectors as moves in x."""
    for step in (STEP, STEP * 1e-3):  # the shorter one, if the longer leaves the support
        changes = np.array([log_density(x - move)[1] - log_density(x + move)[1] for move in step * basis.T.copy()])
        if not np.isfinite(changes).all():
            continue
        if _is_diagonal(changes) and _is_diagonal(basis):  # independent coordinates stay apart, which is far cheaper
            return changes.diagonal() * basis.diagonal() / (2 * step), basis
        with threads_for(len(x)):
            if np.isfinite(hessian := changes @ basis).all():
                curvatures, axes = np.linalg.eigh((hessian + hessian.T) / (4 * step))
                return curvatures, basis @ axes
    return np.full(len(x), np.nan), basis


def _is_diagonal(matrix: Array) -> bool:
    return np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal())


def _improving_step(log_density: LogDensity, value: float, newton: Array) -> Array:
    """Newton's step if it gains what it promises; otherwise L-BFGS, from as much of it as gains anything.

    Where a Hessian costs many more gradients than L-BFGS does, that always follows.
    """
    if len(newton) < DEAR_HESSIAN and log_density(newton)[0] - value > 0.45 * newton @ newton:
        return newton
    for _ in range(60):
        if value < log_density(newton)[0] < np.inf:
            return maximise(log_density, newton, 50)[0]
        newton = newton / 2
    return np.zeros_like(newton)


def maximise(
    log_density: LogDensity, start: Array, max_steps: int, tolerance: float = 1e-6
) -> tuple[Array, list[float]]:
    """L-BFGS, until no gradient exceeds `tolerance`. Returns the end point and the value after each step."""
    from scipy.optimize import OptimizeResult, minimize

    history = [log_density(start)[0]]

    def loss(z: Array) -> tuple[float, Array]:
        value, gradient = log_density(z)
        if np.isfinite(value + gradient.sum()):
            return -value, -gradient
        return abs(history[0]) + 1e3, np.zeros_like(z)  # the line search backs away from a finite wall only

    def record(intermediate_result: OptimizeResult) -> None:
        history.append(-float(intermediate_result.fun))

    options = {"maxiter": max_steps, "gtol": tolerance, "ftol": 0.0, "maxcor": 20}
    return minimize(loss, start, jac=True, method="L-BFGS-B", callback=record, options=options).x, history
