"""A regression with no group effects: its mode and maximum by Newton's method (PRML 4.3.3-4), and its integral."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.everyday.ascent import Ascent
from bayeszoo.analytic.everyday.families import Family, GaussianNoise
from bayeszoo.analytic.everyday.priors import Independent, WeightPriors
from bayeszoo.analytic.integration.nodes import Nodes, missing
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.data.dataset import Array

WORK, MOST_WORK, FEWEST_EVALUATIONS = 3e8, 5e9, 4096  # the work is evaluations times rows, and times classes
CACHE = 60_000  # numbers that are worked on at once
STEP = 1e-3  # of the differences in the log dispersion
NO_PRIORS = Independent(())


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
        w = x.reshape(len(x), -1, self.X.shape[1])
        a = self.X @ w.transpose(1, 2, 0)
        largest = np.maximum(a.max(axis=0), 0)
        log_totals = largest + np.log(np.exp(a - largest).sum(axis=0) + np.exp(-largest))
        return x @ (self.counts[:, 1:].T @ self.X).ravel() - self.weights @ log_totals  # (4.108)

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


@dataclass(frozen=True)
class Flat:
    """The likelihood alone if there is no prior."""

    rows: Rows
    prior: WeightPriors | None = None
    of_dispersion: Independent = NO_PRIORS
    jacobian: bool = True  # of the dispersion's logarithm

    def _of_dispersion(self, logs: Array) -> Array:
        return self.of_dispersion.logpdf(np.exp(logs)) + self.jacobian * logs.sum(axis=1)

    def log_joint(self, x: Array) -> Array:
        step = max(4, CACHE * self.rows.X.shape[1] // (len(self.rows.X) * x.shape[1]))
        total = np.concatenate([self.rows.log_likelihood(x[at : at + step]) for at in range(0, len(x), step)])
        if self.prior is None:
            return total
        w, logs = np.hsplit(x, [len(self.prior.priors)])
        return total + self.prior.logpdf(w) + self._of_dispersion(logs)

    @np.errstate(all="ignore")
    def step(self, at: Ascent) -> Ascent:
        """Newton's, halved until it gains. Under a Student's t prior it is EM's."""
        x, (gradient, hessian) = at.x, self.rows.derivatives(at.x)
        if self.prior is not None:
            w = x[: len(self.prior.priors)]
            slopes, curvatures = self.prior.precision_at(w) * (self.prior.center - w), self.prior.precision_at(w)
            if self.of_dispersion.priors:
                below, here, above = self._of_dispersion(x[-1] + STEP * np.array([[-1], [0], [1]]))
                slopes = np.append(slopes, (above - below) / (2 * STEP))
                curvatures = np.append(curvatures, (2 * here - below - above) / STEP**2)
            gradient, hessian = gradient + slopes, hessian + np.diag(curvatures)
        sizes = np.sqrt(np.abs(np.diag(hessian))) + 1e-150
        values, vectors = linalg.eigh(hessian / np.outer(sizes, sizes))
        axes = vectors / np.sqrt(np.maximum(np.abs(values), 1e-15)) / sizes[:, None]
        value, move = self.log_joint(x[None])[0], gradient @ axes
        move /= max(1, np.abs(axes @ move)[len(x) // self.rows.X.shape[1] * self.rows.X.shape[1] :].sum() / 2)
        for _ in range(60):
            if (reached := self.log_joint((x + axes @ move)[None])[0]) >= value - 1e-13 * abs(value):
                return Ascent(x + axes @ move, axes, float(reached), float(np.linalg.norm(move)))
            move /= 2
        return Ascent(x, axes, float(value), 0.0)

    def mode_from(self, x: Array, most: int = 500) -> Ascent:
        at = Ascent(x, np.eye(len(x)))
        for _ in range(most):
            if (at := self.step(at)).moved < 1e-6:
                break
        return at

    @cached_property
    def mode(self) -> Ascent:
        return self.mode_from(self.rows.start())

    @property
    def laplace_evidence(self) -> float:
        """(4.137), less a constant."""
        return self.mode.value + float(np.linalg.slogdet(self.mode.axes)[1])

    def nodes(self) -> Nodes:
        guess, size = self.mode.gaussian, len(self.mode.x)
        work = (len(self.rows.X) * (size // self.rows.X.shape[1]) + 10 * size) * (1 + size / 200)
        if work * FEWEST_EVALUATIONS > MOST_WORK or self.prior is None:
            return missing(size, "integrating over so many rows and weights takes too long")
        # Where classes are nearly separated, or counts are all zero, the tails reach towards the prior's.
        loose = np.pad(np.sqrt(2) / self.prior.scale, (0, len(self.of_dispersion.priors)))
        tails = Gaussian(guess.mean, np.linalg.qr(np.vstack([guess.root, np.diag(loose)]) / np.sqrt(3), "r"))
        most = int(np.clip(WORK / work, FEWEST_EVALUATIONS, 2**18))
        nodes = integrate(self.log_joint, [guess], np.random.default_rng(0), most, tails)
        if nodes.grade == "none":
            return integrate(
                self.log_joint, [guess], np.random.default_rng(0), int(min(MOST_WORK / work, 2**20)), tails
            )
        return nodes
