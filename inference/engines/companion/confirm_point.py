"""What the PyMC model makes of a point that the companion's own algorithm found."""

import numpy as np

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import TooLargeError, log_likelihood
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import LogDensity, whitened
from bayeszoo.inference.optimize.mode import find_mode, maximise
from bayeszoo.inference.problem import Problem

LARGE = 2_000_000  # rows times parameters, past which the curvature is measured on a sample of the rows
SAMPLE = 2000
MOST_INTEGRATED = 2000  # effects times other parameters: each Hessian is dense, and takes a gradient for each effect
STEP = 0.01


def confirm_point(problem: Problem, answer: Answer) -> dict[str, float]:
    """The objective by the companion; and, at an interior point, by PyMC, with how much PyMC can add to it."""
    if answer.integrated:
        return _confirm_marginal(problem, answer)
    problem = problem.with_settings(answer.under)
    with np.errstate(all="ignore"):
        if answer.kind == "likelihood":
            figures = {"log_likelihood": float(log_likelihood(problem.companion, answer.draws, problem.data)[0])}
        else:
            figures = {"log_joint": float(problem.log_joint(answer.draws)[0])}
    try:
        density = problem.density
    except TooLargeError:
        return figures | {"unconfirmed_size": 1.0}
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


def _confirm_marginal(problem: Problem, answer: Answer) -> dict[str, float]:
    """PyMC's marginal likelihood is the integral of its joint over that of its prior, each by Laplace's method."""
    if answer.figures.get("on_boundary"):
        return {}
    effects = sum(answer.draws[name].size for name in answer.integrated)
    if effects * answer.figures["free_parameters"] > MOST_INTEGRATED:
        return {"unconfirmed_effects": float(effects)}
    density = problem.density
    if not np.isfinite(x := density.unconstrain(answer.draws)[0]).all():
        return {}
    inner = np.concatenate([density.places[name] for name in answer.integrated])

    def log_mass(log_density: LogDensity, at: Array) -> float:
        def of_effects(z: Array) -> tuple[float, Array]:
            point = at.copy()
            point[inner] = z
            value, gradient = log_density(point)
            return value, gradient[inner]

        return find_mode(of_effects, at[inner]).log_mass

    def marginal(at: Array) -> float:
        return log_mass(density.weighted(), at) - log_mass(density.weighted(likelihood=0), at)

    if answer.figures.get("log_likelihood_error") is not None:  # by quadrature, whose maximum is not Laplace's
        return {"pymc_objective": marginal(x), "pymc_rounding": 0.0}
    value, steps = marginal(x), STEP * np.delete(np.eye(len(x)), inner, axis=0)
    ahead, behind = np.array([[marginal(x + sign * step) - value for step in steps] for sign in (1, -1)])
    gains = (ahead - behind) ** 2 / 8 / np.maximum(-ahead - behind, 1e-3 * STEP**2)  # of a parabola along each axis
    return {"pymc_objective": value, "pymc_gain": float(gains.max()), "pymc_rounding": 0.0}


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
