"""Where the mass is: the modes of a log density, from scattered starts, and any way out to infinity that stays high."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.integration.modes import LogJoint, along, distinct, evaluate, find_modes
from bayeszoo.data.dataset import Array
from bayeszoo.inference.automatic.joint import DeclinedError, Joint
from bayeszoo.inference.density import LogDensity, whitened
from bayeszoo.inference.optimize.mode import find_mode, maximise

STARTS = 24
BY_VALUES = 12  # dimensions up to which a Hessian from values alone is cheap. It copes with kinks.
NEGLIGIBLE = 12  # nats of mass below the heaviest mode
MOST_MODES = 16
NEAR, FAR = np.geomspace(6, 18, 6), 2.0 ** np.arange(25, 41, 5)  # distances at which the tails are tried


def scattered(joint: Joint, rng: Generator) -> Array:
    """Points of x with some density: near PyMC's initial point, far from it, and from the prior if it has draws."""
    density = joint.density
    sizes = np.resize([0.1, 1, 1, 2, 3, 6], (STARTS, 1))
    points = [density.start + sizes * rng.uniform(-1, 1, (STARTS, density.size))]
    with suppress(NotImplementedError, ValueError):  # a flat prior has none
        draw = density.graphs.prior(int(rng.integers(2**32)))
        draws = zip(*(draw() for _ in range(STARTS)), strict=True)
        points.append(density.unconstrain(dict(zip(density.names, map(np.array, draws), strict=True))))
    starts = np.vstack([np.stack(points, axis=1).reshape(-1, density.size), density.start])
    usable = [x for x in starts if np.isfinite(np.append(*joint(x))).all()]
    if not usable:
        raise DeclinedError("the density or its gradient is not finite at PyMC's initial point, or anywhere near it")
    return np.array(usable[:STARTS])


def modes_from(
    log_joint: LogJoint, exact: LogDensity | None, starts: Array, known: Sequence[Gaussian] = ()
) -> list[Gaussian]:
    """Those `known`, then each new one with any mass. `exact` gives the gradient too, where there is one."""
    modes, ends = list(known), Counter[float]()
    values = evaluate(log_joint, starts)
    for start in starts[np.argsort(-values, kind="stable")][: np.isfinite(values).sum()]:
        if modes:  # most starts lead to a known mode, which a cheap search shows
            center, basis = modes[0].mean, modes[0].factor
            local = whitened(exact, center, basis) if exact else partial(_differenced, log_joint, center, basis)
            z = maximise(local, modes[0].root @ (start - center), 100, 0.03)[0]
            start, (value, gradient) = center + basis @ z, local(z)
            ends[round(value, 1)] += bool(np.abs(gradient).max() <= 0.03)
            if any(np.linalg.norm(mode.root @ (start - mode.mean)) < 1 for mode in modes):
                continue
            if value < _peaks(log_joint, modes).max() - 3 * NEGLIGIBLE - len(start):
                continue
        modes = distinct([*modes, _polished(log_joint, exact, start)])
    if not modes:
        raise DeclinedError("the search for a mode found no point with any density")
    masses = _peaks(log_joint, modes) - [mode.half_log_det for mode in modes]
    modes = [mode for mode, mass in zip(modes, masses, strict=True) if mass > masses.max() - NEGLIGIBLE]
    # The share of starts that end where no other does is the chance that one more would find a new mode (Good, 1953).
    if len(modes) > MOST_MODES or list(ends.values()).count(1) > max(STARTS, len(starts)) / 3:
        raise DeclinedError("its starts led to so many different modes that there are surely more")
    return modes


def _peaks(log_joint: LogJoint, modes: Sequence[Gaussian]) -> Array:
    return evaluate(log_joint, np.array([mode.mean for mode in modes]))


def _differenced(log_joint: LogJoint, center: Array, basis: Array, z: Array) -> tuple[float, Array]:
    step = 1e-4 * (1 + np.linalg.norm(z) / 100)
    values = evaluate(log_joint, center + np.vstack([z, z + step * np.eye(len(z))]) @ basis.T)
    return values[0], (values[1:] - values[0]) / step


def _polished(log_joint: LogJoint, exact: LogDensity | None, start: Array) -> Gaussian:
    if exact is None:
        return find_modes(log_joint, start)[0]
    mode = find_mode(exact, start)
    if mode.converged or len(start) > BY_VALUES:
        return along(mode.x, mode.basis)
    return find_modes(log_joint, mode.x)[0]


def endless_direction(log_joint: LogJoint, mode: Gaussian, bounded: Array) -> tuple[int, int] | None:
    """An element and a sign, along which the density falls too slowly for its integral to be finite.

    An element that stands for a `bounded` variable, or any other logarithm, cannot be followed past a few dozen.
    """

    def heights(origin: Array, steps: Array) -> Array:
        """The last three that are finite, or nothing."""
        values = evaluate(log_joint, origin + steps)
        return values[np.isfinite(values)][-3:] if np.isfinite(values).sum() >= 3 else np.empty(0)

    wandered = np.sqrt(mode.covariance.diagonal()) > 2  # as a search does along a level stretch
    for (place, unit), sign in product(enumerate(np.eye(len(bounded))), (-1, 1)):
        at = mode.mean[place]
        origin = mode.mean - unit * wandered[place] * (at - np.clip(at, -3, 3))
        values, ratio = heights(origin, sign * np.outer(NEAR, unit)), NEAR[1] / NEAR[0]
        if not bounded[place]:
            if (
                len(values)
                and np.ptp(values) < 0.01
                and evaluate(log_joint, origin[None] + sign * 1e3 * unit) == -np.inf
            ):
                return place, sign
            values, ratio = heights(mode.mean, sign * np.outer(FAR * (1 + abs(at)), unit)), FAR[1] / FAR[0]
        if len(values) and (np.diff(values) >= -np.log(ratio)).all():
            return place, sign
    return None
