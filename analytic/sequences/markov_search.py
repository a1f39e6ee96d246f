"""The search for a hidden Markov model's optima, and Baum-Welch from what it finds.

It takes a few steps from each of many starts, and runs the best to the end. In a long series it searches in stretches.
A start in which a Gaussian state collapses is dropped.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.mixtures.clustering import kmeans
from bayeszoo.analytic.mixtures.pruning import EMPTY
from bayeszoo.analytic.sequences.hidden_markov import HiddenMarkov, Tally, joined, moves_of
from bayeszoo.analytic.sequences.markov_laws import EDGE, ZERO
from bayeszoo.data.dataset import Array

CELLS, LEAST_STARTS = 150_000, 16  # starts times steps times states, and the starts whatever they cost
STEPS = 20
EM_STARTS, RESTARTS = 256, 6  # the most that EM searches from, and the best of those that it takes to the end
FEW_ROWS = 5  # on which a state may start
SLIGHT = 0.01  # the prior count of a transition, in a search for the greatest likelihood
STRETCHES, STRETCH = 20, 200  # a longer series is searched in so many stretches of so many rows
LONGEST_GAP = 20  # steps, in those
RIVALS, RIVAL_STEPS = 3, 3  # optima of the stretches that are then tried on every row
SAME = 0.01  # nats between the scores of two ends that are taken for one optimum
REGROWTH = 1.02  # in one step
MOST_NAMED = 6


class Optima(NamedTuple):
    """The best first."""

    tally: Tally
    scores: Array  # a bound on the log evidence of one labelling, or else the log likelihood


def is_long(model: HiddenMarkov) -> bool:
    return model.steps > STRETCHES * STRETCH


def stretches(model: HiddenMarkov, rng: Generator, count: int = STRETCHES) -> HiddenMarkov:
    """Runs of rows, each as a series of its own, with long gaps shortened. It only says where to start.

    Two hold the least and the greatest value, so that a far point can have a state.
    """
    y = model.emission.y
    if model.steps <= count * STRETCH:
        return model
    ends = np.unravel_index([np.nanargmin(y), np.nanargmax(y)], y.shape)[0] // STRETCH
    others = rng.permutation(-(-len(y) // STRETCH))[: count - 2]
    rows = np.flatnonzero(np.isin(np.arange(len(y)) // STRETCH, [*ends, *others]))
    jumps = np.diff(model.places[rows], prepend=-LONGEST_GAP - 1)
    begins = (jumps > LONGEST_GAP) | (np.diff(np.cumsum(model.first)[model.places[rows]], prepend=0) > 0)
    places = np.cumsum(np.where(begins, 1, jumps)) - 1
    return model.on(y[rows], places, np.bincount(places, begins) > 0)


def start(model: HiddenMarkov, rng: Generator) -> Tally:
    """From K-means: of the rows, or of their running mean or spread, which finds states that overlap but last."""
    x, kind = model.emission.features, rng.choice(["rows", "mean", "spread"], p=[0.4, 0.4, 0.2])
    if kind != "rows":
        x = np.abs(x - np.median(x, axis=0)) if kind == "spread" else x
        totals, reach = np.cumsum(np.vstack([x[:1], x]) - x.mean(axis=0), axis=0), int(2 ** rng.uniform(0, 4))
        low, high = (np.clip(np.arange(len(x)) + by, 0, len(x)) for by in (-reach, reach + 1))
        x = (totals[high] - totals[low]) / (high - low)[:, None]
    owners = kmeans(x, model.states, rng).argmax(axis=0)
    nearest = np.searchsorted(model.places, np.arange(model.steps)).clip(max=len(x) - 1)
    moves, moments = model.tally(owners[None, nearest])
    if rng.random() < 0.5:  # the clusters alone lead to few of the optima
        moves = len(x) * rng.dirichlet(np.full(model.states, 0.7), moves.shape[:-1])
    if rng.random() < 0.3:
        chosen = rng.random((1, model.states, len(x))) < FEW_ROWS / len(x)
        moments = model.emission.moments(chosen * float(len(x)))
    return Tally(moves, moments)


def _settled(model: HiddenMarkov, tally: Tally, steps: int, by_likelihood: bool) -> Optima:
    """By EM with the posterior mean as its M step. The bound on the evidence is Cheeseman and Stutz's."""
    for _ in range(steps):
        theta = model.typical(tally)
        tallies, log_likelihoods = zip(*map(model.expect, model.blocks(theta)), strict=True)
        tally = joined(list(tallies))
    scores = np.concatenate(log_likelihoods)
    scores += 0 if by_likelihood else model.log_marginal(tally) - model.log_complete(theta, tally)
    order = np.argsort(-scores, kind="stable")
    distinct = order[np.diff(-scores[order], prepend=-np.inf) > SAME]
    return Optima(tally.at(distinct), scores[distinct])


def search(model: HiddenMarkov, rng: Generator, most: int = 48, by_likelihood: bool = False) -> Optima:
    """At most so many starts take a few steps, and the best of them take more."""
    model = replace(model, alpha0=SLIGHT) if by_likelihood else model
    sample = stretches(model, rng)
    count = 1 if model.states == 1 else min(max(CELLS // (sample.steps * model.states), LEAST_STARTS), most)
    found = _settled(sample, joined([start(sample, rng) for _ in range(count)]), STEPS, by_likelihood)
    found = _settled(sample, found.tally.at(slice(max(count // 4, RIVALS))), 3 * STEPS, by_likelihood)
    return found if sample is model else _settled(model, found.tally.at(slice(RIVALS)), RIVAL_STEPS, by_likelihood)


def unbounded(model: HiddenMarkov) -> str:
    """Why the posterior density has no greatest value, if it has none."""
    if model.alpha0 < 1 and model.states > 1:
        return "With alpha0 below 1, the density grows without limit as a probability falls to zero."
    return model.emission.family.unbounded() if model.states > 1 else ""


def em_step(model: HiddenMarkov, tally: Tally, with_prior: bool) -> tuple[Tally, float]:
    try:
        theta = model.maximise(tally, with_prior)
    except BreakdownError:
        cause = "lost all its rows" if tally.moments.size.min() < EMPTY else "collapsed onto rows that have no spread"
        raise BreakdownError(
            f"A state {cause}, so the likelihood has no maximum there (PRML figure 9.7). "
            "Try fewer states, or em.objective=map, whose prior prevents that."
        ) from None
    tally, log_likelihood = model.expect(theta)
    return tally, float((log_likelihood + (model.log_prior(theta) if with_prior else 0))[0])


def _zeros(model: HiddenMarkov, theta: Draws, tally: Tally) -> tuple[str, ...]:
    """A note of the probabilities that the maximum puts at zero."""
    rows, columns = np.nonzero((tally.moves[0] < EDGE) & (moves_of(theta)[0] < EDGE))
    names = [f"A[{j},{k}]" if j < model.states else f"pi[{k}]" for j, k in zip(rows, columns, strict=True)]
    listed = ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    why = " One series has one first state, which is all that pi is fitted to." * int(model.first.sum() == 1)
    return (f"The maximum is on the boundary, with zero for {listed}.{why}",) * bool(names)


class Step(NamedTuple):
    tally: Tally
    objective: float = -np.inf


def _distance(before: Step, after: Step) -> float:
    """A probability that is growing back from zero gains nothing at first, and yet EM is not at rest."""
    old, new = before.tally.moves, after.tally.moves
    regrowing = np.any((new > ZERO / 1e3) & (new < EDGE) & (new > REGROWTH * old))
    return np.inf if regrowing else abs(after.objective - before.objective) - 1e-14 * abs(after.objective)


def baum_welch(
    model: HiddenMarkov, with_prior: bool, relabelled: Callable[[Draws], Draws], free_parameters: int
) -> Iteration[Step]:
    if with_prior and (reason := unbounded(model)):
        raise NoAnswerError(reason)

    waiting: list[Tally] = []

    def begin(rng: Generator) -> Step:
        """The next best end of a search. When they run out, it searches afresh."""
        if not waiting:
            found = search(model, rng, EM_STARTS, by_likelihood=not with_prior)
            waiting.extend(found.tally.at([at]) for at in range(min(len(found.scores), RESTARTS)))
        return Step(waiting.pop(0))

    def step(before: Step) -> tuple[Step, float]:
        after = Step(*em_step(model, before.tally, with_prior))
        return after, after.objective

    def finish(last: Step, rng: Generator, size: int) -> Answer:
        theta = relabelled(model.maximise(last.tally, with_prior))
        tally, log_likelihood = model.expect(theta)
        figures = {"log_likelihood": float(log_likelihood[0]), "free_parameters": float(free_parameters)}
        return Answer("mode" if with_prior else "likelihood", theta, figures=figures, notes=_zeros(model, theta, tally))

    restarts = 1 if is_long(model) or model.states == 1 else RESTARTS
    return Iteration(begin, step, finish, "log joint" if with_prior else "log likelihood", restarts, _distance)
