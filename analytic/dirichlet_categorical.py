"""The Dirichlet posterior of category probabilities (PRML 2.2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, xlogy

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Choice, Prediction, Settings
from bayeszoo.analytic.core.discrete import Categorical, error_of_share
from bayeszoo.analytic.core.laws import Beta, normal_scores
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import per_element
from bayeszoo.data.errors import InputError


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    if len(data.labels) < 2:
        raise InputError(
            f"Column {data.y_names[0]!r} holds one category only. Name the others with --set categories=a,b,c."
        )
    per_element("alpha", given["alpha"], data.labels)
    return {"categories": Choice(list(data.labels), f"those in {data.y_names[0]}")}


@dataclass(frozen=True)
class DirichletCategorical:
    data: Dataset
    alpha: float | list[float]
    categories: list[str]

    @cached_property
    def prior(self) -> Array:
        return per_element("alpha", self.alpha, self.categories)

    @property
    def counts(self) -> Array:
        return self.data.totals.counts

    @cached_property
    def posterior(self) -> Array:
        return self.prior + self.counts  # (2.41)

    @property
    def log_evidence(self) -> float:
        return float(_log_normaliser(self.posterior) - _log_normaliser(self.prior))

    def reference(self, rng: Generator) -> Reference:
        alpha = self.posterior
        has_mode, rarest = alpha.min() > 1, self.categories[alpha.argmin()]
        return Reference(
            grade="exact",
            method="the Dirichlet posterior (2.41)",
            quantities={"mu": Quantity(Beta(alpha, alpha.sum() - alpha), {"category": self.categories})},
            log_evidence=self.log_evidence,
            mode=single(mu=(alpha - 1) / (alpha - 1).sum()) if has_mode else None,
            no_mode="" if has_mode else f"The posterior is highest on the boundary, where mu[{rarest}] is 0.",
            draw=lambda rng, size: {"mu": rng.dirichlet(alpha, size)},
            log_density=lambda theta: log_dirichlet(theta["mu"], alpha),
            whiten=self._stick_scores,
        )

    def _stick_scores(self, theta: Draws) -> Array:
        """The share that each category takes of what the earlier ones left is an independent Beta."""
        alpha, mu = self.posterior, theta["mu"]
        left = np.cumsum(mu[:, ::-1], axis=1)[:, ::-1]
        later = np.cumsum(alpha[::-1])[::-1][1:]
        share, rest = mu[:, :-1] / left[:, :-1], left[:, 1:] / left[:, :-1]
        from_above = -normal_scores(Beta(later, alpha[:-1]), rest)  # a share near 1 has lost its digits
        return np.where(share > 0.5, from_above, normal_scores(Beta(alpha[:-1], later), share))

    def log_prior(self, theta: Draws) -> Array:
        return log_dirichlet(theta["mu"], self.prior)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"mu": rng.dirichlet(self.prior, size)}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        mu = theta["mu"]
        return Prediction(Categorical(np.broadcast_to(mu[:, None], (len(mu), len(rows), mu.shape[1]))))

    def predictive(self, rows: Dataset) -> Prediction:
        return Prediction(Categorical(np.tile(self.posterior / self.posterior.sum(), (len(rows), 1))))

    def leave_one_out(self) -> Categorical:
        self.data.need_every_row("Leaving out each row")
        own = self.data.target[:, None] == np.arange(len(self.categories))
        return Categorical((self.posterior - own) / (self.posterior.sum() - 1))

    def ml(self) -> Answer:
        mu = self.counts / self.data.count  # (2.33)
        return Answer("likelihood", single(mu=mu), standard_errors=single(mu=error_of_share(mu, self.data.count)))


def _log_normaliser(alpha: Array) -> Array:
    return gammaln(alpha).sum(axis=-1) - gammaln(alpha.sum(axis=-1))


def log_dirichlet(mu: Array, alpha: Array) -> Array:
    return xlogy(alpha - 1, mu).sum(axis=-1) - _log_normaliser(alpha)  # (2.38)
