"""What the public API does not give: a prior alone, an algorithm's steps, thousands of unjudged fits, and the like."""

from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import Iteration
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


def iterates[State](iteration: Iteration[State], state: State, most: int = 500) -> list[tuple[State, float]]:
    """Every state and objective until it converges. An engine keeps only the last state."""
    path = [iteration.step(state)]
    while len(path) < most:
        path.append(iteration.step(path[-1][0]))
        (before, low), (after, high) = path[-2:]
        if (iteration.distance(before, after) if iteration.distance else abs(high - low)) < TOLERANCE:
            break
    return path
