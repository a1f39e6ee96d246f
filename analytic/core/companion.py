"""What a companion offers. A companion holds a model's mathematics in NumPy, and never imports PyMC.

It is a frozen dataclass, built as `Companion(data, **settings)`, with the four methods of `Companion`. The other
protocols are optional. The methods, prediction and comparison find out what a model can do from which of them its
companion satisfies. Throughout, `theta` is a dict of arrays by variable, whose first axis runs over draws.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import (  # noqa: F401, since version 0.1.0 published them here
    Answer,
    BreakdownError,
    HasEM,
    HasEP,
    HasEvidence,
    HasGibbs,
    HasML,
    HasVB,
    Iteration,
    Sweep,
)
from bayeszoo.analytic.core.laws import Law, Normal, Values
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError

type Settings = Mapping[str, Any]  # by name; each is plain JSON, of the type that its reader gives
type Numbers = float | Sequence[float] | Sequence[Sequence[float]] | Array  # one for all, a list or a matrix
type Points = Sequence[Sequence[float]]  # a row of inputs each


class Choice(NamedTuple):
    """The value that a model's `defaults` chose for a setting.

    Args:
        value: A number, text or list, as JSON can hold it.
        origin: Where it came from, in words such as "the mean of height". Every fit prints this.
    """

    value: Any
    origin: str


class Outcomes(Protocol):
    """A distribution of whole rows: a `Law`, a `Categorical`, or a density model's own record."""

    def logpdf(self, x: Array) -> Array: ...
    def draw(self, rng: Generator) -> Array: ...


@runtime_checkable
class Clustered(Protocol):
    """Outcomes that come from components."""

    def responsibilities(self, x: Array) -> Array:
        """The probability of each component for each row: the shape of `logpdf(x)`, then components."""


@dataclass(frozen=True)
class Prediction:
    """The distribution of new rows.

    Args:
        outcome: The distribution of a new observation at each row. It is a `Law`, a `Categorical`, or any object with
            `logpdf` and `draw`.
        function: The distribution of the underlying function without the noise, if there is one.
    """

    outcome: Outcomes
    function: Law | None = None


def with_noise(function: Normal, variance: Values) -> Prediction:
    """Of observations that are a Gaussian function plus Gaussian noise of that variance."""
    return Prediction(Normal(function.loc, np.sqrt(function.scale**2 + variance)), function)


class Generative(Protocol):
    """The prior, the likelihood and new outcomes: all that suitability, prediction and calibration need."""

    def log_prior(self, theta: Draws) -> Array:
        """The log prior of PyMC's free variables at each draw of `theta`, with every constant and no Jacobian."""

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        """Draw `size` times from the prior, with the generator `rng`."""

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        """The likelihood of `rows` under each draw of `theta`. Its parameters have shape (draws, rows, ...)."""


class Companion(Generative, Protocol):
    """What every companion has."""

    def reference(self, rng: Generator) -> Reference:
        """Work out the posterior. Any simulation takes its random numbers from `rng`."""


@runtime_checkable
class Predicts(Protocol):
    """Gives exact predictions. Without this, they are averaged over draws."""

    def predictive(self, rows: Dataset) -> Prediction:
        """The posterior predictive distribution at `rows`. Its parameters have shape (rows, ...)."""


@runtime_checkable
class Linearises(Protocol):
    """For an output so far from linear in its weights that Laplace's draws of them cannot be put through it."""

    def linearised(self, mode: Draws, rows: Dataset) -> Prediction:
        """The predictive with the output linearised at `mode`: its parameters have shape (rows, ...)."""


@runtime_checkable
class LeavesOneOut(Protocol):
    """Gives exact leave-one-out scores. Without this, they come from importance sampling."""

    def leave_one_out(self) -> Outcomes:
        """The predictive distribution of each fitted row, given all the others."""


@runtime_checkable
class CouplesRows(Protocol):
    """For a likelihood that is not a product over rows, as when a latent function is integrated out."""

    def log_likelihood(self, theta: Draws) -> Array:
        """The log likelihood of all the fitted rows together, under each draw of `theta`."""

    def draw_outcome(self, theta: Draws, rng: Generator) -> Array:
        """Draw new outcomes for the fitted rows from `rng`, under each draw of `theta`, ignoring the observed ones."""


@runtime_checkable
class Sequential(CouplesRows, Protocol):
    """For a model of rows in time, whose `Columns` set `sequence`. This gives it gaps and forecasts.

    Its `given` is the distribution of a new observation at each row's step, which is smoothed inside the series and a
    forecast beyond it.
    """

    @property
    def step_cost(self) -> int:
        """The work of one step under one draw, relative to a local level model's. It limits the number of draws."""

    def one_step(self, theta: Draws) -> Outcomes:
        """Each fitted row's distribution under `theta`, given the earlier rows, with shape (draws, rows, ...)."""

    def settled(self) -> Array:
        """For each fitted row, whether enough come before it that its prediction no longer rests on the prior."""

    def paths(self, theta: Draws, rows: Dataset, rng: Generator) -> Prediction:
        """Like `given` for `theta` and `rows`, but conditional on one path of the states per draw, from `rng`."""


@runtime_checkable
class ModelsInputs(Protocol):
    """For a likelihood of the inputs and the target together, as in a generative classifier (PRML 4.2).

    The evidence and `log_likelihood` are then of both. `given` and all predictions are of the target given the inputs.
    """

    @property
    def columns(self) -> list[str]:
        """The inputs that the likelihood is of."""

    def log_inputs(self, theta: Draws, rows: Dataset) -> Array:
        """(draws, rows): the log density of each row's inputs, whatever its target."""

    def draw_rows(self, theta: Draws, rng: Generator) -> tuple[Array, Array]:
        """New inputs and targets for the fitted rows, of shapes (draws, rows, inputs) and (draws, rows)."""

    def log_rows(self, theta: Draws, rows: Dataset) -> Array:
        """(draws, rows): that of its inputs and its target, which is finite even if `given` rounds to zero."""


@dataclass(frozen=True)
class Hidden:
    """The hidden variables behind some rows, averaged over the parameters. Each becomes columns of the predictions.

    Args:
        values: The mean and sd of each hidden number, by name, with shape (rows,).
        probabilities: The probability of each state, with shape (rows, states).
        path: The states of the most probable whole sequence, with shape (rows,).
        filled: The mean and sd of each cell given the rest of its row, with shape (rows, columns).
    """

    values: Mapping[str, Normal] = field(default_factory=dict)
    probabilities: Array | None = None
    path: Array | None = None
    filled: Normal | None = None


@runtime_checkable
class HasHidden(Protocol):
    """Adds hidden states or scores to the predictions."""

    def hidden(self, theta: Draws, rows: Dataset) -> Hidden:
        """The hidden variables of `rows`, averaged over the equally weighted draws of `theta`."""


@runtime_checkable
class Hierarchical(Protocol):
    def log_chosen_prior(self, theta: Draws) -> Array:
        """The part of the prior that a user chooses: all but the law of the group effects."""


def draw_outcome(model: Generative, theta: Draws, data: Dataset, rng: Generator) -> Array:
    """(draws, rows, ...): new outcomes for the fitted rows, which owe nothing to the observed ones."""
    if isinstance(model, CouplesRows):
        return model.draw_outcome(theta, rng)
    return model.given(theta, data).outcome.draw(rng)


def log_likelihood(model: Generative, theta: Draws, data: Dataset) -> Array:
    if isinstance(model, CouplesRows):
        return model.log_likelihood(theta)
    rows, weights = data.weighted
    if isinstance(model, ModelsInputs):
        return model.log_rows(theta, rows) @ weights
    terms = model.given(theta, rows).outcome.logpdf(rows.outcome)
    return (terms.reshape(len(terms), len(rows), -1).sum(axis=2) * weights).sum(axis=1)


class NoAnswerError(Exception):
    """Raise this when a method has no answer for a mathematical reason. The method is `skipped`, with your message."""


class TooLargeError(NoAnswerError, InputError):
    """Past a size limit. A method that meets it is `skipped`, so the reference is kept; anything else is refused."""


def check_rows(rows: int, limit: int, what: str, advice: str = "Fit a sample of them.") -> None:
    if rows > limit:
        raise TooLargeError(f"{what} takes at most {limit:,} rows, and the table has {rows:,}. {advice}")
