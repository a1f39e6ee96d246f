"""Each model's example, by each of its own methods."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from bayeszoo.api.cluster import spread
from bayeszoo.api.command import fit_command
from bayeszoo.api.fit import Watcher, carry_out, unwatched
from bayeszoo.api.plan import Plan, plan_for
from bayeszoo.api.problems import ModelName, Question
from bayeszoo.api.run import Run
from bayeszoo.api.turns import in_turn
from bayeszoo.inference import identity
from bayeszoo.inference.engines import engines_for
from bayeszoo.inference.problem import Problem
from bayeszoo.models.core import catalogue

type Task = tuple[Problem, Plan, str]  # with the command that repeats it alone


@in_turn
def zoo(
    *models: ModelName,
    method: str | Iterable[str] | None = None,
    seed: int = 1,
    scheduler: str | None = None,
    **sizes: int,
) -> list[Run]:
    """Each model's example, or those of the models named, by every method that the catalogue has for it."""
    return list(carry_out_each(tasks_for(models, method, seed, **sizes), scheduler))


def tasks_for(models: Iterable[ModelName], method: str | Iterable[str] | None, seed: int, **sizes: Any) -> list[Task]:
    tasks = []
    for model in list(models) or catalogue.every_model():
        question = Question(model, seed=seed)
        problem = question.problem()
        plan = plan_for(method or [engine.name for engine in engines_for(problem.model) if engine.in_zoo], **sizes)
        plan = replace(plan, compare=identity.compare)  # whatever a process has loaded, so that a cluster's is the same
        tasks.append((problem, plan, fit_command(question, problem, plan)))
    return tasks


def carry_out_each(tasks: Iterable[Task], scheduler: str | None, watch: Watcher = unwatched) -> Iterator[Run]:
    if scheduler is None:
        return (carry_out(problem, plan, watch, command) for problem, plan, command in tasks)
    return spread(_on_worker, tasks, scheduler)


def _on_worker(task: Task) -> Run:
    """The run comes back with a fresh problem, since what was compiled cannot travel."""
    problem, plan, command = task
    return replace(carry_out(problem, plan, command=command), problem=replace(problem))
