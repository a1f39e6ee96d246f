"""What the PyMC model makes of settings that the companion chose by maximum evidence.

Given those settings the reference is the fit's own answer, so it can confirm nothing. PyMC's evidence is
Laplace's, which is exact where the posterior is Gaussian.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.inference.optimize.mode import Peak, whitened
from bayeszoo.inference.optimize.starts import peaks
from bayeszoo.inference.problem import Problem

if TYPE_CHECKING:
    from bayeszoo.inference.density.compiled import Density

NUDGE = 0.02  # in the logarithm of a setting


def evidence_opinion(problem: Problem, settings: Mapping[str, Any]) -> dict[str, float]:
    """PyMC's log evidence at `settings`, and the most that it gains by moving any one number of them."""
    tuned = problem.tuned(settings)
    density, peak = tuned.density, peaks(tuned)[0]
    here = _log_evidence(density, peak)
    gains = [
        _gain(*(_log_evidence(nudged, peak) - here for nudged in pair))
        for name in settings
        if name in density.model.named_vars
        for pair in _nudged(density, name)
    ]
    rounding = abs(_log_evidence(density, replace(peak, x=peak.x + peak.basis.mean(axis=1))) - here)
    return {"pymc_objective": here, "pymc_gain": float(np.max([0.0, *gains])), "pymc_rounding": rounding}


def _nudged(density: Density, name: str) -> Iterator[list[Density]]:
    values = density.model[name].get_value()
    for unit in np.eye(values.size):
        yield [density.with_data(name, values * np.exp(by * unit.reshape(values.shape))) for by in (-NUDGE, NUDGE)]


def _log_evidence(density: Density, near: Peak) -> float:
    """(4.135), after one Newton step from a peak close by."""
    log_density, size = whitened(density.weighted(), near.x, near.basis), len(near.x)
    value, slope = log_density(np.zeros(size))
    bend = np.array([slope - log_density(unit)[1] for unit in np.eye(size)])
    volume = np.linalg.slogdet(near.basis)[1] + (size * LOG_2PI - np.linalg.slogdet(bend)[1]) / 2
    return float(value + slope @ np.linalg.solve(bend, slope) / 2 + volume)


def _gain(below: float, above: float) -> float:
    """The rise to the top of the parabola through both and zero, or as far as a factor of e if that is nearer."""
    slope, bend = abs(above - below) / (2 * NUDGE), -(above + below) / NUDGE**2
    return slope**2 / (2 * bend) if bend > slope else slope - bend / 2
