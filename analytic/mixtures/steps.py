"""The steps of EM (PRML 9.2-4), VB (10.2) and data augmentation (11.1.6). Each maps moments to moments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.mixtures.clustering import divided, kmeans, sample_of
from bayeszoo.analytic.mixtures.family import MixtureLaw, log_weights, normalised, pick
from bayeszoo.analytic.mixtures.moments import ComponentMoments, moments_of, pooled
from bayeszoo.analytic.mixtures.outcomes import Mixture, blocks
from bayeszoo.data.dataset import Array

type Step = Callable[[ComponentMoments], tuple[ComponentMoments, float]]
type LocalOptimum = tuple[ComponentMoments, float]  # and the bound there

SAMPLE_ROWS = 4000  # a start is looked for on no more than these
BETTER = 1  # nats: a bound that is higher by less is taken for the same optimum


class Expectation(NamedTuple):
    moments: ComponentMoments
    log_likelihood: float
    entropy: float  # of the responsibilities


@dataclass(frozen=True)
class Steps:
    x: Array
    prior: MixtureLaw

    @property
    def count(self) -> int:
        return len(self.prior.alpha)

    def moments(self, weights: Array) -> ComponentMoments:
        return moments_of(self.x, weights, self.prior.family.scatters)

    def mixture(self, theta: Draws, rows: int = 0) -> Mixture:
        return Mixture(log_weights(theta), self.prior.family.components(theta), rows)

    def variational(self, moments: ComponentMoments) -> Mixture:
        """Whose responsibilities are VB's (10.46-49)."""
        q = self.prior.after(moments)
        return Mixture(q.expected_log_weights, q.family.expected())

    def expect(self, mixture: Mixture, sampled: Callable[[Array], Array] | None = None) -> Expectation:
        """The E step, in one pass over the rows. `sampled` puts draws in place of the responsibilities."""
        parts, log_likelihood = [], 0.0
        for block in blocks(len(self.x), self.count * self.x.shape[1], least=256):
            x = np.asfortranarray(self.x[block])
            shares, log_density = normalised(mixture.log_terms(x), 0)
            parts.append(moments_of(x, sampled(shares) if sampled else shares, self.prior.family.scatters))
            log_likelihood += log_density.sum()
        if not np.isfinite(log_likelihood):
            raise BreakdownError("A component's covariance is singular to within rounding.")
        moments = pooled(parts)
        return Expectation(moments, log_likelihood, log_likelihood - complete(mixture, moments))

    def maximise(self, moments: ComponentMoments, with_prior: bool) -> tuple[Draws, float]:
        """The M step, and the log prior that the objective includes."""
        if not with_prior:
            return {"pi": moments.size / moments.size.sum(), **self.prior.family.maximum_likelihood(moments)}, 0.0
        theta = self.prior.after(moments).mode()
        return theta, float(self.prior.logpdf(theta))

    def em(self, moments: ComponentMoments, with_prior: bool) -> tuple[ComponentMoments, float]:
        theta, log_prior = self.maximise(moments, with_prior)
        found = self.expect(self.mixture(theta))
        return found.moments, found.log_likelihood + log_prior

    def vb(self, moments: ComponentMoments) -> tuple[ComponentMoments, float]:
        """With q(π, θ) at its best for q(Z), the seven terms of the bound (10.70) sum to these two."""
        found = self.expect(self.variational(moments))
        return found.moments, float(self.prior.log_marginal(found.moments)) + found.entropy

    def gibbs(self, theta: Draws, rng: Generator) -> Draws:
        def assigned(shares: Array) -> Array:
            return (pick(shares, rng.random(len(shares.T))) == np.arange(self.count)[:, None]).astype(float)

        return self.prior.after(self.expect(self.mixture(theta), assigned).moments).draw(rng)

    def sample(self, rng: Generator) -> "Steps":
        return self if len(self.x) <= SAMPLE_ROWS else replace(self, x=sample_of(self.x, SAMPLE_ROWS, rng))

    def grouped(self, rng: Generator) -> Array:
        """(components, rows) indicators of a random clustering."""
        return kmeans(self.x, self.count, rng)

    def start(self, rng: Generator) -> ComponentMoments:
        """From such a clustering. Where a start on all the rows is dear, the best of several short runs on a sample."""
        if (sample := self.sample(rng)) is self:
            return self._placed(self.grouped(rng))
        return sample.search(rng, 12, 20)[0][0].times(len(self.x) / len(sample.x))

    @cached_property
    def merged_start(self) -> ComponentMoments:
        """From many small groups, merged by their evidence. K-means is misled by a column's sd, and this is not."""
        if self.prior.family.scatters:
            members = divided(self.x, self.count)
        else:
            members = kmeans(self.x, 2 * self.count + 4, np.random.default_rng(0), scaled=False)
        while len(members) > self.count:
            groups, (first, second) = self.moments(members), np.triu_indices(len(members), 1)
            apart, together = map(self.prior.group_terms, (groups, pooled([groups.at(first), groups.at(second)])))
            best = np.argmax(together - apart[first] - apart[second])
            members[first[best]] += members[second[best]]
            members = np.delete(members, second[best], axis=0)
        return self._placed(members)

    def _placed(self, members: Array) -> ComponentMoments:
        """Soft for binary columns, since EM never moves a mean of exactly 0 or 1."""
        return self.moments(members if self.prior.family.scatters else 0.9 * members + 0.1 / self.count)

    def search(self, rng: Generator, starts: int, max_steps: int) -> list[LocalOptimum]:
        """From K-means, and from the merged start."""
        return headed(self.kmeans_optima(rng, starts, max_steps), self.merged_optimum)

    @cached_property
    def merged_optimum(self) -> LocalOptimum:
        return settle(self.vb, self.merged_start, 60, 1e-2)

    def kmeans_optima(self, rng: Generator, starts: int, max_steps: int) -> list[LocalOptimum]:
        """Where VB, which never collapses, gets to from each of several starts, with the best bound first."""
        found = [settle(self.vb, self.start(rng), max_steps, 1e-2) for _ in range(starts)]
        return sorted(found, key=lambda pair: -round(pair[1], 6))


def headed(optima: list[LocalOptimum], other: LocalOptimum) -> list[LocalOptimum]:
    """With `other` in front, if it is a better optimum than their best."""
    return [other, *optima] if other[1] > optima[0][1] + BETTER else optima


def complete(mixture: Mixture, moments: ComponentMoments) -> float:
    """The expected log likelihood of the complete data (9.40)."""
    return float(moments.size @ mixture.log_weights + mixture.components.total(moments).sum())


def settle(step: Step, moments: ComponentMoments, max_steps: int, tolerance: float) -> tuple[ComponentMoments, float]:
    objective = -np.inf
    for _ in range(max_steps):
        before, (moments, objective) = objective, step(moments)
        if objective - before < tolerance:
            break
    return moments, objective
