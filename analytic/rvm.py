"""The Gaussian posterior of a relevance vector machine's weights, given their precisions (PRML 7.2.1)."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread
from bayeszoo.analytic.core.fitted import Fitted, evenly, interval, with_members
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.analytic.regression.known_noise import KnownNoise, KnownNoiseCompanion
from bayeszoo.analytic.regression.linear import triangle
from bayeszoo.analytic.relevance.basis import RelevanceBasis, listed
from bayeszoo.analytic.relevance.defaults import basis_choices
from bayeszoo.analytic.relevance.regression import AT_REST, Candidates, SparseFit
from bayeszoo.analytic.relevance.sampling import advanced, warmed
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import MAX_WEIGHTS, pruned
from bayeszoo.data.design.matrices import Design
from bayeszoo.data.errors import InputError

MAX_CANDIDATES, MAX_KEPT, MAX_STEPS = 5000, 300, 5000
AVERAGED_ROWS = 1000  # past it, the few functions that fit noise hardly narrow the intervals
KERNELS, DRAWS, STEPS = 16, 4, 8  # the chain makes so many draws under each kernel, so many steps apart


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    chosen, name, t = basis_choices(data, given, MAX_CANDIDATES, MAX_WEIGHTS), data.y_names[0], data.target
    chosen["learn_beta"] = Choice("beta" not in given, "unless it is given")
    if in_force(chosen, given)["intercept"]:
        chosen["offset"] = Choice(float(t.mean()), f"the mean of {name}")
        chosen["offset_sd"] = Choice(10 * float(spread(t)), f"ten times the sd of {name}")
    model = RVM(data, **in_force(chosen, given))
    scales = {name: choice for name, choice in chosen.items() if isinstance(choice, Fitted) and name not in given}
    if "alpha" not in given:
        return chosen | _averaged(replace(model, learn_beta="beta" not in given), scales, given)
    weights = model.weights
    chosen |= {name: choice.among((), ()) for name, choice in scales.items()}  # alpha holds for one kernel only
    if "beta" not in given:
        chosen["beta"] = weights.likeliest_beta()
    return chosen


def _averaged(model: "RVM", scales: Mapping[str, Fitted], given: Settings) -> dict[str, Choice]:
    """The maximum of the evidence and its alternatives. If its noise is below their 90% interval, theirs is used."""
    keep_vectors = "vectors" in given
    fit, chosen = _by_evidence(model, keep_vectors)
    if len(model.data) > AVERAGED_ROWS:
        return chosen
    members = list(_members(model, fit.alpha, scales, keep_vectors))
    betas, weights = np.array([member["beta"] for member in members]), [1 / len(members)] * len(members)
    if not given.keys() & {"beta", "learn_beta"} and fit.beta > interval(betas, weights)[1]:
        beta = float(np.median(betas))
        chosen = _by_evidence(replace(model, beta=beta, learn_beta=False), keep_vectors)[1]
        chosen["beta"] = Fitted(beta, "the posterior median, since maximum evidence is overconfident here")
        chosen["learn_beta"] = Choice(False, "since maximum evidence would take noise for signal")
    varied = {name: choice for name, choice in scales.items() if choice.weights}
    return with_members(varied | chosen, members, weights)


def _members(model: "RVM", alpha: Array, scales: Mapping[str, Fitted], keep_vectors: bool) -> Iterator[Settings]:
    """One chain passes through the kernel in force and then through alternatives to it."""
    rng, weights = np.random.default_rng(0), next((choice.weights for choice in scales.values()), ())
    for turn in range(KERNELS):
        own = {name: choice.value for name, choice in scales.items()}
        if turn and weights:
            place = evenly(weights, KERNELS - 1)[turn - 1]
            own = {name: choice.alternatives[place] for name, choice in scales.items()}
        if weights or not turn:  # with one kernel throughout, one warm-up serves
            pool, size = model.candidates(replace(model, **own).design), int(np.isfinite(alpha).sum())
            fit = advanced(pool, warmed(pool, alpha, rng), rng, 2 * STEPS + (size if turn else 4 * size))
        for _ in range(DRAWS):
            fit = advanced(pool, fit, rng, STEPS)
            pruning = model.pruning(fit.alpha[pool.free], "", keep_vectors)
            yield own | {name: choice.value for name, choice in pruning.items()} | {"beta": fit.beta}
        alpha = fit.alpha


def _by_evidence(model: "RVM", keep_vectors: bool) -> tuple[SparseFit, dict[str, Choice]]:
    pool, origin = model.candidates(model.design), "maximum evidence"
    fit, quiet = pool.start(), 0
    for _ in range(MAX_STEPS):
        before, fit = fit, pool.sequential_step(fit)
        if len(fit.kept) > MAX_KEPT:
            raise InputError(f"Over {MAX_KEPT} weights are relevant. Use a longer lengthscale, or a dense model.")
        if (quiet := quiet + 1 if fit.log_evidence - before.log_evidence < AT_REST else 0) == 3:
            break
    else:
        origin = f"a search for maximum evidence that had not converged after {MAX_STEPS:,} steps"
    if not len(fit.kept):
        raise InputError(f"Nothing is relevant to {model.data.y_names[0]!r}, and there is no intercept to fit.")
    floor = "the end of the search, where the evidence was still rising"
    beta = Fitted(fit.beta, floor if fit.beta == pool.highest_beta else origin)
    return fit, model.pruning(fit.alpha[pool.free], origin, keep_vectors) | {"beta": beta}


@dataclass(frozen=True)
class RVM(RelevanceBasis, KnownNoiseCompanion):
    learn_beta: bool
    beta: float = np.nan
    offset: float = np.nan  # this and the next are read only if there is an intercept
    offset_sd: float = np.nan

    @property
    def _level(self) -> tuple[Array, Array]:
        """The intercept's prior mean and precision, or two empty arrays."""
        if not self.intercept:
            return np.empty(0), np.empty(0)
        return np.array([self.offset]), np.array([self.offset_sd**-2])

    @cached_property
    def weights(self) -> KnownNoise:
        (design, alpha), (offset, held) = pruned(self.design, self.alpha, self.intercept), self._level
        if not len(alpha) + len(held):
            raise InputError("Setting alpha prunes every weight, and there is no intercept to fit.")
        return KnownNoise(self.data, design, np.append(offset, 0 * alpha), np.append(held, alpha), self.beta)

    def candidates(self, design: Design) -> Candidates:
        (offset, held), t = self._level, self.data.target
        features, targets = self.features(design), t - offset.sum()
        if len(t) > 20 * features.shape[1]:
            factor = triangle(features, targets)
            features, targets = factor[:, :-1], factor[:, -1]
        size = float(spread(t) if self.intercept else magnitude(t))
        beta = None if self.learn_beta else self.beta
        return Candidates(np.ascontiguousarray(features.T), targets, len(t), size, held, beta)

    def reference(self, rng: Generator) -> Reference:
        found = self.weights.reference("the Gaussian posterior (7.82-83), given the precisions")
        return self.of_kept(found, self.weights.design)

    def evidence(self) -> Iteration[SparseFit]:
        """The fast sequential algorithm, from an empty model."""
        search = self.among_rows(MAX_CANDIDATES)
        pool = search.candidates(search.design)

        def in_place(alpha: Array) -> Array:
            if not self.learn_vectors:
                return alpha
            found = {tuple(vector): value for vector, value in zip(search.vectors, alpha, strict=True)}
            own = np.array([found.pop(tuple(vector), np.inf) for vector in self.vectors])
            if np.isfinite(list(found.values())).any():
                raise NoAnswerError("It picks other vectors than those in force, so their weights do not compare.")
            return own

        return self._iteration(pool, pool.start(), pool.sequential_step, in_place)

    def em(self) -> Iteration[SparseFit]:
        """Among the weights that are kept, from equal precisions."""
        pool = self.candidates(self.weights.design)

        def in_place(alpha: Array) -> Array:
            every = np.full(len(self.design.names), np.inf)
            every[self.weights.design.raw_map.any(axis=1)] = np.append(pool.held, alpha)
            return every[len(pool.held) :]

        return self._iteration(pool, pool.start(full=True), pool.em_step, in_place)

    def _iteration(
        self,
        pool: Candidates,
        start: SparseFit,
        update: Callable[[SparseFit], SparseFit],
        in_place: Callable[[Array], Array],
    ) -> Iteration[SparseFit]:
        def step(fit: SparseFit) -> tuple[SparseFit, float]:
            fit = update(fit)
            return fit, fit.log_evidence

        def finish(fit: SparseFit, rng: Generator, size: int) -> Answer:
            if self.learn_beta and fit.beta == pool.highest_beta:
                raise NoAnswerError("The fit is all but perfect: the evidence still rises as beta goes to infinity.")
            if not len(fit.kept):
                raise NoAnswerError("The evidence is greatest as every alpha goes to infinity.")
            found: dict[str, Any] = {"alpha": listed(in_place(fit.alpha[pool.free]))}
            found |= {"beta": fit.beta} if self.learn_beta else {}
            weights = replace(self, **found).weights
            figures = {"log_evidence": fit.log_evidence, "log_likelihood": fit.log_evidence, "beta": fit.beta}
            figures |= {"gamma": float(fit.gamma.sum()), "relevant": len(fit.kept) - len(pool.held)}
            draws = {"w": weights.design.named(weights.posterior.draw(rng, size))["w"]}
            marginals = {"w": weights.posterior.projected(weights.design.raw_map)}
            return Answer("approximation", draws, marginals, figures=figures, settings=found)

        return Iteration(lambda rng: start, step, finish, "log evidence")
