"""What the PyMC model makes of a point that the companion's own algorithm found."""

import numpy as np

from bayeszoo.analytic.core.companion import Answer, log_likelihood
from bayeszoo.inference.peak import climb
from bayeszoo.inference.problem import Problem


def second_opinion(problem: Problem, answer: Answer) -> dict[str, float]:
    """The objective by the companion; and, at an interior point, by PyMC, with how much PyMC can add to it."""
    with np.errstate(all="ignore"):
        if answer.kind == "likelihood":
            figures = {
                "log_likelihood": float(log_likelihood(problem.companion, answer.draws, problem.data)[0])
            }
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
        "pymc_gain": climb(objective, x, max_steps=3).value - value,
        "pymc_rounding": abs(nudged - value),  # large where the parameters cancel, or the fit is perfect
    }
