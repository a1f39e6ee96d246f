"""A linear model with a Gaussian prior and noise of known precision (PRML 3.3)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.companion import Prediction, with_noise
from bayeszoo.analytic.core.defaults import maximise, spread
from bayeszoo.analytic.core.fitted import Fitted, with_posterior
from bayeszoo.analytic.core.gaussian import CANCELLED, Gaussian
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.analytic.regression import linear
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import Design


@dataclass(frozen=True)
class KnownNoise:
    """w ~ N(m0, diag(1/alpha)) and t ~ N(Φw, 1/beta)."""

    data: Dataset
    design: Design
    m0: Array
    alpha: Array
    beta: float = np.nan  # may be left out until `likeliest_beta` has chosen it

    @cached_property
    def prior(self) -> Gaussian:
        return Gaussian(self.m0, np.diag(np.sqrt(self.alpha)))

    @cached_property
    def _factor(self) -> Array:
        return linear.triangle_of(self.data, self.design)

    @cached_property
    def _solved(self) -> tuple[Gaussian, float]:
        return linear.update(self._factor, self.m0, self.alpha, self.beta)

    @property
    def posterior(self) -> Gaussian:
        return self._solved[0]

    @property
    def log_evidence(self) -> float:
        return linear.log_evidence(*self._solved, self.alpha, self.beta, self.data.count)

    def likeliest_beta(self) -> Fitted:
        """The noise precision of greatest evidence under this prior, with its posterior."""

        def log_evidence(beta: float) -> float:
            solved = linear.update(self._factor, self.m0, self.alpha, beta)
            return linear.log_evidence(*solved, self.alpha, beta, self.data.count)

        typical = float(spread(self.data.totals)[-1]) ** -2
        return with_posterior(maximise(log_evidence, 1e4 * typical, decades=10), log_evidence, typical, decades=10)

    def reference(self, method: str) -> Reference:
        posterior, design = self.posterior, self.design
        return Reference(
            grade="exact",
            method=method,
            quantities={"w": Quantity(posterior.projected(design.raw_map), {"weight": design.names})},
            log_evidence=self.log_evidence,
            mode=design.named(posterior.mean[None]),
            draw=lambda rng, size: design.named(posterior.draw(rng, size)),
            log_density=lambda theta: posterior.logpdf(theta[design.variable]),
            whiten=lambda theta: posterior.whiten(theta[design.variable]),
            canonical=design.complete,
            gaussian=True,
        )

    def given(self, w: Array, rows: Dataset) -> Prediction:
        return with_noise(Normal(w @ self.design.features(rows.x).T, 0.0), 1 / self.beta)

    def predictive(self, rows: Dataset) -> Prediction:
        return with_noise(self.posterior.projected(self.design.features(rows.x)), 1 / self.beta)  # (3.58)

    def leave_one_out(self) -> Normal:
        self.data.need_every_row("Leaving out each row")
        features, t = self.design.features(self.data.x), self.data.target
        kept = 1 - self.beta * self.posterior.variance_of(features)  # one less the row's leverage
        kept = np.maximum(kept, CANCELLED)
        mean, sd = t - (t - features @ self.posterior.mean) / kept, (self.beta * kept) ** -0.5
        for row in np.flatnonzero(kept <= CANCELLED):
            f = replace(self, data=self.data.take(np.arange(len(t)) != row)).posterior.projected(features[[row]])
            mean[[row]], sd[[row]] = f.mean, np.sqrt(f.sd**2 + 1 / self.beta)
        return Normal(mean, sd)


class KnownNoiseCompanion(ABC):
    """The prior and the predictions of a companion whose settings make one such model."""

    @property
    @abstractmethod
    def weights(self) -> KnownNoise: ...

    def log_prior(self, theta: Draws) -> Array:
        return self.weights.prior.logpdf(theta[self.weights.design.variable])  # (1.65), (7.80)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.weights.design.named(self.weights.prior.draw(rng, size))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return self.weights.given(theta[self.weights.design.variable], rows)

    def predictive(self, rows: Dataset) -> Prediction:
        return self.weights.predictive(rows)  # (1.69-72), (7.90-91)

    def leave_one_out(self) -> Normal:
        return self.weights.leave_one_out()
