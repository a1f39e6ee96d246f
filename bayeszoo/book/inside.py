"""What the public API does not give: a prior alone, an algorithm's steps, thousands of unjudged fits, and the like."""

from typing import Any

import numpy as np

from bayeszoo.analytic.core.algorithms import Iteration
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.api.arguments.problems import Specification
from bayeszoo.api.run import Run
from bayeszoo.book.experiment import Inputs, Lab
from bayeszoo.data.dataset import Array
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.inference.problem import Problem

TOLERANCE = 1e-8


def problem_of(lab: Lab, model: str, table: Inputs | None = None, y: str | None = None, **settings: Any) -> Problem:
    """With no reference worked out, and nothing compiled."""
    return Specification(model, table, y=y, seed=lab.seed, settings=settings).problem()


def companion(source: Problem | Run) -> Any:
    """An experiment knows its model, and so which of the optional methods the companion has."""
    return (source.problem if isinstance(source, Run) else source).companion


def ml_estimates(problem: Problem, name: str, tables: Array) -> Array:
    """The maximum-likelihood value of one parameter, with each row of `tables` in turn as the targets."""
    refits = (companion(problem.on(problem.data.with_outcome(targets))).ml() for targets in tables)
    return np.array([refit.draws[name][0] for refit in refits])


def density(run: Run, at: Array, method: str | None) -> Array:
    """Of a new row's target, for a model with no inputs."""
    return predictor(run.problem, run.fits, method).density(at)


def tracked(x: Array, A: Array, Gamma: Array, Sigma: float, V0: Array) -> tuple[Normal, Normal]:
    """The Kalman filter's and the smoother's laws of the first state, which each column of `x` measures in turn.

    `Gamma` and `V0` are diagonals, and z_0 is one step before the first row.
    """
    from bayeszoo.analytic.sequences.kalman import System, kalman_filter, kalman_smoother  # imports Numba

    def each(value: Array | float) -> Array:
        return np.multiply.outer(value, np.ones(x.shape[1]))

    C, first = np.eye(len(A))[0], np.arange(len(x)) == 0
    system, readouts = System(each(A), each(Gamma), C, each(Sigma), each(np.diag(V0))), each(C[None])
    ahead = kalman_filter(system, x[:, None].copy(), first, np.empty((0, 1 + len(A))), readouts, True)
    both, gain = kalman_smoother(system, ahead, first, readouts), ahead.gains[:, 0]
    mean = ahead.means[:, 0] + gain * ahead.errors[:, 0]  # (13.89)
    variance = (1 - gain) * ahead.covariances[:, 0, 0]  # (13.90)
    return Normal(mean, np.sqrt(variance)), Normal(both.means[:, 0], np.sqrt(both.variances[:, 0]))


def iterates[State](iteration: Iteration[State], state: State, most: int = 500) -> list[tuple[State, float]]:
    """Every state and objective until it converges. An engine keeps only the last state."""
    path = [iteration.step(state)]
    while len(path) < most:
        path.append(iteration.step(path[-1][0]))
        (before, low), (after, high) = path[-2:]
        if (iteration.distance(before, after) if iteration.distance else abs(high - low)) < TOLERANCE:
            break
    return path
