"""The searches for a maximum of the likelihood, with or without empty cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.analytic.latent import steps
from bayeszoo.analytic.latent.gaussian import Factors
from bayeszoo.analytic.latent.patterns import Patterns
from bayeszoo.data.dataset import Array

RESTARTS, ENGINE_RESTARTS = 16, 4
AGREEING = 4  # starts that end the search, if all lead to one maximum
WORK = 5e5  # multiplications in a step, past which there are fewer restarts
MOST_STEPS, CLOSE = 300, 1e-7  # of a search that no engine runs
ARD_STEPS = 1000
SAME, RIVAL = 0.01, 15  # nats between two maxima


@dataclass(frozen=True)
class Maximum:
    rows: Patterns
    components: int
    shared: bool  # whether the columns have one noise variance

    @property
    def free_parameters(self) -> int:
        """(12.51), with the mean, and with each column's noise if it has its own."""
        columns, components = self.rows.columns, self.components
        return columns * (components + 1) - components * (components - 1) // 2 + (1 if self.shared else columns)

    @property
    def degrees_of_freedom(self) -> int:
        """How many more parameters the rows could tell of, in a Gaussian whose covariance is free."""
        return self.rows.columns + int(np.tril(self.rows.together).sum()) - self.free_parameters

    @property
    def restarts(self) -> int:
        """Probabilistic PCA of complete rows has one maximum."""
        work = self.rows.columns**3 + (0 if self.rows.is_complete else self.rows.cost(self.components))
        return 1 if self.shared else int(np.clip(RESTARTS * WORK / work, 1, RESTARTS))

    @cached_property
    def rough(self) -> Factors:
        """Principal components: of the standardised columns, if each has noise of its own."""
        moments = self.rows.rough
        sd = 1.0 if self.shared else np.sqrt(moments.variances)
        found = steps.principal(moments._replace(root=moments.root / sd), self.components)
        return Factors(found.mu, found.W * np.reshape(sd, (-1, 1)), found.noise * sd**2)

    def start(self, rng: Generator) -> Factors:
        if self.shared:
            return self.rough
        moments = self.rows.rough
        noise = moments.variances * rng.uniform(0.1, 0.9, self.rows.columns) ** 2
        return steps.best_loadings(moments, noise, self.components)

    def random_start(self, rng: Generator) -> Factors:
        """EM could never lengthen a column of W that began at zero."""
        variances = self.rows.rough.variances
        W = rng.normal(0, np.sqrt(variances / (2 * self.components)), (self.components, len(variances))).T
        return Factors(self.rough.mu, W, self.rough.noise if self.shared else variances / 2)

    def step(self, at: Factors) -> Factors:
        moments = self.rows.completed(at)
        return steps.principal(moments, self.components) if self.shared else steps.newton_step(moments, at)

    def em_step(self, at: Factors) -> Factors:
        moments = self.rows.completed(at)
        at = steps.em_step(moments, at, self.shared, expand=True)
        return at if self.shared else steps.noise_step(moments, at)

    def distance(self, before: Factors, after: Factors) -> float:
        """About the Kullback-Leibler divergence between two laws of the table, in nats."""
        whiten = steps.whitener(after)
        change = whiten @ (before.covariance - after.covariance) @ whiten.T
        return float(self.rows.count * (np.sum(change**2) / 4 + np.sum((whiten @ (before.mu - after.mu)) ** 2) / 2))

    def ml(self, answer: Callable[[Factors], Answer]) -> Answer | Iteration[Factors]:
        if self.shared and self.rows.is_complete:
            return answer(self.rough)
        known = iter([self.best])  # so that it ends no lower than the maximum to which the loadings are rotated
        return self._iteration(lambda rng: next(known, None) or self.start(rng), self.step, answer)

    def em(self, answer: Callable[[Factors], Answer]) -> Iteration[Factors]:
        return self._iteration(self.random_start, self.em_step, answer)

    def _iteration(
        self,
        start: Callable[[Generator], Factors],
        step: Callable[[Factors], Factors],
        answer: Callable[[Factors], Answer],
    ) -> Iteration[Factors]:
        def scored(at: Factors) -> tuple[Factors, float]:
            at = step(at)
            return at, float(self.rows.log_likelihood(at))

        restarts = min(self.restarts, ENGINE_RESTARTS)
        return Iteration(start, scored, lambda at, *_: answer(at), "log likelihood", restarts, self.distance)

    def climb(self, at: Factors) -> tuple[Factors, bool]:
        """Where the steps lead, and whether they came to rest."""
        for _ in range(MOST_STEPS):
            before, at = at, self.step(at)
            if self.distance(before, at) < CLOSE:
                return at, True
        return at, False

    @cached_property
    def optima(self) -> list[tuple[float, Factors]]:
        """The highest maximum that is found, and any rivals, each after its log likelihood. None if it is unbounded."""
        rng, ends, kept = np.random.default_rng(0), [], list[tuple[float, Factors]]()
        for restart in range(self.restarts):
            try:
                at = self.climb(self.start(rng) if restart else self.rough)[0]
            except BreakdownError:
                return []
            ends.append((float(self.rows.log_likelihood(at)), at))
            if len(ends) == AGREEING and np.ptp([height for height, _ in ends]) < SAME:
                break
        for height, at in sorted(ends, key=lambda end: -end[0]):
            if not kept or kept[0][0] - RIVAL < height < kept[-1][0] - SAME:
                kept.append((height, at))
        return kept

    @property
    def best(self) -> Factors:
        return self.optima[0][1] if self.optima else self.rough

    @property
    def bic(self) -> float:
        """(4.139), as a loss."""
        return self.free_parameters * np.log(self.rows.count) - 2 * self.optima[0][0] if self.optima else np.inf


def relevant(rows: Patterns, components: int) -> Array:
    """The squared length of each column of W after automatic relevance determination (PRML 12.2.3), or 0."""
    at = steps.principal(rows.rough, components)
    if rows.observed.mean() < 2 * rows.columns:  # so many components would leave no noise to prune them by
        at = at._replace(noise=steps.principal(rows.rough, 1).noise)
    for _ in range(ARD_STEPS):
        moments = rows.completed(at)
        before, at = np.sum(at.W**2, axis=0), steps.ard_step(moments, at, rows.count)
        if np.allclose(np.sum(at.W**2, axis=0), before, rtol=1e-4, atol=0):
            break
    return np.sum(at.W**2, axis=0)
