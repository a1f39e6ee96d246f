"""The likelihood of a regression with no group effects, as a function of its weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayeszoo.analytic.everyday.families import Family, GaussianNoise
from bayeszoo.data.dataset import Array

STEP = 1e-3  # of the differences in the log dispersion


@dataclass(frozen=True, eq=False)
class Rows(ABC):
    """A likelihood of the weights, which run by class if there are several, and then of any log dispersion."""

    X: Array

    @property
    @abstractmethod
    def weights(self) -> Array:
        """Of the rows."""

    @abstractmethod
    def log_likelihood(self, x: Array) -> Array: ...

    @abstractmethod
    def gradients(self, x: Array) -> Array:
        """At each point."""

    @abstractmethod
    def derivatives(self, x: Array) -> tuple[Array, Array]:
        """At one point: the gradient, and minus the Hessian."""

    @abstractmethod
    def start(self) -> Array:
        """With the rough intercept in the first column, as if that held ones."""


@dataclass(frozen=True, eq=False)
class OfFamily(Rows):
    family: Family
    dispersed: bool

    @property
    def weights(self) -> Array:
        return self.family.weights

    def _parts(self, x: Array) -> tuple[Array, Array]:
        a = self.family.offset[:, None] + self.X @ x[:, : self.X.shape[1]].T
        return a, np.exp(x[:, -1]) if self.dispersed else np.ones(len(x))

    def log_likelihood(self, x: Array) -> Array:
        return self.family.log_likelihood(*self._parts(x))

    def gradients(self, x: Array) -> Array:
        a, dispersion = self._parts(x)
        by_weight = self.weights * self.family.derivatives(a.T, dispersion[:, None])[0] @ self.X
        if not self.dispersed:
            return by_weight
        above, below = (self.family.log_likelihood(a, dispersion * np.exp(step)) for step in (STEP, -STEP))
        return np.column_stack([by_weight, (above - below) / (2 * STEP)])

    def derivatives(self, x: Array) -> tuple[Array, Array]:
        a, (dispersion,) = self._parts(x[None])
        score, information = (self.weights * each for each in self.family.derivatives(a[:, 0], dispersion))
        gradient, hessian = score @ self.X, self.X.T @ (self.X * information[:, None])  # (4.96), (4.97)
        if not self.dispersed:
            return gradient, hessian
        near = dispersion * np.exp([-STEP, 0, STEP])
        below, at, above = self.family.log_likelihood(a + np.zeros(3), near)
        low, high = (self.weights * self.family.derivatives(a[:, 0], each)[0] @ self.X for each in near[::2])
        cross, own = (low - high)[:, None] / (2 * STEP), np.full((1, 1), (2 * at - below - above) / STEP**2)
        return np.append(gradient, (above - below) / (2 * STEP)), np.block([[hessian, cross], [cross.T, own]])

    def start(self) -> Array:
        w = np.eye(1, self.X.shape[1])[0] * self.family.level() * np.all(self.X[:, 0] == 1)
        spread = np.std(self.family.rows.target) if isinstance(self.family, GaussianNoise) else 1.0
        return np.append(w, [np.log(spread or 1.0)] * self.dispersed)


@dataclass(frozen=True, eq=False)
class OfClasses(Rows):
    """The first class has no weights."""

    counts: Array  # (rows, classes): each row's weight, under its class

    @property
    def weights(self) -> Array:
        return self.counts.sum(axis=1)

    def log_likelihood(self, x: Array) -> Array:
        return x @ self._pull - self.weights @ self._activations(x)[1]  # (4.108)

    @cached_property
    def _pull(self) -> Array:
        return (self.counts[:, 1:].T @ self.X).ravel()

    def _activations(self, x: Array) -> tuple[Array, Array]:
        """(classes, rows, points), and the log of the sum of their exponentials."""
        a = self.X @ np.ascontiguousarray(x.T).reshape(-1, self.X.shape[1], len(x))
        largest = np.maximum(a.max(axis=0), 0)
        return a, largest + np.log(np.exp(a - largest).sum(axis=0) + np.exp(-largest))

    def gradients(self, x: Array) -> Array:
        a, log_totals = self._activations(x)
        return self._pull - (self.X.T * self.weights @ np.exp(a - log_totals)).reshape(-1, len(x)).T

    def derivatives(self, x: Array) -> tuple[Array, Array]:
        y = special.softmax(np.pad(self.X @ x.reshape(-1, self.X.shape[1]).T, ((0, 0), (1, 0))), axis=1)[:, 1:]
        expected, classes = self.weights[:, None] * y, range(y.shape[1])
        blocks = [
            [self.X.T @ (self.X * (expected[:, k] * ((j == k) - y[:, j]))[:, None]) for j in classes] for k in classes
        ]
        return ((self.counts[:, 1:] - expected).T @ self.X).ravel(), np.block(blocks)  # (4.109), (4.110)

    def start(self) -> Array:
        logs = np.log(self.counts.sum(axis=0) + 0.5)
        return np.outer(logs[1:] - logs[0], np.eye(1, self.X.shape[1])).ravel() * np.all(self.X[:, 0] == 1)
