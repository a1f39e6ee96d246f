"""The posterior of a relevance vector classifier's weights, given their precisions (PRML 7.2.3)."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.classification.logistic import Logistic, LogisticCompanion, check_weights, signed_rows
from bayeszoo.analytic.classification.prior import USUAL_ALPHA, sparse_standardising
from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Settings
from bayeszoo.analytic.core.defaults import in_force
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.analytic.relevance.basis import RelevanceBasis
from bayeszoo.analytic.relevance.classification import Pool, Sparse
from bayeszoo.analytic.relevance.defaults import basis_choices
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import pruned
from bayeszoo.data.errors import InputError

MAX_ROWS, MAX_CANDIDATES = 10_000, 500
MAX_KEPT, MAX_STEPS = 100, 5000
AT_REST, CLEAR_GAIN = 1e-11, 1.0  # in log evidence
PRUNED = 1e100  # the precision of a weight that is in force, and that a search leaves out


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    if len(data) > MAX_ROWS:
        raise InputError(f"There are {len(data):,} rows, and the limit is {MAX_ROWS:,}. Fit a sample of them.")
    chosen = basis_choices(data, given, MAX_CANDIDATES, MAX_CANDIDATES)
    if given["kernel"] == "none":
        placed = sparse_standardising(data, given)
        chosen |= {"center": placed["center"]} if "alpha" in given else placed
    if "alpha" not in given:
        chosen |= _by_evidence(RVMClassification(data, **in_force(chosen, given)), "vectors" in given)
    weights = RVMClassification(data, **in_force(chosen, given)).weights
    check_weights(weights.design, data, weights.alpha)
    return chosen


def _by_evidence(model: "RVMClassification", keep_vectors: bool) -> dict[str, Choice]:
    fit, origin = model.search.end, "the evidence procedure on Laplace's approximation"
    if not fit.gain < AT_REST:
        origin += f", which had not converged after {MAX_STEPS:,} steps"
    return model.pruning(fit.alpha[len(model.pool.held) :], origin, keep_vectors)


class SparseFit(NamedTuple):
    start: Sparse
    end: Sparse

    @classmethod
    def of(cls, pool: Pool, start: Sparse) -> "SparseFit":
        fit = start
        for _ in range(MAX_STEPS):
            if (fit := pool.step(fit)).gain < AT_REST:
                break
            if fit.kept.sum() > MAX_KEPT:
                raise InputError(f"Over {MAX_KEPT} weights are relevant. Use a longer lengthscale, or fewer inputs.")
        return cls(start, fit)


@dataclass(frozen=True)
class RVMClassification(RelevanceBasis, LogisticCompanion):
    offset_sd: float

    @property
    def _held(self) -> Array:
        return np.full(int(self.intercept), self.offset_sd**-2)

    @cached_property
    def pool(self) -> Pool:
        return Pool(signed_rows(self.features(self.design), self.data.target), self._held)

    @property
    def _few_inputs(self) -> bool:
        return self.kernel == "none" and len(self.data.x_names) < min(MAX_KEPT, len(self.data) / 2)

    @cached_property
    def search(self) -> SparseFit:
        """From an empty model; and from a full one, since at a weight of zero one far row hides a relevant input."""
        found = SparseFit.of(self.pool, self.pool.start())
        if not self._few_inputs:
            return found
        other = SparseFit.of(self.pool, self.pool.start(USUAL_ALPHA.value))
        return other if other.end.log_evidence > found.end.log_evidence + CLEAR_GAIN else found

    @cached_property
    def weights(self) -> Logistic:
        design, alpha = pruned(self.design, self.alpha, self.intercept)
        if not len(alpha) + self.intercept:
            raise InputError(f"No weight is left to explain {self.data.y_names[0]!r}, and there is no intercept.")
        return Logistic(self.data, design, np.append(self._held, alpha))

    def reference(self, rng: Generator) -> Reference:
        return self.of_kept(self.weights.reference("given the precisions"), self.weights.design)

    def evidence(self) -> Iteration[Sparse]:
        """It ends with the Laplace approximation (7.112-113) at its own precisions."""
        model = self.among_rows(MAX_CANDIDATES)
        pool, design = model.pool, self.weights.design

        def step(fit: Sparse) -> tuple[Sparse, float]:
            fit = pool.step(fit)
            return fit, fit.log_evidence

        def finish(fit: Sparse, rng: Generator, size: int) -> Answer:
            found = {model._identity(index): fit.alpha[index] for index in np.flatnonzero(fit.kept)}
            own = np.flatnonzero(design.raw_map.any(axis=1))
            alpha = np.array([found.pop(self._identity(index), PRUNED) for index in own])
            if found and fit.gain < 1e-6:  # a search that was cut short is reported as that instead
                raise NoAnswerError("It keeps other functions than those in force, so the two do not compare.")
            weights = Logistic(self.data, design, alpha)
            figures = {"log_evidence": fit.log_evidence, "relevant": int(fit.kept.sum()) - self.intercept}
            figures["gamma"] = float(np.sum(1 - alpha * np.diag(weights.laplace.covariance)))
            note = "The verdict is on its Gaussian for the weights, and not on its choice of precisions."
            if dropped := np.sum(alpha == PRUNED):
                note += f" It prunes {dropped} of the weights that the reference keeps."
            return replace(weights.answer(weights.laplace, rng, size), figures=figures, notes=(note,))

        first = model.search.start if self._few_inputs else pool.start()
        return Iteration(lambda rng: first, step, finish, "log evidence", distance=lambda _, fit: fit.gain)

    def _identity(self, index: int | np.integer) -> Hashable:
        """What tells one function from another, in any list of vectors."""
        if not self.learn_vectors or index < self.intercept:
            return index
        return tuple(self.vectors[index - self.intercept])
