"""A linear model with a Gaussian prior and noise of known precision (PRML 3.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeszoo.analytic.core.companion import Prediction
from bayeszoo.analytic.core.defaults import maximise, spread
from bayeszoo.analytic.core.fitted import Fitted, with_posterior
from bayeszoo.analytic.core.gaussian import CANCELLED, Gaussian
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Quantity, Reference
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

    @property
    def raw(self) -> Normal:
        """The marginal posterior of each weight on the raw inputs."""
        to_raw = self.design.raw_map
        return Normal(to_raw @ self.posterior.mean, np.sqrt(self.posterior.variance_of(to_raw)))

    def reference(self, method: str) -> Reference:
        posterior, design = self.posterior, self.design
        return Reference(
            grade="exact",
            method=method,
            quantities={"w": Quantity(self.raw, {"weight": design.names})},
            log_evidence=self.log_evidence,
            mode=design.named(posterior.mean[None]),
            draw=lambda rng, size: design.named(posterior.draw(rng, size)),
            log_density=lambda theta: posterior.logpdf(theta[design.variable]),
            whiten=lambda theta: posterior.whiten(theta[design.variable]),
            canonical=design.complete,
            gaussian=True,
        )

    def given(self, w: Array, rows: Dataset) -> Prediction:
        f = w @ self.design.features(rows.x).T
        return Prediction(Normal(f, self.beta**-0.5), Normal(f, 0.0))

    def predictive(self, rows: Dataset) -> Prediction:
        features = self.design.features(rows.x)
        mean, variance = features @ self.posterior.mean, self.posterior.variance_of(features)
        return Prediction(Normal(mean, np.sqrt(1 / self.beta + variance)), Normal(mean, np.sqrt(variance)))  # (3.58)

    def leave_one_out(self) -> Normal:
        self.data.need_every_row("Leaving out each row")
        features, t = self.design.features(self.data.x), self.data.target
        kept = 1 - self.beta * self.posterior.variance_of(features)  # one less the row's leverage
        kept = np.maximum(kept, CANCELLED)
        mean, sd = t - (t - features @ self.posterior.mean) / kept, (self.beta * kept) ** -0.5
        for row in np.flatnonzero(kept <= CANCELLED):
            others = KnownNoise(self.data.take(np.arange(len(t)) != row), self.design, self.m0, self.alpha, self.beta)
            mean[row] = features[row] @ others.posterior.mean
            sd[row] = np.sqrt(1 / self.beta + others.posterior.variance_of(features[[row]])[0])
        return Normal(mean, sd)
