"""The evidence procedure: hyperparameters by type-II maximum likelihood (PRML 3.5).

Given those settings the reference is the fit's own answer, so the PyMC model confirms them instead. Its evidence is
Laplace's, which is exact where the posterior is Gaussian.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from bayeszoo.analytic.core.algorithms import HasEvidence
from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.inference.density import whitened
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.engine import Engine, Request
from bayeszoo.inference.engines.companion.iterate import OPTIONS, iterate
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.optimize.mode import Mode
from bayeszoo.inference.optimize.starts import modes
from bayeszoo.inference.problem import Problem

NUDGE = 0.02  # in the logarithm of a setting


def fit(problem: Problem, request: Request) -> Estimate:
    estimate = iterate(problem, cast(HasEvidence, problem.companion).evidence(), request)
    # The evidence of a linearised model is not the one that PyMC would find, so that is no check of it.
    if estimate.unconverged or not estimate.settings or estimate.mode:
        return estimate
    return replace(estimate, figures={**estimate.figures, **confirm_evidence(problem, estimate.settings)})


def confirm_evidence(problem: Problem, settings: Mapping[str, object]) -> dict[str, float]:
    """PyMC's log evidence at `settings`, and the most that it gains by moving any one number of them."""
    density = problem.with_settings(settings).density
    mode = modes(density)[0]
    here = _log_evidence(density, mode)
    gains = [
        _gain(*(_log_evidence(nudged, mode) - here for nudged in pair))
        for name in settings
        if name in density.model.named_vars
        for pair in _nudged(density, name)
    ]
    rounding = abs(_log_evidence(density, replace(mode, x=mode.x + mode.basis.mean(axis=1))) - here)
    return {"pymc_objective": here, "pymc_gain": float(np.max([0.0, *gains])), "pymc_rounding": rounding}


def _nudged(density: Density, name: str) -> Iterator[list[Density]]:
    values = density.model[name].get_value()
    for unit in np.eye(values.size):
        yield [density.with_data(name, values * np.exp(by * unit.reshape(values.shape))) for by in (-NUDGE, NUDGE)]


def _log_evidence(density: Density, near: Mode) -> float:
    """(4.135), after one Newton step from a mode close by."""
    log_density, size = whitened(density.weighted(), near.x, near.basis), len(near.x)
    value, gradient = log_density(np.zeros(size))
    curvature = np.array([gradient - log_density(unit)[1] for unit in np.eye(size)])
    volume = np.linalg.slogdet(near.basis)[1] + (size * LOG_2PI - np.linalg.slogdet(curvature)[1]) / 2
    return float(value + gradient @ np.linalg.solve(curvature, gradient) / 2 + volume)


def _gain(below: float, above: float) -> float:
    """The rise to the top of the parabola through both and zero, or as far as a factor of e if that is nearer."""
    gradient, curvature = abs(above - below) / (2 * NUDGE), -(above + below) / NUDGE**2
    return gradient**2 / (2 * curvature) if curvature > gradient else gradient - curvature / 2


ABOUT = (
    "Sets the hyperparameters by maximising the marginal likelihood, which is also called type-II maximum likelihood "
    "or empirical Bayes (PRML 3.5, 6.4.3 and 7.2). The fit is the posterior given those values, and it predicts with "
    "them."
)
ENGINES = [
    Engine(
        "evidence",
        "the evidence procedure",
        fit,
        70,
        OPTIONS,
        (HasEvidence, "hyperparameters to fit by evidence"),
        about=ABOUT,
    )
]
