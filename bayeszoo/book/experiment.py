"""An experiment is a function from a `Lab` to a `Result`. Its docstring is its title and its caption."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.random import Generator

from bayeszoo.analytic.core.companion import Iteration, Prediction
from bayeszoo.api.fitting import fit
from bayeszoo.api.posing import problem_for
from bayeszoo.api.predicting import new_rows
from bayeszoo.api.run import Run
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.inference.problem import Problem
from bayeszoo.reports.document import Picture

NOISE_SD = 0.3  # of the book's running example
AT_REST = 1e-8

Numbers = dict[str, float]  # those that carry a lesson, by what they are in words


@dataclass(frozen=True)
class Lab:
    """One experiment's randomness, and a log of its judged fits."""

    seed: int
    number: str
    runs: list[Run] = field(default_factory=list)

    @cached_property
    def rng(self) -> Generator:
        return np.random.default_rng([self.seed, *self.number.encode()])

    def pose(self, model: str, table: Any = None, y: Any = None, **settings: Any) -> Problem:
        """For the analytic side alone, which compiles nothing."""
        return problem_for(model, table, y=y, seed=self.seed, settings=settings)

    def fit(self, model: str, table: Any = None, method: str = "nuts", **asked: Any) -> Run:
        self.runs.append(fit(model, table, method=method, seed=self.seed, **asked))
        return self.runs[-1]

    def sinusoid(self, x: Array, noise_sd: float = NOISE_SD) -> dict[str, Array]:
        return {"x": x, "t": sine(x) + self.rng.normal(0, noise_sd, len(x))}


@dataclass(frozen=True)
class Result:
    panels: Sequence[Axes]
    key: Sequence[Picture]
    numbers: Mapping[str, float]


@dataclass(frozen=True)
class Experiment:
    numbers: tuple[str, ...]  # of figures, as 1.4; or of a section, which has three parts, as 1.2.3
    title: str
    caption: str
    perform: Callable[[Lab], Result]

    @property
    def chapter(self) -> str:
        return self.numbers[0].partition(".")[0]

    @property
    def place(self) -> str:
        kind = "Section" if self.numbers[0].count(".") == 2 else "Figure"
        return f"{kind}{'s' * (len(self.numbers) > 1)} {', '.join(self.numbers)}"


def experiment(*numbers: str) -> Callable[[Callable[[Lab], Result]], Experiment]:
    def described(perform: Callable[[Lab], Result]) -> Experiment:
        title, _, caption = (inspect.getdoc(perform) or "").partition("\n")
        return Experiment(numbers, title.rstrip("."), " ".join(caption.split()), perform)

    return described


def sine(x: Array) -> Array:
    return np.sin(2 * np.pi * x)


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def companion(problem: Problem) -> Any:
    """An experiment knows its model, and so which of the optional methods the companion has."""
    return problem.companion


def first(problem: Problem, count: int) -> Problem:
    return problem.on(problem.data.take(np.arange(count)))


def with_targets(problem: Problem, targets: Array) -> Problem:
    return problem.on(problem.data.with_outcome(targets))


def rows_at(problem: Problem, x: Array) -> Dataset:
    return new_rows(problem, dict(zip(problem.data.x_names, x.reshape(len(x), -1).T, strict=True)), None)


def predicted(problem: Problem, x: Array) -> Any:
    """The closed-form `Prediction` at x, typed loosely since its laws differ by model."""
    prediction: Prediction = companion(problem).predictive(rows_at(problem, x))
    return prediction


def curves(problem: Problem, theta: Mapping[str, Array], x: Array) -> Array:
    """(draws, len(x)): the function that each draw stands for."""
    return companion(problem).given(theta, rows_at(problem, x)).function.mean


def marginal(problem: Problem, name: str) -> Any:
    return problem.reference.quantities[name].law


def estimate(run: Run, method: str = "nuts") -> Any:
    if run.fits[method].estimate is None:
        raise RuntimeError(f"{method} gave no fit of {run.problem.model.name}. {run.fits[method].reason}")
    return run.fits[method].estimate


def ascent[State](iteration: Iteration[State], state: State, most: int = 500) -> list[tuple[State, float]]:
    """Every state and objective on the way to rest. An engine keeps only the last state."""
    path = [iteration.step(state)]
    while len(path) < most:
        path.append(iteration.step(path[-1][0]))
        (before, low), (after, high) = path[-2:]
        if (iteration.distance(before, after) if iteration.distance else abs(high - low)) < AT_REST:
            break
    return path
