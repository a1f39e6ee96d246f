"""EM and its variants (PRML 9.4), VB and Gibbs sampling, as the engines take them."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration, Sweep
from bayeszoo.analytic.core.companion import NoAnswerError
from bayeszoo.analytic.core.laws import Beta
from bayeszoo.analytic.core.reference import Draws, single
from bayeszoo.analytic.mixtures.acceleration import extrapolated
from bayeszoo.analytic.mixtures.labels import Labelling
from bayeszoo.analytic.mixtures.moments import ComponentMoments, pooled, stacked
from bayeszoo.analytic.mixtures.pruning import EMPTY, one_fewer, pruned
from bayeszoo.analytic.mixtures.steps import SAMPLE_ROWS, Steps, complete
from bayeszoo.data.dataset import Array

type Sampled = tuple[ComponentMoments, float, Generator]  # the state of Monte Carlo EM, with its samples for each row

BATCHES = 8  # of rows, in incremental EM
FIRST_SAMPLES, GROWTH, MAX_SAMPLES = 4, 1.5, 1e16  # of each row's component, in Monte Carlo EM
SLOW = 1e-5  # nats a row in one step
PLAIN_STEPS = 100  # of EM, before they are extrapolated
STARTS = 10  # by K-means


def unbounded(steps: Steps) -> str:
    """Why the posterior density has no greatest value, if it has none."""
    if steps.count == 1:
        return steps.prior.family.after(steps.moments(np.ones((1, len(steps.x))))).unbounded()
    if steps.prior.alpha[0] < 1:
        return "With alpha0 below 1, the density grows without limit as a weight falls to zero."
    return steps.prior.family.unbounded()


def _starts(steps: Steps) -> tuple[Callable[[Generator], ComponentMoments], int]:
    """Each start in turn, and how many to make. On many rows, one is already the best of several."""
    if steps.count == 1 or len(steps.x) > SAMPLE_ROWS:
        return steps.start, 1
    turns = itertools.count()
    return (lambda rng: steps.merged_start if next(turns) == STARTS else steps.start(rng)), STARTS + 1


def em(steps: Steps, with_prior: bool, variant: str) -> Iteration[Any]:
    if with_prior and (reason := unbounded(steps)):
        raise NoAnswerError(reason)

    def finish(moments: ComponentMoments, rng: Generator, size: int) -> Answer:
        theta = single(**steps.maximise(moments, with_prior)[0])
        log_likelihood = float(steps.mixture(theta).logpdf(steps.x).sum())
        free = steps.count * (steps.prior.family.free_parameters + 1) - 1
        figures = {"log_likelihood": log_likelihood, "free_parameters": free}
        return Answer("mode" if with_prior else "likelihood", theta, figures=figures)

    objective = "log joint" if with_prior else "log likelihood"
    start, restarts = _starts(steps)
    standard = Iteration(start, lambda moments: steps.em(moments, with_prior), finish, objective, restarts)
    if variant == "incremental":
        return _incremental(standard, steps, with_prior)
    if variant == "monte-carlo":
        return _monte_carlo(standard, steps, with_prior)
    return _generalised(standard) if variant == "generalised" else _accelerated(standard)


class _Counted(ComponentMoments):
    taken: int  # steps of EM so far


def _accelerated(standard: Iteration[ComponentMoments]) -> Iteration[ComponentMoments]:
    """The book's steps and then, if those have not converged, extrapolated ones."""

    def step(moments: ComponentMoments) -> tuple[ComponentMoments, float]:
        taken = moments.taken if isinstance(moments, _Counted) else 0
        found, objective = standard.step(moments) if taken < PLAIN_STEPS else extrapolated(standard.step, moments)
        counted = _Counted(*found)
        counted.taken = taken + 1
        return counted, objective

    return replace(standard, step=step)


def _generalised(standard: Iteration[ComponentMoments]) -> Iteration[ComponentMoments]:
    """The M step goes half way. In an exponential family Q rises all along the line between two moments."""

    def step(moments: ComponentMoments) -> tuple[ComponentMoments, float]:
        best, objective = standard.step(moments)
        return pooled([moments.times(0.5), best.times(0.5)]), objective

    return replace(standard, step=step)


def _incremental(
    standard: Iteration[ComponentMoments], steps: Steps, with_prior: bool
) -> Iteration[list[ComponentMoments]]:
    """An M step after each batch of rows (9.78-79). What never falls is then L(q, θ) of (9.71)."""
    count = min(BATCHES, len(steps.x))
    batches = [replace(steps, x=steps.x[first::count]) for first in range(count)]

    def step(parts: list[ComponentMoments]) -> tuple[list[ComponentMoments], float]:
        parts, entropy = list(parts), 0.0
        for index, batch in enumerate(batches):
            theta, log_prior = steps.maximise(pooled(parts), with_prior)
            parts[index], _, own = batch.expect(mixture := steps.mixture(theta))
            entropy += own
        return parts, complete(mixture, pooled(parts)) + entropy + log_prior

    return Iteration(
        lambda rng: [standard.start(rng).times(1 / count)] * count,
        step,
        lambda parts, rng, size: standard.finish(pooled(parts), rng, size),
        f"bound on the {standard.objective}",
        standard.restarts,
    )


def _monte_carlo(standard: Iteration[ComponentMoments], steps: Steps, with_prior: bool) -> Iteration[Sampled]:
    """The E step averages over drawn assignments (11.29), more each time, so that its noise dies away."""

    def step(state: Sampled) -> tuple[Sampled, float]:
        moments, samples, rng = state

        def sampled(shares: Array) -> Array:
            return rng.multinomial(int(samples), shares.T).T / int(samples)

        theta, log_prior = steps.maximise(moments, with_prior)
        found = steps.expect(steps.mixture(theta), sampled)
        return (found.moments, min(GROWTH * samples, MAX_SAMPLES), rng), found.log_likelihood + log_prior

    return Iteration(
        lambda rng: (standard.start(rng), FIRST_SAMPLES, rng),
        step,
        lambda state, rng, size: standard.finish(state[0], rng, size),
        standard.objective,
        standard.restarts,
    )


class _Variational(NamedTuple):
    moments: ComponentMoments
    bound: float = -np.inf
    pruned: bool = False  # whether emptying each component has been tried, and gained nothing


def _vb_step(steps: Steps, state: _Variational) -> tuple[_Variational, float]:
    """When the updates slow, it tries emptying a component."""
    moments, bound = steps.vb(state.moments)
    slow = bound - state.bound < SLOW * len(steps.x)
    if state.pruned or not slow:
        return _Variational(moments, bound, state.pruned), bound
    if found := one_fewer(steps, moments, bound):
        return _Variational(*found), found[1]
    return _Variational(moments, bound, True), bound


def vb(steps: Steps, labels: Labelling) -> Iteration[_Variational]:
    def finish(state: _Variational, rng: Generator, size: int) -> Answer:
        moments = state.moments
        draws = steps.prior.after(stacked([moments] * size)).draw(rng)
        used = int(np.sum(moments.size >= EMPTY))
        notes = []
        if used < steps.count:
            notes.append(
                f"It pruned {steps.count - used} of the {steps.count} components: each of those explains "
                "under half a row, and has gone back to its prior."
            )
        if used > 1:
            notes.append("Its bound covers one labelling of the components, and the evidence all of them.")
        orders, counts = np.unique(labels.order(draws), axis=0, return_counts=True)
        marginals = {}
        if len(counts) == 1:  # otherwise relabelling mixes the components' laws, and the draws must speak
            q = steps.prior.after(moments.at(orders[0]))
            weights = {"pi": Beta(q.alpha, q.alpha.sum() - q.alpha)} if steps.count > 1 else {}
            marginals = {**weights, **q.family.marginals()}
        return Answer("approximation", draws, marginals, figures={"components_used": used}, notes=tuple(notes))

    start, restarts = _starts(steps)
    return Iteration(lambda rng: _Variational(start(rng)), partial(_vb_step, steps), finish, "lower bound", restarts)


def gibbs(steps: Steps) -> Sweep[Draws]:
    """Data augmentation: the assignments given the parameters, and then the parameters given those."""
    if steps.count == 1:
        raise NoAnswerError("With one component there is nothing to assign, so the draws would be the reference's own.")

    def start(rng: Generator) -> Draws:
        sample = steps.sample(rng)
        return steps.prior.after(pruned(sample, *sample.search(rng, 4, 30)[0])[0]).draw(rng)

    return Sweep(start, steps.gibbs, lambda theta: theta)
