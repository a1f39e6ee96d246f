"""A hidden Markov model, by the forward-backward recursions (PRML 13.2)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic import gamma_poisson, gaussian_mixture
from bayeszoo.analytic.core.algorithms import Iteration, Sweep
from bayeszoo.analytic.core.companion import Choice, Hidden, NoAnswerError, Numbers, Outcomes, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Reference, numbered
from bayeszoo.analytic.mixtures import wishart_prior
from bayeszoo.analytic.sequences.emissions import (
    CategoricalEmission,
    Emission,
    GaussianEmission,
    PoissonEmission,
    carried_forward,
)
from bayeszoo.analytic.sequences.markov_laws import Dirichlet, Dirichlets, Gammas
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.sequences import Grid
from bayeszoo.data.errors import InputError

if TYPE_CHECKING:
    from bayeszoo.analytic.sequences.hidden_markov import HiddenMarkov
    from bayeszoo.analytic.sequences.markov_posterior import Posterior

PRIORS = {"gaussian": ("m0", "beta0", "W0", "nu0"), "poisson": ("a0", "b0"), "categorical": ("a0",)}
MAX_CELLS = 100_000_000  # steps times states
MAX_LABELS = 200
TRIED_STATES, TRIED_STRETCHES = (1, 2, 4), 5  # with which Poisson and Gaussian states are compared
DECISIVE = 3  # in log evidence, for Gaussian states on whole numbers


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    """The same for any number of states, so that their evidences can be compared."""
    if (cells := len(Grid.over(data)) * given["states"]) > MAX_CELLS:
        raise InputError(f"The steps times the states come to {cells:,}; the limit is {MAX_CELLS:,}. Fit fewer.")
    emission = Choice(given["emission"], "") if "emission" in given else _emission(data, given)
    if stray := [name for names in PRIORS.values() for name in names if name in given.keys() - PRIORS[emission.value]]:
        raise InputError(
            f"Setting {stray[0]} is not in the prior of {emission.value} emissions, which has "
            f"{', '.join(PRIORS[emission.value])}. Leave it out, or set emission."
        )
    return {"emission": emission} | _priors(data, {**given, "emission": emission.value})


def _emission(data: Dataset, given: Settings) -> Choice:
    y, name = data.target, data.y_names[0]
    if data.labels:
        return Choice("categorical", f"{name} holds labels")
    if y.ndim > 1:
        return Choice("gaussian", "there are several columns")
    if np.any(y % 1) or y.min() < 0 or y.max() > gamma_poisson.LARGEST_COUNT:
        return Choice("gaussian", f"{name} does not hold counts")
    for kind in ("gaussian", "poisson"):
        if stated := [setting for setting in PRIORS[kind] if setting in given]:
            return Choice(kind, f"its prior has {stated[0]}")
    if np.ptp(y) and _evidence(data, "gaussian") > _evidence(data, "poisson") + DECISIVE:
        return Choice("gaussian", f"{name} holds whole numbers, but they do not vary as Poisson counts do")
    return Choice("poisson", f"{name} holds counts, which Poisson states suit")


def _evidence(data: Dataset, emission: str) -> float:
    """A bound on it, at the best of a few numbers of states. A Gaussian has the counts spread over their units."""
    from bayeszoo.analytic.sequences.markov_search import search, stretches  # imports Numba

    rng, settings = np.random.default_rng(0), {"states": 1, "emission": emission, "alpha0": 1.0}
    model = stretches(HMM(data, **in_force(_priors(data, settings), settings)).model, rng, TRIED_STRETCHES)
    if emission == "gaussian":
        model = model.on(model.emission.y + rng.uniform(-0.5, 0.5, len(model.places)), model.places, model.first)
    return max(search(replace(model, states=states), rng, 6).scores[0] for states in TRIED_STATES)


def _priors(data: Dataset, given: Settings) -> dict[str, Choice]:
    emission, names = given["emission"], ", ".join(data.y_names)
    if emission != "gaussian" and data.target.ndim > 1:
        raise InputError(f"A {emission} emission is of one column, and {names} are {len(data.y_names)}. Choose one.")
    if len(data.labels) > MAX_LABELS:
        raise InputError(f"Column {names!r} has {len(data.labels):,} labels; the limit is {MAX_LABELS}.")
    if emission == "gaussian":
        x = data.target.reshape(len(data), -1)
        if (cells := given["states"] * x.shape[1] ** 2) > wishart_prior.MAX_CELLS:
            raise InputError(
                f"Full covariances of {x.shape[1]:,} columns have {cells:,} entries here; the limit is "
                f"{wishart_prior.MAX_CELLS:,}. Choose fewer columns with --y, or fewer states."
            )
        rows = Dataset(carried_forward(x[np.argsort(Grid.over(data).places(data))]), x_names=data.y_names)
        chosen = gaussian_mixture.defaults(rows, {**given, "components": given["states"]})
        return {name: chosen[name] for name in PRIORS[emission]}
    chosen = {"a0": Choice(1.0, "the default")}
    return chosen | (gamma_poisson.defaults(data, in_force(chosen, given)) if emission == "poisson" else {})


@dataclass(frozen=True)
class HMM:
    data: Dataset
    states: int
    emission: str
    alpha0: float
    a0: Any = None  # each emission has its own prior, and the others' settings are None
    b0: Any = None
    m0: Numbers = 0.0
    beta0: Any = None
    W0: Numbers = 1.0
    nu0: Any = None

    def _emitting(self, y: Array) -> Emission:
        if self.emission == "poisson":
            return PoissonEmission(Gammas(np.asarray(self.a0), np.asarray(self.b0)), y)
        if self.emission == "categorical":
            return CategoricalEmission(Dirichlets(Dirichlet(np.full(len(self.data.labels), self.a0))), y)
        return GaussianEmission(wishart_prior.law(len(self.data.y_names), self.m0, self.beta0, self.W0, self.nu0), y)

    @property
    def axes(self) -> dict[str, Mapping[str, Sequence[str]]]:
        state, names = {"state": numbered(self.states)}, list(self.data.y_names)
        emitted: dict[str, dict[str, Mapping[str, Sequence[str]]]] = {
            "gaussian": {
                "mu": state | {"column": names},
                "covariance": state | {"column": names, "other_column": names},
            },
            "poisson": {"rate": state},
            "categorical": {"mu": state | {"class": list(self.data.labels)}},
        }
        return {"pi": state, "A": state | {"next_state": state["state"]}, **emitted[self.emission]}

    @property
    def free_parameters(self) -> int:
        columns, count = len(self.data.y_names), self.states
        emitted = {"gaussian": columns * (columns + 3) // 2, "poisson": 1, "categorical": len(self.data.labels) - 1}
        return (count + 1) * (count - 1) + count * emitted[self.emission]

    def _laid_out(self, grid: Grid, y: Array, places: Array) -> HiddenMarkov:
        from bayeszoo.analytic.sequences.hidden_markov import HiddenMarkov  # imports Numba

        order = np.argsort(places)
        return HiddenMarkov(self.states, float(self.alpha0), self._emitting(y[order]), places[order], grid.steps == 0)

    @cached_property
    def model(self) -> HiddenMarkov:
        grid = Grid.over(self.data)
        return self._laid_out(grid, self.data.target, grid.places(self.data))

    @cached_property
    def posterior(self) -> Posterior:
        from bayeszoo.analytic.sequences.markov_posterior import Posterior

        return Posterior(self.model, self.axes)

    def reference(self, rng: Generator) -> Reference:
        return self.posterior.reference(rng)

    def log_prior(self, theta: Draws) -> Array:
        return self.model.log_prior(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.model.draw_prior(rng, size)

    def _predicted(self, theta: Draws, rows: Dataset, shares: Callable[[HiddenMarkov, Draws], Array]) -> Prediction:
        """At the steps of `rows`, from the states' probabilities at every step."""
        grid = Grid.over(self.data, rows)
        model, places = self._laid_out(grid, self.data.target, grid.places(self.data)), grid.places(rows)
        found = np.concatenate([np.take(shares(model, part), places, axis=-1) for part in model.blocks(theta)])
        return model.emission.prediction(theta, found)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return self._predicted(theta, rows, lambda model, part: model.smoothed(part))

    def log_likelihood(self, theta: Draws) -> Array:
        return self.model.log_likelihood(theta)

    def draw_outcome(self, theta: Draws, rng: Generator) -> Array:
        def unseen(model: HiddenMarkov, part: Draws) -> Array:
            return model.indicators(model.on(model.emission.y[:0], model.places[:0], model.first).paths(part, rng))

        return self._predicted(theta, self.data, unseen).outcome.draw(rng)

    @property
    def step_cost(self) -> int:
        return self.data.target[:1].size + self.states**2 // 50

    def one_step(self, theta: Draws) -> Outcomes:
        return self._predicted(theta, self.data, lambda model, part: model.predicted(part)).outcome

    def settled(self) -> Array:
        """Every row, since the first state's law is one of the parameters."""
        return np.ones(len(self.data), dtype=bool)

    def paths(self, theta: Draws, rows: Dataset, rng: Generator) -> Prediction:
        return self._predicted(theta, rows, lambda model, part: model.indicators(model.paths(part, rng)))

    def hidden(self, theta: Draws, rows: Dataset) -> Hidden:
        """Where `rows` has outcomes they take the place of the fitted ones.

        The path is Viterbi's, with pi, A and each state's density of each row averaged over the draws. It ends at a
        series' last outcome, or it would depend on how far ahead one asks. Each later step has its likeliest state.
        """
        from bayeszoo.analytic.sequences.markov import viterbi

        grid, theta = Grid.over(self.data, rows), self.posterior.relabelled(theta)
        y, places, count = grid.spread(self.data, self.data.target), grid.places(rows), len(theta["pi"])
        if rows.y is not None:
            y[places] = np.where(np.isnan(rows.y), y[places], rows.y)
        seen = np.flatnonzero(~np.isnan(y).reshape(len(y), -1).all(axis=1))
        model, asked = self._laid_out(grid, y[seen], seen), self._emitting(y[places])
        shares, logs, cells, origin = 0.0, -np.inf, 0.0, np.nanmean(y, axis=0)
        for part in model.blocks(theta):
            gamma = model.smoothed(part)[..., places]
            shares, logs = shares + gamma.sum(axis=0), np.logaddexp(logs, np.logaddexp.reduce(model.logs(part), axis=0))
            if isinstance(asked, GaussianEmission) and y.ndim > 1:
                cells = cells + np.array(asked.cells(part, gamma, origin)) / count
        latest = np.maximum.accumulate(np.where(np.isin(np.arange(len(grid)), seen), np.arange(len(grid)), -1))
        ahead = np.arange(len(grid)) > latest[np.repeat(grid.starts + grid.lengths - 1, grid.lengths)]
        path = viterbi(theta["pi"].mean(axis=0), theta["A"].mean(axis=0), np.asarray(logs), model.first | ahead)
        path = np.where(ahead[places], np.argmax(shares, axis=0), path[places])
        found = Hidden(probabilities=np.transpose(shares) / count, path=path)
        if y.ndim == 1:
            return found
        shift, square = np.asarray(cells)
        mean = np.where(np.isnan(asked.y), origin + shift, asked.y)
        return replace(found, filled=Normal(mean, np.sqrt(np.maximum(square - shift**2, 0))))

    def em(self) -> Iteration[Any]:
        return self.em_with("ml", "standard")

    def em_with(self, objective: str | None, variant: str) -> Iteration[Any]:
        from bayeszoo.analytic.sequences.markov_search import baum_welch

        if variant != "standard":
            raise NoAnswerError(f"This model has no {variant} EM. Leave out em.variant.")
        return baum_welch(self.model, objective == "map", self.posterior.relabelled, self.free_parameters)

    def gibbs(self) -> Sweep[Draws]:
        from bayeszoo.analytic.sequences.markov_search import search

        model = self.model
        return Sweep(
            lambda rng: model.draw(search(model, rng, 12).tally.at(slice(1)), rng),
            lambda theta, rng: model.sweep(theta, rng)[0],
            lambda theta: {name: values[0] for name, values in theta.items()},
        )
