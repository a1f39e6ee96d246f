"""The likelihood of a row, given its linear predictor a. Batches have a row for each row, and a column a point."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayeszoo.analytic.core.companion import Outcomes
from bayeszoo.analytic.core.counts import Binomial, NegativeBinomial, Poisson
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.core.laws import LOG_2PI, Normal, Values
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.terms import offset_of, trials_of

LARGEST_LOG = 300.0  # of a mean count, so that a wide prior's draws stay finite


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """Each is log-concave in a. Its sums count each row by its weight."""

    rows: Dataset

    @cached_property
    def weights(self) -> Array:
        return np.ones(len(self.rows)) * self.rows.roles.get("weights", 1.0)

    @cached_property
    def offset(self) -> Array:
        return offset_of(self.rows)

    @property
    def t(self) -> Array:
        return self.rows.target[:, None]

    @abstractmethod
    def kernel(self, a: Array, dispersion: Array) -> Array:
        """The part of each row's log likelihood that depends on a."""

    @abstractmethod
    def constant(self, dispersion: Array) -> Array | float:
        """The sum of the rest."""

    @abstractmethod
    def derivatives(self, a: Array, dispersion: Values) -> tuple[Array, Array]:
        """Each row's first derivative, and minus its second. The rows' axis is the last here."""

    @abstractmethod
    def law(self, a: Array, dispersion: Array) -> Outcomes:
        """Of the rows, whose axis is the last here."""

    @abstractmethod
    def level(self) -> float:
        """A rough intercept."""

    def log_likelihood(self, a: Array, dispersion: Array) -> Array:
        return self.weights @ self.kernel(a, dispersion) + self.constant(dispersion)


def softplus(a: Array) -> Array:
    """ln(1 + exp a), several times quicker than `logaddexp`."""
    return np.maximum(a, 0) + np.log1p(np.exp(-np.abs(a)))


class GaussianNoise(Family):
    """The dispersion is sigma, or 1 where each row's sd is known."""

    @cached_property
    def se(self) -> Array:
        return np.ones(len(self.rows)) * self.rows.roles.get("se", 1.0)

    def kernel(self, a: Array, dispersion: Array) -> Array:
        return -(((self.t - a) / (self.se[:, None] * dispersion)) ** 2) / 2

    def constant(self, dispersion: Array) -> Array:
        return -self.weights @ (np.log(self.se) + LOG_2PI / 2) - self.weights.sum() * np.log(dispersion)

    def derivatives(self, a: Array, dispersion: Values) -> tuple[Array, Array]:
        precision = (self.se * dispersion) ** -2
        return (self.rows.target - a) * precision, precision

    def law(self, a: Array, dispersion: Array) -> Outcomes:
        return Normal(a, self.se * dispersion)

    def level(self) -> float:
        return float(np.average(self.rows.target - self.offset, weights=self.weights))


class Logit(Family):
    @cached_property
    def trials(self) -> Array:
        return trials_of(self.rows)

    @staticmethod
    def probability(a: Array) -> Array:
        return special.expit(a)

    @staticmethod
    def link(probability: float) -> float:
        return special.logit(probability)

    def kernel(self, a: Array, dispersion: Array) -> Array:
        return self.t * a - self.trials[:, None] * softplus(a)

    @cached_property
    def _ways(self) -> float:
        t = self.rows.target
        return -self.weights @ (special.betaln(t + 1, self.trials - t + 1) + np.log1p(self.trials))

    def constant(self, dispersion: Array) -> float:
        return self._ways

    def derivatives(self, a: Array, dispersion: Values) -> tuple[Array, Array]:
        t, one, zero = self.rows.target, special.expit(a), special.expit(-a)
        return t * zero - (self.trials - t) * one, self.trials * one * zero  # (4.96), (4.98)

    def law(self, a: Array, dispersion: Array) -> Outcomes:
        if "trials" in self.rows.roles:
            return Binomial(self.trials, self.probability(a))
        return Categorical(self.probability(np.stack([-a, a], axis=-1)))

    def level(self) -> float:
        share = (self.weights @ self.rows.target + 0.5) / (self.weights @ self.trials + 1)
        return float(self.link(share) - np.average(self.offset, weights=self.weights))


class Probit(Logit):
    @staticmethod
    def probability(a: Array) -> Array:
        return special.ndtr(a)  # (4.114)

    @staticmethod
    def link(probability: float) -> float:
        return special.ndtri(probability)

    def kernel(self, a: Array, dispersion: Array) -> Array:
        rarer = special.log_ndtr(-np.abs(a))
        rare = np.where(a < 0, self.t, self.trials[:, None] - self.t)
        return rare * rarer + (self.trials[:, None] - rare) * np.log1p(-np.exp(rarer))

    def derivatives(self, a: Array, dispersion: Values) -> tuple[Array, Array]:
        t, (up, down) = self.rows.target, np.sqrt(2 / np.pi) / special.erfcx(np.array([-a, a]) / np.sqrt(2))
        return t * up - (self.trials - t) * down, t * up * (up + a) + (self.trials - t) * down * (down - a)


class PoissonCounts(Family):
    def kernel(self, a: Array, dispersion: Array) -> Array:
        return self.t * a - np.exp(a)

    @cached_property
    def _tally(self) -> tuple[Array, Array]:
        """The different counts, and how often each occurs."""
        counts, places = np.unique(self.rows.target, return_inverse=True)
        return counts, np.bincount(places, self.weights)

    def constant(self, dispersion: Array) -> Array | float:
        return -self._tally[1] @ special.gammaln(self._tally[0] + 1)

    def derivatives(self, a: Array, dispersion: Values) -> tuple[Array, Array]:
        return self.rows.target - np.exp(a), np.exp(a)

    def law(self, a: Array, dispersion: Array) -> Outcomes:
        return Poisson(np.exp(np.minimum(a, LARGEST_LOG)))

    def level(self) -> float:
        return float(np.log(self.weights @ self.rows.target + 0.5) - special.logsumexp(self.offset, b=self.weights))


class OverdispersedCounts(PoissonCounts):
    """The dispersion is the negative binomial's shape."""

    def kernel(self, a: Array, dispersion: Array) -> Array:
        log_odds = a - np.log(dispersion)
        return self.t * log_odds - (self.t + dispersion) * softplus(log_odds)

    def constant(self, dispersion: Array) -> Array:
        counts = self._tally[0][:, None]
        return -self._tally[1] @ (special.betaln(dispersion, counts + 1) + np.log(dispersion + counts))

    def derivatives(self, a: Array, dispersion: Values) -> tuple[Array, Array]:
        t, share, rest = self.rows.target, special.expit(a - np.log(dispersion)), special.expit(np.log(dispersion) - a)
        return t * rest - dispersion * share, (t + dispersion) * share * rest

    def law(self, a: Array, dispersion: Array) -> Outcomes:
        return NegativeBinomial(dispersion, dispersion * np.exp(-np.clip(a, -LARGEST_LOG, LARGEST_LOG)))
