"""A PyMC model as one compiled function of a flat, unconstrained vector. Every engine shares it.

Data, settings and shapes are inputs of the graph, so PyTensor's cache on disk serves every table.
"""

import copy
import pickle
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.random import Generator
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import Mode
from pytensor.graph.replace import graph_replace, vectorize_graph

from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import rounding
from bayeszoo.inference.density.graph_cache import Compile, compiled
from bayeszoo.inference.density.sufficient import pseudo_rows

type LogDensity = Callable[[Array], tuple[float, Array]]  # the value and its gradient

# For maps that are applied once to all the draws, NumPy is done before Numba would have compiled.
INTERPRETED = Mode(linker="py", optimizer="minimum_compile")


class Density:
    def __init__(self, model: pm.Model, row_weights: Array | None = None) -> None:
        """With `row_weights`, the model's rows already stand in for others."""
        self.model = model
        start = model.initial_point(random_seed=0)
        blocks = [np.asarray(start[value.name], dtype=float) for value in model.value_vars]
        self.start: Array = np.concatenate([block.ravel() for block in blocks])
        self.size = len(self.start)
        self.names: list[str] = [variable.name for variable in model.free_RVs]
        self.peaks: dict[Any, Any] = {}  # found once, for all the engines that start from them
        self._shapes = [block.shape for block in blocks]
        self._ends = np.cumsum([0] + [block.size for block in blocks])
        self.function, self._rows = self._compile()
        if row_weights is not None:
            self._rows[2] = np.array(row_weights, dtype=float)
        try:
            self._terms(self.start[None], self._rows)  # Numba compiles at the first call, or reads its cache
        except (EOFError, pickle.UnpicklingError) as error:
            folder = pytensor.config.base_compiledir
            raise OSError(f"PyTensor's cache of machine code is damaged. Delete {folder} and fit again") from error
        self._inputs = self._condensed() if row_weights is None else self._rows

    def __call__(self, x: Array) -> tuple[float, Array]:
        return self.weighted()(x)

    def weighted(self, prior: float = 1.0, likelihood: float = 1.0, jacobian: float = 1.0) -> LogDensity:
        """The log density with each of its three terms scaled: no Jacobian for MAP, a part likelihood to temper."""
        function, inputs = self.function, self.arguments(prior, likelihood, jacobian)

        def log_density(x: Array) -> tuple[float, Array]:
            value, gradient, _ = function(np.ascontiguousarray(x), *inputs)
            return float(value), gradient

        return log_density

    def arguments(self, prior: float = 1.0, likelihood: float = 1.0, jacobian: float = 1.0) -> tuple[Array, ...]:
        """Those of `function` that follow x."""
        return np.array([prior, likelihood, jacobian], dtype=float), *self._inputs

    def terms(self, points: Array, by_row: bool = False) -> Array:
        """(points, 3): log prior, log likelihood and log Jacobian. `by_row` forgoes sufficient statistics."""
        return self._terms(points, self._rows if by_row else self._inputs)

    def interpreted_terms(self, points: Array) -> Array:
        """`terms` by row, straight from the model's graph, with no machine code and no cache."""
        weights, terms = self._graph()
        inputs = [weights, *self.model.value_vars]
        function = pm.compile(inputs, rewrite_pregrad(terms), mode=INTERPRETED, on_unused_input="ignore")
        return np.array([function(self._rows[2], *blocks) for blocks in zip(*self._blocks(points), strict=True)])

    def nudged(self, rng: Generator) -> "Density":
        """The same log density, with its data and settings changed by no more than rounding."""
        other = copy.copy(self)
        other._inputs = [*self._inputs[:3], *(rounding.nudged(each, rng) for each in self._inputs[3:])]
        other.peaks = {}
        return other

    def with_data(self, name: str, value: Array) -> "Density":
        """The same log density, with another value for one `pm.Data` that is not by row."""
        other, at = copy.copy(self), 3 + [variable.name for variable in self._shared].index(name)
        other._rows, other._inputs = (
            [*old[:at], np.array(value, dtype=float), *old[at + 1 :]] for old in (self._rows, self._inputs)
        )
        other.peaks = {}
        return other

    def constrain(self, points: Array) -> Draws:
        """The model's free and deterministic variables at each of (points, size)."""
        function, names = self._backward
        with np.errstate(all="ignore"):
            values = function(*self._blocks(points))
        return dict(zip(names, values, strict=True))

    def unconstrain(self, draws: Draws) -> Array:
        with np.errstate(all="ignore"):
            blocks = self._forward(*(draws[name] for name in self.names))
        return np.concatenate([block.reshape(len(block), -1) for block in blocks], axis=1)

    @property
    def coordinates(self) -> str:
        """The unconstrained space, in words."""
        transforms = self.model.rvs_to_transforms
        return ", ".join(
            variable.name if transforms[variable] is None else f"{transforms[variable].name}({variable.name})"
            for variable in self.model.free_RVs
        )

    def _blocks(self, points: Array) -> list[Array]:
        blocks = np.split(points, self._ends[1:-1], axis=1)
        return [block.reshape(len(points), *shape) for block, shape in zip(blocks, self._shapes, strict=True)]

    def _graph(self) -> tuple[Any, Any]:
        """The rows' weights, and the three terms as a function of those and of the model's value variables."""
        model, row_weights = self.model, pt.dvector("row_weights")
        prior = model.logp(model.free_RVs, jacobian=False)
        jacobian = model.logp(model.free_RVs, jacobian=True) - prior
        by_row = model.logp(model.observed_RVs, sum=False) if model.observed_RVs else []
        # The row weights are cycled, so that a single 1 serves for rows that are not compressed.
        likelihood = sum(pt.sum(term.ravel() * row_weights[pt.arange(term.size) % row_weights.size]) for term in by_row)
        return row_weights, pt.stack([prior, likelihood + model.potentiallogp, jacobian])

    def _compile(self) -> tuple[Any, list[Array]]:
        """The Numba function of (x, term weights, *inputs), and its inputs for the rows as they are."""
        row_weights, terms = self._graph()
        function, self._shared = compiled(_flat(len(self._shapes)), [*self.model.value_vars, row_weights], [terms])
        rank = max(map(len, self._shapes))
        layout = np.array([shape + (1,) * (rank - len(shape)) for shape in self._shapes], dtype=np.int64)
        # Copies, since Numba compiles anew for each memory layout, and for read-only arrays.
        data = [np.array(variable.get_value(borrow=True), order="C") for variable in self._shared]
        return function, [self._ends, layout, np.ones(1), *data]

    def _terms(self, points: Array, inputs: list[Array]) -> Array:
        ones = np.ones(3)
        return np.array([self.function(x, ones, *inputs)[2] for x in np.array(points, order="C")])

    def _condensed(self) -> list[Array]:
        """The inputs with a few weighted rows in place of the data, if they give the same likelihood."""
        if (found := pseudo_rows(self.model)) is None:
            return self._rows
        replaced, row_weights = found
        data = [
            np.array(replaced[variable], dtype=rows.dtype, order="C") if variable in replaced else rows
            for variable, rows in zip(self._shared, self._rows[3:], strict=True)
        ]
        return [*self._rows[:2], row_weights, *data]

    @cached_property
    def _backward(self) -> tuple[Callable[..., Any], list[str]]:
        named = self.model.free_RVs + self.model.deterministics
        outputs = self.model.replace_rvs_by_values(named)
        return _over_draws(self.model.value_vars, outputs), [variable.name for variable in named]

    @cached_property
    def _forward(self) -> Callable[..., Any]:
        free, transforms = self.model.free_RVs, self.model.rvs_to_transforms
        outputs = [rv if transforms[rv] is None else transforms[rv].forward(rv, *rv.owner.inputs) for rv in free]
        return _over_draws(free, outputs)


@cache
def _flat(count: int) -> Compile:
    """Compiles the three terms, with the first `count` inputs cut from one vector, and with the gradient."""

    def compile(inputs: list[Any], outputs: list[Any]) -> Callable[..., Any]:
        x, weights, ends, shapes = pt.dvector(), pt.dvector(), pt.lvector(), pt.lmatrix()
        pieces = {
            value: value.type.filter_variable(
                x[ends[index] : ends[index + 1]].reshape([shapes[index, axis] for axis in range(value.ndim)])
                if value.ndim
                else x[ends[index]]
            )
            for index, value in enumerate(inputs[:count])
        }
        terms = rewrite_pregrad(graph_replace(outputs[0], pieces, strict=False))
        value = weights[0] * terms[0] + weights[1] * terms[1] + weights[2] * terms[2]
        arguments = [x, weights, ends, shapes, *inputs[count:]]
        return pm.compile(
            arguments, [value, pt.grad(value, x), terms], mode="NUMBA", on_unused_input="ignore"
        ).vm.jit_fn

    return compile


@cache
def _batched(count: int) -> Compile:
    """Compiles a map with a first axis for draws on its first `count` inputs and on all its outputs."""

    def compile(inputs: list[Any], outputs: list[Any]) -> Callable[..., Any]:
        batched = [pt.tensor(dtype="float64", shape=(None, *each.type.shape)) for each in inputs[:count]]
        results = vectorize_graph(outputs, dict(zip(inputs, batched, strict=False)))
        results = [
            result if result.ndim > output.ndim else pt.broadcast_to(result, (batched[0].shape[0], *result.shape))
            for result, output in zip(results, outputs, strict=True)
        ]
        return pytensor.function([*batched, *inputs[count:]], results, mode=INTERPRETED, on_unused_input="ignore")

    return compile


def _over_draws(inputs: list[Any], outputs: list[Any]) -> Callable[..., Any]:
    function, shared = compiled(_batched(len(inputs)), inputs, outputs)
    return lambda *draws: function(*draws, *(variable.get_value(borrow=True) for variable in shared))
