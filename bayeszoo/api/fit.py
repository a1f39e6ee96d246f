"""Fit a model, or take either of its two sides alone."""

from __future__ import annotations

import platform
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import bayeszoo
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.api.command import fit_command
from bayeszoo.api.machine import find_room
from bayeszoo.api.plan import DEFAULT_METHODS, Plan, check_size, plan_for
from bayeszoo.api.problems import ModelName, Question
from bayeszoo.api.run import Run, announced
from bayeszoo.api.turns import TURN, in_turn
from bayeszoo.api.warning import warn
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.options import Reading
from bayeszoo.inference.engine import Progress, silent
from bayeszoo.inference.engines import engines_for
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.record import describe, has_estimates
from bayeszoo.inference.runner import cross_checked, run_engine
from bayeszoo.inference.suitability import suitability
from bayeszoo.reports.pages import remarks
from bayeszoo.reports.pages.wording import WARNING

if TYPE_CHECKING:
    import pymc as pm

type Watcher = Callable[[str], AbstractContextManager[Progress]]  # shows a named task's progress


def unwatched(task: str) -> AbstractContextManager[Progress]:
    return nullcontext(silent)


@in_turn
def fit(
    model: ModelName,
    table: Any = None,
    *,
    y: Any = None,
    x: Any = None,
    formula: str | None = None,
    reading: Reading | None = None,
    method: str | Iterable[str] = DEFAULT_METHODS,
    draws: int = 1000,
    chains: int = 4,
    max_iterations: int | None = None,
    seed: int = 1,
    options: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Run:
    """Fit `model` by each method, and judge each fit against the model's reference.

    `table` is a file's path, a DataFrame or an array; without one, the model's example is used. Further
    keywords are the model's settings, and `options` are the methods', as in {"nuts.tune": 1000}.
    """
    plan = plan_for(method, options, draws=draws, chains=chains, max_iterations=max_iterations)
    question = Question(model, table, y, x, formula, reading, settings, seed)
    problem = question.problem(stream=True, scheduler=scheduler)
    return announced(carry_out(problem, plan, command=fit_command(question, problem, plan)))


def build(
    model: ModelName,
    table: Any = None,
    *,
    y: Any = None,
    x: Any = None,
    formula: str | None = None,
    reading: Reading | None = None,
    **settings: Any,
) -> pm.Model:
    """A fresh PyMC model, to change or sample yourself."""
    find_room()
    with TURN:  # under the user's own PyTensor flags, with which they will sample it
        problem = Question(model, table, y, x, formula, reading, settings).problem()
        warn(remarks.of_data(problem.data))
        return problem.model.build(problem.data, **problem.settings)


@in_turn
def reference(
    model: ModelName,
    table: Any = None,
    *,
    y: Any = None,
    x: Any = None,
    formula: str | None = None,
    reading: Reading | None = None,
    seed: int = 1,
    **settings: Any,
) -> Reference:
    """The analytic posterior, whose `notes` begin with those on the table. PyMC is not imported."""
    problem = Question(model, table, y, x, formula, reading, settings, seed).problem(stream=True)
    found, on_data = problem.reference, remarks.of_data(problem.data)
    warn([*on_data, *remarks.of_reference(found.notes)])
    return replace(found, notes=(*map(remarks.labelled, on_data), *found.notes))


def carry_out(problem: Problem, plan: Plan, watch: Watcher = unwatched, command: str = "") -> Run:
    began, fits = time.perf_counter(), {}
    with watch(f"{problem.model.name}: reference"):
        check_size(plan, len(problem.reference.element_names()) if plan.engines else 0)
        truth = describe(problem.reference)
    for engine in plan.engines:
        with watch(f"{problem.model.name}: {engine.name}") as progress:
            options = plan.options.get(engine.name)
            try:
                fits[engine.name] = run_engine(
                    problem, engine, plan.draws, plan.chains, plan.max_iterations, options, progress
                )
            except InputError as error:
                if not fits:
                    raise
                fits[engine.name] = Fit(engine.name, "inconclusive", str(error))  # keep the finished fits
    fits = cross_checked(problem, fits, plan.compare)
    if not has_estimates(truth, fits):
        truth["notes"].append(_what_to_run(problem, fits))
    suits = suitability(problem, fits)
    return Run(problem, truth, fits, versions(), command, time.perf_counter() - began, suits)


def _what_to_run(problem: Problem, fits: Mapping[str, Fit]) -> str:
    untried = {engine.name for engine in engines_for(problem.model)} - set(fits)
    left = [f"--method {name}" for name in ("nuts", "gibbs", "ep", "vb", "evidence") if name in untried]
    advice = f"Fit again with {' or '.join(left)}." if left else "Fit fewer rows or columns, or a smaller model."
    return f"{WARNING}there is no reference, and this run has no estimates. {advice}"


def versions() -> dict[str, str]:
    stack = {name: version(name) for name in ("pymc", "pytensor", "nutpie", "arviz", "numpy", "scipy")}
    return {"bayeszoo": bayeszoo.__version__, "python": platform.python_version()} | stack
