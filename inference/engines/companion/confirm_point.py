"""What the PyMC model makes of a point that the companion's own algorithm found."""

import numpy as np

from bayeszoo.analytic.core.companion import Answer, log_likelihood
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import whitened
from bayeszoo.inference.optimize.mode import find_mode, maximise
from bayeszoo.inference.problem import Problem

LARGE = 2_000_000  # rows times parameters, past which the curvature is measured on a sample of the rows
SAMPLE = 2000


def confirm_point(problem: Problem, answer: Answer) -> dict[str, float]:
    """The objective by the companion; and, at an interior point, by PyMC, with how much PyMC can add to it."""
    with np.errstate(all="ignore"):
        if answer.kind == "likelihood":
            figures = {"log_likelihood": float(log_likelihood(problem.companion, answer.draws, problem.data)[0])}
        else:
            figures = {"log_joint": float(problem.log_joint(answer.draws)[0])}
    density = problem.density
    x = density.unconstrain(answer.draws)[0]
    if not np.isfinite(x).all():
        return figures
    objective = density.weighted(prior=answer.kind == "mode", jacobian=0)
    value, nudged = objective(x)[0], objective(x * (1 + 1e-13 * (-1) ** np.arange(len(x))))[0]
    return figures | {
        "pymc_objective": value,
        "pymc_gain": _gain(problem, answer.kind == "mode", x),
        "pymc_rounding": abs(nudged - value),  # large where the parameters cancel, or the fit is perfect
    }


def _gain(problem: Problem, with_prior: bool, x: Array) -> float:
    """How much higher PyMC's objective goes near x."""
    density, rows = problem.density, len(problem.data)
    objective = density.weighted(prior=with_prior, jacobian=0)
    # A model with several modes has no sufficient statistics, so each gradient reads every row.
    if problem.model.multimodal and rows > 4 * SAMPLE and rows * density.size > LARGE:
        sample = problem.on(problem.data.subsample(SAMPLE))
        rough = sample.density.weighted(prior=with_prior, likelihood=rows / len(sample.data), jacobian=0)
        basis = find_mode(rough, x, max_steps=1).basis
        values = maximise(whitened(objective, x, basis), np.zeros(len(x)), 10, tolerance=1e-3)[1]
        return values[-1] - values[0]
    return find_mode(objective, x, max_steps=3).value - objective(x)[0]
