"""Any model as a target for someone else's sampler."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.api.check import check_estimate, check_samples
from bayeszoo.api.problems import ModelName, Question
from bayeszoo.api.run import Run
from bayeszoo.api.turns import in_turn
from bayeszoo.api.warning import warn
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.options import Reading
from bayeszoo.inference.estimate import as_chains
from bayeszoo.inference.external.draws import assemble
from bayeszoo.inference.external.names import Index
from bayeszoo.inference.problem import Problem
from bayeszoo.reports.pages import remarks


@dataclass(eq=False)
class Target:
    """A posterior as a density on all of R^dimension.

    `log_density` is log prior + log likelihood + log |Jacobian| of the map to the parameters, with every
    constant, so its integral is the evidence. The density is the PyMC model's, and the truth the companion's.
    """

    name: str
    problem: Problem = field(repr=False)
    evaluations: int = 0  # calls of `log_density`
    gradients: int = 0  # calls of `gradient` and `value_and_gradient`

    @property
    def dimension(self) -> int:
        return self._density.size

    @property
    def coordinates(self) -> str:
        """What the unconstrained vector holds, in order."""
        return self._density.coordinates

    @property
    def start(self) -> Array:
        """PyMC's initial point, which knows nothing of the posterior."""
        return self._density.start.copy()

    @property
    @in_turn
    def reference(self) -> Reference:
        return self.problem.reference

    def log_density(self, x: Array, jacobian: bool = True) -> float:
        self.evaluations += 1
        return self._functions[jacobian](self._point(x))[0]

    def value_and_gradient(self, x: Array, jacobian: bool = True) -> tuple[float, Array]:
        self.gradients += 1
        return self._functions[jacobian](self._point(x))

    def gradient(self, x: Array, jacobian: bool = True) -> Array:
        return self.value_and_gradient(x, jacobian)[1]

    @in_turn
    def constrain(self, points: Array) -> Draws:
        """The parameters at points of shape (..., dimension)."""
        points = np.asarray(points, dtype=float)
        if points.shape[-1:] != (self.dimension,):
            raise InputError(
                f"Points of {self.name} must end in an axis of {self.dimension}, but have shape {points.shape}."
            )
        draws = self._density.constrain(points.reshape(-1, self.dimension))
        return {name: values.reshape(points.shape[:-1] + values.shape[1:]) for name, values in draws.items()}

    @in_turn
    def unconstrain(self, draws: Draws) -> Array:
        """(draws, dimension), from parameters whose first axis runs over draws."""
        return self._density.unconstrain(self.reference.canonical(dict(draws)))

    @in_turn
    def draw(self, size: int, seed: int | np.random.Generator = 1) -> Draws:
        """Independent draws of the parameters from the reference, as exact as its grade says."""
        if self.reference.draw is None:
            raise InputError(f"{self.name} has no reference to draw from.")
        return self.reference.draw(np.random.default_rng(seed), size)

    @in_turn
    def check(
        self,
        samples: Any,
        log_weights: Array | None = None,
        rename: Mapping[str, str] | None = None,
        index: Index = None,
    ) -> Run:
        """Judge unconstrained points of shape (chains, draws, dimension), or whatever `bayeszoo.check` takes."""
        if not hasattr(samples, "shape") or hasattr(samples, "columns"):
            if log_weights is not None:
                raise InputError("With named samples, give the weights among them, as `log_weight`.")
            return check_samples(self.problem, samples, rename or {}, index=index)
        if np.ndim(samples) not in (2, 3):
            raise InputError(f"Points must have shape (chains, draws, {self.dimension}), not {np.shape(samples)}.")
        points = np.asarray(samples).reshape(-1, *np.shape(samples)[-2:])
        draws = self.reference.canonical(self.constrain(points.reshape(-1, points.shape[-1])))
        if log_weights is not None and np.size(log_weights) != np.prod(points.shape[:2]):
            raise InputError(f"There are {np.size(log_weights):,} log weights for points of shape {points.shape}.")
        stats = {} if log_weights is None else {"log_weight": np.reshape(log_weights, points.shape[:2])}
        return check_estimate(self.problem, assemble(as_chains(draws, len(points)), stats))

    @cached_property
    @in_turn
    def _density(self) -> Any:
        """Once compiled, it serves a sampler's threads side by side."""
        return self.problem.density

    @cached_property
    def _functions(self) -> dict[bool, Any]:
        return {jacobian: self._density.weighted(jacobian=jacobian) for jacobian in (True, False)}

    def _point(self, x: Array) -> Array:
        point = np.array(x, dtype=float, ndmin=1)
        if point.shape != (self.dimension,):  # compiled code does not check its bounds
            raise InputError(f"A point of {self.name} has shape ({self.dimension},), not {point.shape}.")
        return point


@in_turn
def target(
    model: ModelName,
    table: Any = None,
    *,
    y: Any = None,
    x: Any = None,
    formula: str | None = None,
    reading: Reading | None = None,
    **settings: Any,
) -> Target:
    """A model on its data, as a flat log density with a known answer."""
    problem = Question(model, table, y, x, formula, reading, settings).problem()
    warn(remarks.of_data(problem.data))
    return Target(problem.model.name, problem)
