"""The groups' sds and correlations and the likelihood's dispersion: all that is left once effects are integrated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.analytic.everyday.priors import Independent
from bayeszoo.data.dataset import Array
from bayeszoo.data.design.terms import Terms


@dataclass(frozen=True)
class Scales:
    """A point holds the log sds, any log dispersion, and the inverse tanh of each partial correlation."""

    terms: Terms

    @cached_property
    def positive(self) -> Independent:
        priors = self.terms.in_force
        return Independent(priors["sd"] + priors.get(self.terms.dispersion, []))

    @property
    def sds(self) -> int:
        return len(self.terms.groups.sd_names)

    @property
    def size(self) -> int:
        return len(self.positive.priors) + len(self.terms.groups.corr_names)

    @cached_property
    def _shapes(self) -> Array:
        """Under LKJ the partial correlations are independent, each a Beta(shape, shape) on (-1, 1)."""
        blocks = self.terms.groups.blocks
        owners = np.searchsorted([block.stop for block in blocks], self.terms.groups.pairs[0], side="right")
        ends = np.array([block.stop for block in blocks], dtype=int)[owners]
        return self.terms.etas[owners] + (ends - self.terms.groups.pairs[0] - 2) / 2

    def log_prior_of_points(self, points: Array) -> Array:
        logs, angles = np.hsplit(points, [len(self.positive.priors)])
        log_cosh = np.logaddexp(angles, -angles) - np.log(2)
        of_angles = -2 * self._shapes * log_cosh - special.betaln(self._shapes, 0.5)
        return self.positive.logpdf(np.exp(logs)) + logs.sum(axis=1) + of_angles.sum(axis=1)

    def draw_points(self, rng: Generator, size: int) -> Array:
        partials = 2 * rng.beta(self._shapes, self._shapes, (size, len(self._shapes))) - 1
        return np.hstack([np.log(self.positive.draw(rng, size)), np.arctanh(partials.clip(-1 + 1e-12, 1 - 1e-12))])

    def _correlation_root(self, points: Array) -> Array:
        root = np.zeros((len(points), self.sds, self.sds))
        left = np.ones((len(points), self.sds))  # of each row's unit length
        for angle, first, second in zip(points.T[len(self.positive.priors) :], *self.terms.groups.pairs, strict=True):
            root[:, second, first] = left[:, second] * np.tanh(angle)
            left[:, second] /= np.cosh(angle)
        return root + left[:, :, None] * np.eye(self.sds)

    def roots(self, points: Array) -> list[Array]:
        """For each grouping, (points, k, k): the Cholesky factor of one level's covariance."""
        root = np.exp(points[:, : self.sds, None]) * self._correlation_root(points)
        return [root[:, own, own] for own in self.terms.groups.sds]

    def dispersion(self, points: Array) -> Array:
        return np.exp(points[:, self.sds]) if self.terms.dispersion else np.ones(len(points))

    def named(self, points: Array) -> Draws:
        root, (first, second) = self._correlation_root(points), self.terms.groups.pairs
        found = {self.terms.dispersion: self.dispersion(points)} if self.terms.dispersion else {}
        others = {"sd": np.exp(points[:, : self.sds]), "corr": np.sum(root[:, first] * root[:, second], axis=2)}
        return found | {name: values for name, values in others.items() if values.shape[1]}

    def correlations(self, theta: Draws) -> Array:
        """(draws, sds, sds). A correlation that is undefined, since an sd is zero, counts as zero."""
        matrix, (first, second) = np.tile(np.eye(self.sds), (len(theta["sd"]), 1, 1)), self.terms.groups.pairs
        if len(first):
            matrix[:, first, second] = matrix[:, second, first] = np.nan_to_num(theta["corr"])
        return matrix

    def log_prior(self, theta: Draws) -> Array | float:
        """Of the scales as they are stated."""
        groups, names = self.terms.groups, [name for name in ("sd", self.terms.dispersion) if name in theta]
        total = self.positive.logpdf(np.column_stack([theta[name] for name in names])) if self.size else 0.0
        if not self.sds:
            return total
        matrix = self.correlations(theta)
        total -= np.sum(special.betaln(self._shapes, 0.5))
        for block, eta in zip(groups.blocks, self.terms.etas, strict=True):
            total += (eta - 1) * np.linalg.slogdet(matrix[:, block, block])[1]
        return total

    def log_density_of_effects(self, theta: Draws) -> Array | float:
        if not self.sds:
            return 0.0
        groups, matrix, total = self.terms.groups, self.correlations(theta), np.zeros(len(theta["u"]))
        for own, effects in zip(groups.sds, groups.effects, strict=True):
            sd, within = theta["sd"][:, own], matrix[:, own, own]
            z = theta["u"][:, effects].reshape(len(sd), -1, sd.shape[1]) / sd[:, None]
            log_det = np.linalg.slogdet(within)[1] + np.sum(2 * np.log(sd) + LOG_2PI, axis=1)
            total -= (np.sum(z @ np.linalg.inv(within) * z, axis=(1, 2)) + z.shape[1] * log_det) / 2
        return total
