"""The Normal-Wishart posterior of a multivariate Gaussian's mean and precision (PRML 2.3.4-6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Sweep
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Numbers, Prediction, Settings
from bayeszoo.analytic.core.gaussian import CANCELLED
from bayeszoo.analytic.core.laws import Gamma, normal_scores
from bayeszoo.analytic.core.reference import Draws, Quantity, Reference, single
from bayeszoo.analytic.mixtures import wishart_prior
from bayeszoo.analytic.mixtures.gaussian import NormalWisharts, cholesky, diagonal
from bayeszoo.analytic.mixtures.moments import ComponentMoments, moments_of, outer
from bayeszoo.analytic.mixtures.outcomes import Rows, blocks
from bayeszoo.analytic.mixtures.wishart_entries import entries
from bayeszoo.data.dataset import Array, Dataset


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    return wishart_prior.defaults(data, given, 1, 1.0, "the variance")


@dataclass(frozen=True)
class NormalWishart:
    data: Dataset
    m0: Numbers
    beta0: float
    W0: Numbers
    nu0: float

    @cached_property
    def prior(self) -> NormalWisharts:
        return wishart_prior.law(self.data.x.shape[1], self.m0, self.beta0, self.W0, self.nu0)

    @cached_property
    def moments(self) -> ComponentMoments:
        totals = self.data.totals
        return ComponentMoments(np.asarray(float(totals.rows)), totals.mean, totals.root.T @ totals.root)

    @cached_property
    def posterior(self) -> NormalWisharts:
        return self.prior.after(self.moments)

    def reference(self, rng: Generator) -> Reference:
        joint, column = self.posterior, {"column": self.data.x_names}
        precision = entries(joint.scale_root.T @ joint.scale_root, joint.nu)
        return Reference(
            grade="exact",
            method="the Normal-Wishart posterior (2.157)",
            quantities={
                "mu": Quantity(joint.marginals()["mu"], column),
                "precision": Quantity(precision, column | {"other_column": self.data.x_names}),
            },
            log_evidence=float(self.prior.log_marginal(self.moments)),
            mode=single(**joint.mode()),
            draw=joint.draw,
            log_density=joint.logpdf,
            whiten=self._whiten,
        )

    def _whiten(self, theta: Draws) -> Array:
        """Bartlett's decomposition, backwards."""
        joint, d = self.posterior, self.posterior.columns
        bartlett = cholesky(joint.root @ theta["precision"] @ joint.root.T).mT
        of_mean = np.sqrt(joint.beta) * bartlett @ joint.scale_root @ (theta["mu"] - joint.mean)[..., None]
        squares = normal_scores(Gamma((joint.nu - np.arange(d)) / 2, 0.5), diagonal(bartlett) ** 2)
        return np.hstack([of_mean[..., 0], squares, bartlett[:, *np.triu_indices(d, 1)]])

    def log_prior(self, theta: Draws) -> Array:
        return self.prior.logpdf(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.prior.draw(rng, size)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        one = self.prior.components({name: theta[name][:, None] for name in ("mu", "precision")})
        return Prediction(Rows(np.zeros(one.log_constant.shape), one, len(rows)))

    def predictive(self, rows: Dataset) -> Prediction:
        return Prediction(Rows(np.zeros(1), self.prior.after(self.moments.at(None)).predictive(), len(rows)))

    def leave_one_out(self) -> "_LeftOut":
        self.data.need_every_row("Leaving out each row")
        return _LeftOut(self)

    def ml(self) -> Answer:
        n = self.data.count
        try:
            theta = self.prior.maximum_likelihood(self.moments.at(None))  # (2.121-122)
        except BreakdownError:
            raise NoAnswerError(
                "The rows do not spread in every direction, so the likelihood has no maximum."
            ) from None
        precision, own = theta["precision"][0], np.diag(theta["precision"][0])
        errors = single(
            mu=np.sqrt(np.diag(self.moments.scatter) / (n * (n - 1))),
            precision=np.sqrt((precision**2 + np.outer(own, own)) / n),
        )
        return Answer("likelihood", theta, standard_errors=errors)

    def gibbs(self) -> Sweep[Draws]:
        """From the prior and the rows, and not from the posterior that it is judged against."""
        prior, (n, mean, _), rows = self.prior, self.moments, self.data.totals.root
        beta = prior.beta + n
        centre = mean + prior.beta / beta * (prior.mean - mean)

        def step(theta: Draws, rng: Generator) -> Draws:
            """The precision given the mean, which is Wishart; then the mean given the precision."""
            gaps = np.sqrt(prior.beta) * (theta["mu"] - prior.mean), np.sqrt(n) * (theta["mu"] - mean)
            root = np.linalg.qr(np.vstack([*gaps, rows, prior.root]), mode="r")
            return NormalWisharts(centre, beta, root, prior.nu + n + 1).draw(rng)

        return Sweep(lambda rng: {"mu": rng.choice(self.data.x)}, step, lambda theta: theta)


@dataclass(frozen=True)
class _LeftOut:
    """Each row's Student's t given the others, a block at a time, since each has a matrix of its own."""

    companion: NormalWishart

    def logpdf(self, x: Array) -> Array:
        return np.concatenate([self._of(block).logpdf(x[..., block, None, :])[..., 0] for block in self._blocks], -1)

    def draw(self, rng: Generator) -> Array:
        return np.concatenate([self._of(block).draw(rng)[:, 0] for block in self._blocks])

    @property
    def _blocks(self) -> list[slice]:
        return blocks(len(self.companion.data), self.companion.moments.scatter.size)

    def _of(self, block: slice) -> Rows:
        x, (size, mean, scatter) = self.companion.data.x, self.companion.moments
        gaps, others = x[block, None] - mean, max(size - 1, 1)
        left = scatter - size / others * outer(gaps, gaps)
        rest = ComponentMoments(np.full((len(gaps), 1), size - 1), mean - gaps / others, left)
        for row in np.flatnonzero(np.any(diagonal(left) < CANCELLED * diagonal(scatter), axis=(1, 2))):
            weights = (np.arange(len(x)) != block.start + row).astype(float)
            _, rest.mean[row], rest.scatter[row] = moments_of(x, weights, scatters=True)
        return Rows(np.zeros((len(gaps), 1)), self.companion.prior.after(rest).predictive(), 1)
