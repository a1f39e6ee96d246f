"""The book's own algorithms, as a companion offers them. It supplies one step, and bayeszoo runs the loop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from numpy.random import Generator

from bayeszoo.analytic.core.laws import Law
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array


@dataclass(frozen=True)
class Answer:
    """What one of the book's own algorithms found.

    Args:
        kind: "likelihood" for the maximum-likelihood point, "mode" for the posterior mode, or "approximation".
        draws: The point as one draw, or draws of the approximation. They include PyMC's free variables, so that its
            density can be evaluated there.
        marginals: The approximation's marginal distributions, where they have closed forms.
        standard_errors: The standard errors of a point, as one draw.
        figures: Numbers to report, such as "log_likelihood" or "log_evidence".
        notes: Remarks to show with the fit.
        settings: Any settings that the algorithm fitted. Its predictions use them, and given them an exact reference
            would equal its answer.
        mode: The point about which to linearise predictions, for a companion that has `linearised`.
        integrated: The variables that were integrated out of the likelihood before it was maximised. The figures must
            then include "log_likelihood".
        under: Keywords of both the companion and the declaration, under which they have the likelihood that was
            maximised.
    """

    kind: Literal["likelihood", "mode", "approximation"]
    draws: Draws
    marginals: Mapping[str, Law] = field(default_factory=dict)
    standard_errors: Draws = field(default_factory=dict)
    figures: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    mode: Draws = field(default_factory=dict)
    integrated: tuple[str, ...] = ()
    under: Mapping[str, Any] = field(default_factory=dict)


class BreakdownError(Exception):
    """One start of an iteration broke down, as when a component collapses. Others may not."""


@dataclass(frozen=True)
class Iteration[State]:
    """One step of an iterative algorithm. bayeszoo runs the loop, with its restarts, stopping rule and history.

    Args:
        start: Makes a first state from a generator.
        step: Maps a state to the next state and the objective that it reached.
        finish: Makes the `Answer` from the last state, a generator and the number of draws that are wanted.
        objective: The objective's name, for the plot of its history.
        restarts: The number of random starts to try by default.
        distance: Measures how far a step moved, free of units. Give it if a flat objective does not imply convergence,
            as in EP.
    """

    start: Callable[[Generator], State]
    step: Callable[[State], tuple[State, float]]
    finish: Callable[[State, Generator, int], Answer]
    objective: str
    restarts: int = 1
    distance: Callable[[State, State], float] | None = None


@dataclass(frozen=True)
class Sweep[State]:
    """One sweep of a Gibbs sampler. bayeszoo runs the chains.

    Args:
        start: Makes a first state from a generator.
        step: Maps a state and a generator to the next state.
        values: Gives PyMC's free variables in a state, with no axis for draws.
    """

    start: Callable[[Generator], State]
    step: Callable[[State, Generator], State]
    values: Callable[[State], Mapping[str, Array | float]]


@runtime_checkable
class Approximates(Protocol):
    def approximation(self, rng: Generator, size: int) -> Answer:
        """So many draws of a quick approximation, for the scikit-learn estimators to predict from."""


@runtime_checkable
class HasML(Protocol):
    """Gives a model the method `ml`."""

    def ml(self) -> Answer | Iteration[Any]:
        """The maximum-likelihood estimate, or the iteration that finds it."""


@runtime_checkable
class HasOwnML(Protocol):
    def own_ml(self) -> Iteration[Any]:
        """Of the likelihood as it is declared, where by convention `ml` maximises another (`Answer.under`)."""


@runtime_checkable
class HasEM(Protocol):
    """Gives a model the method `em`."""

    def em(self) -> Iteration[Any]:
        """One E step and one M step."""


@runtime_checkable
class HasVB(Protocol):
    """Gives a model the method `vb`."""

    def vb(self) -> Iteration[Any]:
        """One round of coordinate updates, whose objective is the lower bound on the evidence."""


@runtime_checkable
class HasEP(Protocol):
    """Gives a model the method `ep`."""

    def ep(self) -> Iteration[Any]:
        """One update of every factor."""


@runtime_checkable
class HasEvidence(Protocol):
    """Gives a model the method `evidence`."""

    def evidence(self) -> Iteration[Any]:
        """One re-estimation of the hyperparameters."""


@runtime_checkable
class HasGibbs(Protocol):
    """Gives a model the method `gibbs`."""

    def gibbs(self) -> Sweep[Any]:
        """One draw of each variable from its conditional distribution."""
