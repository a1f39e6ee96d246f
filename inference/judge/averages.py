"""Averages over a sampler's draws, and the effective sample size (ESS) of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.sampling.many_columns import ess_of_mean


@dataclass(frozen=True)
class Averages:
    """Chains take their error from autocorrelation; particles from their weights and their families."""

    estimate: Estimate
    wary: bool = False  # whether to allow for heavy draws that were not made; see `share_of_ess`

    @cached_property
    def weights(self) -> Array:
        count = int(np.prod(self.estimate.shape))
        return np.full(count, 1 / count) if self.estimate.weights is None else self.estimate.weights

    @cached_property
    def _families(self) -> Array:
        labels = self.estimate.stats.get("family", np.arange(len(self.weights)))
        return np.unique(labels.ravel(), return_inverse=True)[1]

    @cached_property
    def dof(self) -> float:
        """Of an error that is estimated from the differences between families."""
        if "family" not in self.estimate.stats:
            return np.inf
        return float(1 / np.sum(np.bincount(self._families, self.weights) ** 2) - 1)

    def mean(self, columns: Array) -> Array:
        return self.weights @ columns

    def products(self, columns: Array) -> Array:
        return columns.T @ (columns * self.weights[:, None])

    def ess(self, columns: Array) -> Array:
        """Never more than the number of draws: antithetic chains can be, but the estimate of that is noisy."""
        with np.errstate(all="ignore"):
            if self.estimate.kind == "chains":
                return np.minimum(ess_of_mean(columns.reshape(*self.estimate.shape, -1)), len(columns))
            deviations = columns - self.mean(columns)
            totals = np.array([np.bincount(self._families, self.weights * each) for each in deviations.T])
            ess = self.mean(deviations**2) / np.sum(totals**2, axis=1) / (1 + 1 / np.float64(self.dof))
            return np.minimum(ess, 1 / np.sum(self.weights**2))

    def share_of_ess(self, ess: Array, short: Array) -> Array:
        """How much of an ESS holds where the draws fall `short` in a tail: all of it, unless this is `wary`.

        Weighted draws fall short just when the rare heavy ones did not turn up, and their own ESS is then at its
        most hopeful. If the missing draws are no heavier than the heaviest seen, one over that weight is an ESS at
        which Chernoff's bound holds.
        """
        return np.where(short & self.wary, np.minimum(1 / self.weights.max() / ess, 1), 1.0)

    def as_normal(self, errors: Array, ess: Array) -> Array:
        """An ESS is itself estimated, which gives a statistic Student's tails, of about ESS/8 degrees of freedom.

        Wallace's formula turns that back into a normal deviate, and does not underflow on gross errors.
        """
        dof = np.maximum(np.minimum(ess / 8, self.dof), 1)
        return (8 * dof + 1) / (8 * dof + 3) * np.sqrt(dof * np.log1p(errors**2 / dof))
