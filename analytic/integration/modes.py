"""The modes of a log joint and its curvature there, from its values alone."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.data.dataset import Array

# From points of shape (count, dimensions) to (count,). NaN counts as no density.
type LogJoint = Callable[[Array], Array]

BATCH = 2048
# Both in sd. The Hessian is taken over a wide step so that a kink has a finite width.
GRADIENT_STEP, HESSIAN_STEP = 1e-3, 0.5


def evaluate(log_joint: LogJoint, points: Array) -> Array:
    with np.errstate(all="ignore"):
        values = np.concatenate([log_joint(points[at : at + BATCH]) for at in range(0, len(points), BATCH)])
    return np.where(np.isfinite(values), values, -np.inf)


def find_modes(log_joint: LogJoint, starts: Array, scale: Array | float = 1.0) -> list[Gaussian]:
    """The distinct modes above `starts`, highest first. `scale` is a rough sd of each coordinate."""
    starts = np.atleast_2d(np.asarray(starts, dtype=float))
    axes = np.diag(np.broadcast_to(scale, starts.shape[1:])).astype(float)
    found = [_newton(log_joint, start, axes) for start in starts]
    log_joints = evaluate(log_joint, np.array([mode.mean for mode in found]))
    return distinct(found[index] for index in np.argsort(-log_joints, kind="stable"))


def distinct(modes: Iterable[Gaussian]) -> list[Gaussian]:
    """Without those that are the same as an earlier one, to within a fraction of its sd."""
    kept: list[Gaussian] = []
    for mode in modes:
        if all(np.linalg.norm(other.root @ (mode.mean - other.mean)) > 0.3 for other in kept):
            kept.append(mode)
    return kept


def along(mean: Array, axes: Array) -> Gaussian:
    """The law of mean + axes @ z for standard normal z."""
    return Gaussian(mean, linalg.solve_triangular(linalg.rq(axes, mode="r"), np.eye(len(mean))))


def _newton(log_joint: LogJoint, x: Array, axes: Array) -> Gaussian:
    """Each step also rescales `axes` to unit curvature, so the differences follow the mode's own width."""
    lengths = np.append(0.0, 2.0 ** np.arange(4, -14, -1))
    for _ in range(100):
        gradient, neg_hessian = _differences(log_joint, x, axes)
        if not (np.isfinite(gradient).all() and np.isfinite(neg_hessian).all()):
            axes = axes / 4
            continue
        curvatures, directions = np.linalg.eigh(neg_hessian)
        curvatures = np.maximum(np.abs(curvatures), 1e-2)
        step = directions @ (gradient @ directions / curvatures)
        candidates = x + lengths[:, None] * (axes @ step)
        best = np.argmax(evaluate(log_joint, candidates))
        x = candidates[best]
        # Half the correction: at a kink the whole of it would overshoot.
        axes = axes @ (directions * np.minimum(curvatures, 1e8) ** -0.25) @ directions.T
        if lengths[best] * np.linalg.norm(step) < 1e-6 and np.abs(np.log(curvatures)).max() < 0.1:
            break
    return along(x, axes)


def _differences(log_joint: LogJoint, x: Array, axes: Array) -> tuple[Array, Array]:
    """The gradient and the negative Hessian along `axes`."""
    size = len(x)
    first, second = np.triu_indices(size, 1)
    steps = np.vstack([GRADIENT_STEP * axes.T, HESSIAN_STEP * axes.T, HESSIAN_STEP * (axes.T[first] + axes.T[second])])
    values = evaluate(log_joint, np.vstack([x, x + steps, x - steps]))
    ahead, behind = values[1:].reshape(2, -1)
    with np.errstate(invalid="ignore"):
        curvatures = (2 * values[0] - ahead - behind)[size:] / HESSIAN_STEP**2
        neg_hessian = np.diag(curvatures[:size])
        neg_hessian[first, second] = neg_hessian[second, first] = (
            curvatures[size:] - curvatures[first] - curvatures[second]
        ) / 2
        return (ahead - behind)[:size] / (2 * GRADIENT_STEP), neg_hessian
