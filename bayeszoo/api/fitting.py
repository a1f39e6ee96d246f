"""Fit a model, or take either of its two sides alone."""

from __future__ import annotations

import platform
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import bayeszoo
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.api.plan import DEFAULT_METHODS, Plan, check_size, plan_for
from bayeszoo.api.posing import ModelName, problem_for
from bayeszoo.api.predicting import new_rows
from bayeszoo.api.run import Run
from bayeszoo.api.spreading import spread
from bayeszoo.data.errors import InputError
from bayeszoo.data.reading import Reading
from bayeszoo.data.redundancy import redundancy_warnings
from bayeszoo.inference.engine import Progress
from bayeszoo.inference.engines import engines_for
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.origins import chosen_from_data
from bayeszoo.inference.problem import Problem, pose
from bayeszoo.inference.record import describe
from bayeszoo.inference.runner import run_engine
from bayeszoo.inference.suitability import suitability
from bayeszoo.models.core import catalogue

if TYPE_CHECKING:
    import pymc as pm

BEFORE = ", before the update"

type Watcher = Callable[[str], AbstractContextManager[Progress]]  # shows a named task's progress


def unwatched(task: str) -> AbstractContextManager[Progress]:
    return nullcontext(lambda share: None)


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
    asked = {"y": y, "x": x, "formula": formula, "reading": reading, "seed": seed, "settings": settings}
    return carry_out(problem_for(model, table, **asked, stream=True, scheduler=scheduler), plan)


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
    problem = problem_for(model, table, y=y, x=x, formula=formula, reading=reading, settings=settings)
    return problem.model.build(problem.data, **problem.settings)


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
    """The analytic posterior. PyMC is not imported."""
    return problem_for(
        model, table, y=y, x=x, formula=formula, reading=reading, seed=seed, settings=settings, stream=True
    ).reference


def zoo(
    *models: ModelName,
    method: str | Iterable[str] | None = None,
    seed: int = 1,
    scheduler: str | None = None,
    **sizes: int,
) -> list[Run]:
    """Each model's example, or those of the models named, by every method that the catalogue has for it."""
    return list(carry_out_each(zoo_tasks(models, method, seed, **sizes), scheduler))


def carry_out_each(
    tasks: Iterable[tuple[Problem, Plan]], scheduler: str | None, watch: Watcher = unwatched
) -> Iterator[Run]:
    if scheduler is None:
        return (carry_out(*task, watch) for task in tasks)
    return spread(_on_worker, tasks, scheduler)


def _on_worker(task: tuple[Problem, Plan]) -> Run:
    """The run comes back with a fresh problem, since what was compiled cannot travel."""
    return replace(carry_out(*task), problem=replace(task[0]))


def zoo_tasks(
    models: Iterable[ModelName], method: str | Iterable[str] | None, seed: int, **sizes: Any
) -> list[tuple[Problem, Plan]]:
    return [
        (
            problem_for(model, seed=seed),
            plan_for(method or [engine.name for engine in engines_for(model) if engine.in_zoo], **sizes),
        )
        for model in [catalogue.find(name) for name in models] or catalogue.every_model()
    ]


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
    suits = suitability(problem, fits)
    return Run(problem, truth, fits, versions(), command, time.perf_counter() - began, suits)


def updated(run: Run, table: Any, y: Any, method: str | Iterable[str], reading: Reading | None) -> Run:
    """The first prior with all the rows, which equals the sequential update and carries no rounding."""
    problem, plan = run.problem, plan_for(method)
    if run.truth["grade"] != "exact":
        raise InputError(f"{problem.model.name} has no closed-form posterior to update. Fit it again on all the rows.")
    more = new_rows(problem, table, reading, outcome="required", y=y)
    data = replace(problem.data.joined(more), source=f"{problem.data.source}, then {more.source}")
    settings = {name: value for name, value in problem.settings.items() if value is not None}
    origins = dict(problem.origins) | {
        name: problem.origins[name].removesuffix(BEFORE) + BEFORE for name in chosen_from_data(problem)
    }
    data = replace(data, warnings=redundancy_warnings(data, problem.model.columns))
    return carry_out(pose(problem.model, data, settings, origins, problem.seed), plan)


def versions() -> dict[str, str]:
    stack = {name: version(name) for name in ("pymc", "pytensor", "nutpie", "arviz", "numpy", "scipy")}
    return {"bayeszoo": bayeszoo.__version__, "python": platform.python_version()} | stack
