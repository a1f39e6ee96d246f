"""The loop around a companion's step, shared by EM, VB, EP, IRLS and the evidence procedure."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.inference.engine import Request, capped
from bayeszoo.inference.engines.companion.confirm_point import confirm_point
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core.settings import Setting, positive, whole

MAX_STEPS = 5000
QUIET_STEPS = 3
OPTIONS = (
    Setting(
        "tolerance",
        "convergence threshold: it stops after three consecutive steps that change less than this",
        positive,
        1e-10,
    ),
    Setting("restarts", "random starts; by default, as many as the model needs", whole(1, 1000)),
)


class _Restart[State](NamedTuple):
    state: State
    history: list[float]
    converged: bool


def _restart[State](iteration: Iteration[State], request: Request, restart: int, restarts: int) -> _Restart[State]:
    state, history, quiet = iteration.start(request.rng), list[float](), 0
    for _ in range(request.max_iterations or MAX_STEPS):
        before, (state, objective) = state, iteration.step(state)
        if iteration.distance is not None:
            change = iteration.distance(before, state)
        else:  # less what rounding alone can change
            change = abs(objective - history[-1]) - 1e-14 * abs(objective) if history else np.inf
        history.append(float(objective))
        if len(history) % 10 == 0:  # how many steps it will take is not known
            request.progress((restart + len(history) / (len(history) + 100)) / restarts)
        quiet = quiet + 1 if change < request.options["tolerance"] else 0
        if quiet == QUIET_STEPS:
            return _Restart(state, history, True)
    return _Restart(state, history, False)


class Optimum(NamedTuple):
    """Where the best of several starts ended."""

    answer: Answer
    history: dict[str, list[list[float]]]  # these two are as an `Estimate` has them
    unconverged: str


def search[State](iteration: Answer | Iteration[State], request: Request) -> Optimum:
    """By the companion alone: PyMC is not asked. A closed form is taken as it is."""
    if isinstance(iteration, Answer):
        return Optimum(iteration, {}, "")
    restarts = request.options["restarts"] or iteration.restarts
    ends, breakdowns = [], []
    for restart in range(restarts):
        try:
            ends.append(_restart(iteration, request, restart, restarts))
        except BreakdownError as error:
            breakdowns.append(str(error))
        request.progress((restart + 1) / restarts)
    if not ends:
        raise NoAnswerError(f"Every one of {restarts} starts broke down. {breakdowns[0]}")
    # A start that was cut off a hair above a converged one was on its way to the same place.
    ends.sort(key=lambda end: -np.nan_to_num(end.history[-1] + 1e-3 * end.converged, nan=-np.inf))
    answer = iteration.finish(ends[0].state, request.rng, max(request.total_draws, 4000))
    if breakdowns:
        broken = f"{len(breakdowns)} of {restarts} starts broke down. {breakdowns[0]}"
        answer = replace(answer, notes=(*answer.notes, broken))
    unconverged = "" if ends[0].converged else capped(len(ends[0].history))
    return Optimum(answer, {iteration.objective: [end.history for end in ends]}, unconverged)


def iterate[State](problem: Problem, iteration: Answer | Iteration[State], request: Request) -> Estimate:
    """The companion's answer as an estimate. A point is also put to the PyMC model, which did not find it."""
    answer, history, unconverged = search(iteration, request)
    figures = dict(answer.figures)
    if answer.kind != "approximation":
        figures = confirm_point(problem, answer) | figures
    return Estimate(
        answer.kind,
        as_chains(answer.draws),
        unconverged=unconverged,
        history=history,
        figures=figures,
        evidence="approximation" if "log_evidence" in figures else "",
        marginals=answer.marginals,
        standard_errors=answer.standard_errors,
        notes=answer.notes,
        settings=answer.settings,
        mode=answer.mode,
    )
