"""The mode of a PyMC model with Laplace-distributed variables, which may lie exactly on their kinks.

The log density is a smooth part less Σ rate |x - place|. Each proximal Newton step maximises the smooth
part's quadratic, with the kinks kept as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import LogDensity
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.optimize.mode import STEP, Mode, scales_at

DAMPING = 1e-10  # the least curvature, in scaled coordinates: it shortens steps and does not move the mode
AT_REST = 1e-9  # nats that a step may still promise


@dataclass(frozen=True)
class Kinks:
    places: Array
    rates: Array  # zero for a smooth coordinate

    def under(self, x: Array) -> Array:
        """Whether each coordinate is on its kink."""
        return (self.rates > 0) & (x == self.places)


def kinks_of(density: Density) -> Kinks | None:
    """Those of the untransformed Laplace variables whose own parameters are known."""
    import pymc as pm
    from pytensor.graph.traversal import ancestors

    from bayeszoo.inference.density.graphs import INTERPRETED

    model, known = density.model, {}
    for variable in model.free_RVs:
        if isinstance(variable.owner.op, pm.Laplace) and model.rvs_to_transforms[variable] is None:
            parameters = variable.owner.op.dist_params(variable.owner)
            if set(ancestors(parameters)).isdisjoint(model.free_RVs):
                known[variable.name] = [each.eval(mode=INTERPRETED) for each in parameters]
    if not known:
        return None
    shapes = {name: values.shape for name, values in density.constrain(density.start[None]).items()}

    def flat(which: int) -> Array:
        values = {name: known[name][which] if name in known else np.nan for name in density.names}
        return density.unconstrain({name: np.full(shapes[name], values[name]) for name in values})[0]

    return Kinks(np.nan_to_num(flat(0)), np.nan_to_num(1 / flat(1)))


def find_kinked_mode(log_density: LogDensity, x: Array, max_steps: int, kinks: Kinks) -> Mode:
    def smooth_gradient(x: Array) -> Array:
        return log_density(x)[1] + kinks.rates * np.sign(x - kinks.places)

    scales, history, converged = scales_at(log_density, x), [], False
    rates = kinks.rates * scales
    for step in range(1, max_steps + 1):
        history.append(log_density(x)[0])
        gradient, precision = smooth_gradient(x) * scales, _precision(smooth_gradient, x, scales)
        here = np.where(rates > 0, x - kinks.places, 0) / scales
        there = _proximal_maximum(precision, gradient + precision @ here, rates)
        promise = gradient @ (there - here) - rates @ (np.abs(there) - np.abs(here))
        target = np.where(rates > 0, kinks.places, x) + scales * there
        # As for a smooth mode: one step to arrive, one to measure the curvature there, and one to confirm.
        if promise < AT_REST + 1e-13 * abs(history[-1]):
            x, converged = target, step >= 3
            if converged:
                break
            continue
        for _ in range(40):
            if log_density(target)[0] > history[-1] - 1e-6:
                x = target
                break
            target = (x + target) / 2
    # A kink has no curvature, so there the precision of the Laplace distribution stands in.
    root = linalg.cholesky(precision + np.diag(kinks.under(x) * rates**2 / 2))
    return Mode(x, log_density(x)[0], scales[:, None] * linalg.inv(root), converged, history)


def _precision(gradient: Callable[[Array], Array], x: Array, scales: Array) -> Array:
    """Minus the Hessian in units of `scales`, made positive definite."""
    rows = np.array([gradient(x - move) - gradient(x + move) for move in STEP * np.diag(scales)]) * scales
    curvatures, axes = np.linalg.eigh((rows + rows.T) / (4 * STEP))
    return axes * np.maximum(np.abs(curvatures), DAMPING * max(curvatures[-1], 1)) @ axes.T


def _proximal_maximum(precision: Array, linear: Array, rates: Array) -> Array:
    """The z that maximises linearᵀz - zᵀ precision z / 2 - Σ rate |z|, by an active set.

    Coordinates leave their kinks one at a time, steepest first, and return if they would cross.
    """
    z, signs, active = np.zeros(len(linear)), np.zeros(len(linear)), rates == 0
    for _ in range(50 * len(linear)):
        goal = np.zeros(len(linear))
        goal[active] = np.linalg.solve(precision[np.ix_(active, active)], (linear - rates * signs)[active])
        if (crossing := np.flatnonzero(goal * signs < 0)).size:
            shares = z[crossing] / (z - goal)[crossing]
            first = crossing[np.argmin(shares)]
            z += shares.min() * (goal - z)
            z[first], signs[first], active[first] = 0, 0, False
            continue
        z, gradient = goal, linear - precision @ goal
        excess = np.where(active, 0, np.abs(gradient) - rates * (1 + 1e-9))
        if excess.max() <= 0:
            break
        first = np.argmax(excess)
        signs[first], active[first] = np.sign(gradient[first]), True
    return z
