"""A network of one tanh layer, and the evidence procedure on its Laplace approximation (PRML 5.7.1-2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import LOG_2PI
from bayeszoo.analytic.regression.linear import root_given
from bayeszoo.data.dataset import Array

FURTHEST = 1e8  # the factor by which a precision may leave its first value


def activations(z: Array, u: Array) -> Array:
    """A one and then each hidden unit, (..., rows, 1 + units), for `u` of shape (..., 1 + inputs, units)."""
    hidden = np.tanh(z @ u)
    return np.concatenate([np.ones((*hidden.shape[:-1], 1)), hidden], axis=-1)


class Trained(NamedTuple):
    w: Array  # the first layer row by row, unless it is frozen; then the second
    precisions: Array  # of the first layer, the second, and the noise
    gamma: float = np.nan  # (5.179)
    log_evidence: float = -np.inf  # of this one mode, (5.175)


@dataclass(frozen=True)
class Network:
    z: Array  # the inputs, after a column of ones
    t: Array
    units: int
    precisions: Array  # where `Trained.precisions` start
    frozen: Array | None = None  # the first layer, if it is known

    @cached_property
    def _layer(self) -> Array:
        """Which layer each weight is in."""
        return np.repeat([0, 1], [self.z.shape[1] * self.units * (self.frozen is None), self.units + 1])

    def split(self, w: Array) -> tuple[Array, Array]:
        u, v = w[..., self._layer == 0], w[..., self._layer == 1]
        return u.reshape(*w.shape[:-1], -1, self.units) if self.frozen is None else self.frozen, v

    def linearised(self, w: Array, z: Array) -> tuple[Array, Array]:
        """The output at each row, and its gradient (5.170)."""
        u, v = self.split(w)
        h = activations(z, u)
        if self.frozen is not None:
            return h @ v, h
        by_first = z[:, :, None] * (v[1:] * (1 - h[:, 1:] ** 2))[:, None, :]
        return h @ v, np.column_stack([by_first.reshape(len(z), -1), h])

    def posterior(self, fit: Trained) -> Gaussian:
        """(5.166-167), with the outer-product Hessian (5.84), which is never indefinite."""
        gradients = self.linearised(fit.w, self.z)[1]
        noise = np.full(len(self.t), fit.precisions[2])
        return Gaussian(fit.w, root_given(gradients, noise, fit.precisions[self._layer]))

    def start(self, rng: Generator) -> Trained:
        """A first layer from the prior, scaled so that tanh does not saturate; and a fit that trusts the data."""
        w = rng.standard_normal(len(self._layer)) * self.precisions[self._layer] ** -0.5
        reach = np.sqrt(np.mean(self.z**2, axis=0) * self.z.shape[1] / self.precisions[0]) / 3
        w[self._layer == 0] /= np.repeat(np.maximum(reach, 1), self.units)[: np.sum(self._layer == 0)]
        return Trained(self._descend(w, self.precisions, 30), self.precisions)

    def step(self, fit: Trained, free: Array) -> Trained:
        """Moves towards the mode, and then re-estimates those precisions that are `free`."""
        fit = fit._replace(w=self._descend(fit.w, fit.precisions, 3))
        q, alpha, beta = self.posterior(fit), fit.precisions[self._layer], fit.precisions[2]
        error = np.sum((self.linearised(fit.w, self.z)[0] - self.t) ** 2)
        volume = (np.log(alpha).sum() + len(self.t) * (np.log(beta) - LOG_2PI)) / 2 - q.half_log_det
        gammas = np.bincount(self._layer, 1 - alpha * np.diag(q.covariance))
        counts = np.append(gammas, len(self.t) - gammas.sum())
        squares = np.append(np.bincount(self._layer, fit.w**2), error)
        with np.errstate(all="ignore"):
            best = np.where((counts > 1e-12) & (squares > 0), counts / squares, np.inf)  # (5.178), (5.180)
        best = np.clip(best, self.precisions / FURTHEST, self.precisions * FURTHEST)
        # Half the way, in the logarithm: the mode moves in reply, and the whole way can oscillate.
        precisions = np.where(free, np.sqrt(best) * np.sqrt(fit.precisions), fit.precisions)
        return Trained(fit.w, precisions, gammas.sum(), volume - self._loss(fit.w, fit.precisions))

    def unbounded(self, fit: Trained) -> Array:
        """Which precisions have run to the end of the search."""
        return fit.precisions > self.precisions * FURTHEST / 10

    def log_copies(self, fit: Trained) -> float:
        """Of this mode under the symmetries of 5.1.1: M! 2^M, but fewer where units are idle or alike."""
        if self.frozen is not None:
            return 0.0
        u, v = self.split(fit.w * np.sqrt(fit.precisions[self._layer]))
        own = np.vstack([u, v[1:]]).T
        apart = np.minimum(*(np.linalg.norm(own[:, None] - sign * own, axis=2) for sign in (1, -1)))
        alike, active = np.sum(apart < 0.01, axis=1), np.linalg.norm(own, axis=1) > 0.01
        orders = special.gammaln(self.units + 1) - np.sum(special.gammaln(alike + 1) / alike)
        return float(orders + active.sum() * np.log(2))

    def _loss(self, w: Array, precisions: Array) -> float:
        """(5.176)."""
        u, v = self.split(w)
        misses = activations(self.z, u) @ v - self.t
        return float(precisions[2] * misses @ misses + precisions[self._layer] @ w**2) / 2

    def _descend(self, w: Array, precisions: Array, steps: int) -> Array:
        """Newton's method in the prior's own units, with every curvature taken as positive."""
        sd = precisions[self._layer] ** -0.5
        for _ in range(steps):
            y, gradients = self.linearised(w, self.z)
            hessian = gradients.T @ gradients + self._second_term(w, y - self.t)
            curvatures, axes = np.linalg.eigh(precisions[2] * hessian * np.outer(sd, sd) + np.eye(len(w)))
            gradient = sd * precisions[2] * ((y - self.t) @ gradients) + w / sd
            step = sd * (axes @ (gradient @ axes / np.maximum(np.abs(curvatures), 0.01)))
            loss = self._loss(w, precisions)
            for length in 0.5 ** np.arange(30):
                if self._loss(w - length * step, precisions) <= loss * (1 + 1e-14):
                    w = w - length * step
                    break
        return w

    def _second_term(self, w: Array, misses: Array) -> Array:
        """The second term of the Hessian (5.83), which joins only the weights of one unit."""
        second = np.zeros((len(w), len(w)))
        u, v = self.split(w)
        for unit in range(self.units if self.frozen is None else 0):
            h = np.tanh(self.z @ u[:, unit])
            into = np.arange(unit, u.size, self.units)
            out = u.size + 1 + unit
            second[into, out] = second[out, into] = (misses * (1 - h**2)) @ self.z
            second[np.ix_(into, into)] = self.z.T * (-2 * v[1 + unit] * misses * h * (1 - h**2)) @ self.z
        return second
