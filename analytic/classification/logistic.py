"""A linear model with a Gaussian prior and a logistic link (PRML 4.5)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.classification import irls, sigmoid
from bayeszoo.analytic.core import sites
from bayeszoo.analytic.core.algorithms import Answer, BreakdownError, Iteration
from bayeszoo.analytic.core.companion import NoAnswerError, Prediction
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.integration.hamiltonian import anneal
from bayeszoo.analytic.integration.nodes import Nodes, missing
from bayeszoo.analytic.integration.quadrature import MAX_DIMENSIONS, integrate
from bayeszoo.analytic.regression.linear import root_given
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import Design
from bayeszoo.data.errors import InputError

# The reference's budget, in rows times evaluations; and the fewest evaluations that can give one.
WORK, FEWEST_EVALUATIONS, MAX_ROWS = 4e8, 4096, 250_000
ANNEALING_WORK = 4 * WORK  # spent only where there would be no reference without it
MAX_WEIGHTS = 501
WIDEST_PRIOR = 1e12  # in log odds: past it the sigmoid is a step to within rounding


@dataclass(frozen=True)
class Logistic:
    """w ~ N(m0, diag(1/alpha)) and t ~ Bernoulli(σ(Φw))."""

    data: Dataset
    design: Design
    alpha: Array
    m0: Array | float = 0.0
    fewest: int = FEWEST_EVALUATIONS  # that its reference may take, however costly each is

    @cached_property
    def prior(self) -> Gaussian:
        return Gaussian(np.zeros(len(self.alpha)) + self.m0, np.diag(np.sqrt(self.alpha)))

    @cached_property
    def signed(self) -> Array:
        return signed_rows(self.design.features(self.data.x), self.data.target)

    @cached_property
    def laplace(self) -> Gaussian:
        return irls.maximise(self.signed, self.alpha, m0=self.m0)[0]

    def log_joint(self, w: Array) -> Array:
        return self.prior.logpdf(w) + sigmoid.log_likelihoods(self.signed, w)

    @cached_property
    def nodes(self) -> Nodes:
        """With a fixed seed, so that the reference and every prediction rest on the same points."""
        rows, weights = self.signed.shape
        if rows > MAX_ROWS:
            return missing(weights, f"integrating over more than {MAX_ROWS:,} rows takes too long")
        most = int(np.clip(WORK / (rows + 10 * weights) / (1 + weights / 100), self.fewest, 2**20))
        near = weights <= MAX_DIMENSIONS or rows > 500 * weights
        guess = self.laplace if near else self._given_sites(self._rough_sites)
        # On its own side a row holds nothing back, so the tails reach towards the prior's: as if a third of the rows.
        tempered = np.linalg.qr(np.vstack([guess.root, np.diag(np.sqrt(2 * self.alpha))]) / np.sqrt(3), "r")
        nodes = integrate(self.log_joint, [guess], np.random.default_rng(0), most, Gaussian(guess.mean, tempered))
        return self._annealed() if nodes.grade == "none" else nodes

    @cached_property
    def _rough_sites(self) -> sites.Sites:
        """In many dimensions the mass lies far from the mode, so a few steps of EP say where to look."""
        iteration = self.ep()
        state = first = iteration.start(np.random.default_rng(0))
        try:
            for _ in range(15):
                state = iteration.step(state)[0]
        except BreakdownError:
            return first.sites
        return state.sites

    def _annealed(self) -> Nodes:
        """Where a plane nearly separates the classes, each row is a wall that no Gaussian fits.

        The rows reach at most as many axes as there are rows. Along the rest, prior times sites is exact.
        """
        factors, rng = self._rough_sites, np.random.default_rng(0)
        q, (mean, _, log_mass) = self._given_sites(factors), self._marginals(factors)
        left, sizes, axes = np.linalg.svd(self.signed @ q.factor, full_matrices=False)
        loadings = left * sizes

        def excess(z: Array) -> tuple[Array, Array]:
            a = mean + z @ loadings.T
            value, gradient = sigmoid.log_and_gradient(a)
            value -= (factors.shift - factors.precision / 2 * a) * a
            return log_mass + value.sum(axis=1), (gradient - factors.shift + factors.precision * a) @ loadings

        nodes = anneal(excess, len(axes), rng, int(ANNEALING_WORK / len(mean) / (1 + len(axes) / 100)))
        z = rng.standard_normal((len(nodes.points), len(self.alpha)))
        z += (nodes.points - z @ axes.T) @ axes
        return replace(nodes, points=q.mean + z @ q.factor.T)

    def reference(self, of: str = "") -> Reference:
        nodes, design = self.nodes, self.design
        return nodes.reference(
            {"w": nodes.quantity(design.named(nodes.points)["w"], {"weight": design.names})},
            of=of,
            mode=design.named(self.laplace.mean[None]),
            draw=lambda rng, size: design.named(nodes.draw(rng, size)),
            log_density=lambda theta: self.log_joint(theta[design.variable]) - nodes.log_evidence,
            canonical=design.complete,
        )

    def given(self, w: Array, rows: Dataset) -> Prediction:
        a = w @ self.design.features(rows.x).T
        return Prediction(Categorical(special.expit(np.stack([-a, a], axis=-1))), Normal(a, 0.0))

    def predictive_nodes(self) -> Nodes:
        if self.nodes.grade == "none":
            raise NoAnswerError(f"The reference is {self.nodes.method}. Predict from a fitted method.")
        return self.nodes.thinned(8192)

    def predictive(self, rows: Dataset) -> Prediction:
        """(4.145). The function is the activation, given by its mean and sd."""
        features, few = self.design.features(rows.x), self.predictive_nodes()
        probabilities = np.empty((len(features), 2))
        for start in range(0, len(features), 32):
            odds = np.exp(np.clip(features[start : start + 32] @ few.points.T, -700, 700))
            zero = 1 / (1 + odds)
            probabilities[start : start + 32] = np.column_stack([zero @ few.weights, zero * odds @ few.weights])
        mean = self.nodes.weights @ self.nodes.points
        root = np.linalg.qr(np.sqrt(self.nodes.weights)[:, None] * (self.nodes.points - mean), mode="r")
        activation = Normal(features @ mean, np.linalg.norm(features @ root.T, axis=1))
        return Prediction(Categorical(probabilities), activation)

    def answer(self, q: Gaussian, rng: Generator, size: int) -> Answer:
        return Answer("approximation", self.design.named(q.draw(rng, size)), {"w": q.projected(self.design.raw_map)})

    def _answer_of_sites(self, factors: sites.Sites, rng: Generator, size: int) -> Answer:
        return self.answer(self._given_sites(factors), rng, size)

    def _given_sites(self, factors: sites.Sites) -> Gaussian:
        root = root_given(self.signed, factors.precision, self.alpha)
        return Gaussian(irls.solved(root, factors.shift @ self.signed + self.alpha * self.m0), root)

    def _marginals(self, factors: sites.Sites) -> sites.Marginals:
        q = self._given_sites(factors)
        mean = self.signed @ q.mean
        log_mass = self.prior.half_log_det - q.half_log_det + factors.shift @ mean / 2
        log_mass += (self.alpha * self.m0) @ (q.mean - self.m0) / 2
        return sites.Marginals(mean, q.variance_of(self.signed), float(log_mass))

    def vb(self) -> Iteration[Array]:
        """The local bound (10.144) on each row is a Gaussian site, set by that row's ξ."""

        def bounds(xi: Array) -> sites.Sites:
            curvature = np.tanh(xi / 2) / (4 * xi)  # λ(ξ), (10.150)
            return sites.Sites(2 * curvature, np.full(len(xi), 0.5))  # (10.157-158)

        def step(xi: Array) -> tuple[Array, float]:
            factors = bounds(xi)
            mean, variance, log_mass = self._marginals(factors)
            bound = log_mass + np.sum(special.log_expit(xi) - xi / 2 + factors.precision * xi**2 / 2)  # (10.164)
            return np.sqrt(variance + mean**2 + 1e-200), float(bound)  # (10.163)

        return Iteration(
            start=lambda rng: np.abs(self.signed @ self.laplace.mean) + 1e-100,
            step=step,
            finish=lambda xi, rng, size: self._answer_of_sites(bounds(xi), rng, size),
            objective="lower bound",
        )

    def ep(self) -> Iteration[sites.State]:
        """It starts from the sites of the Laplace approximation, which a wide prior cannot throw far."""
        a = self.signed @ self.laplace.mean
        precision = special.expit(a) * special.expit(-a)
        first = sites.Sites(precision, special.expit(-a) + precision * a)
        return sites.propagation(sigmoid.log_average, self._marginals, first, self._answer_of_sites)


class LogisticCompanion(ABC):
    """The prior and the predictions of a companion whose settings make one such model."""

    link: ClassVar[str] = "logit"

    @property
    @abstractmethod
    def weights(self) -> Logistic: ...

    def log_prior(self, theta: Draws) -> Array:
        return self.weights.prior.logpdf(theta[self.weights.design.variable])  # (4.140), (7.80)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self.weights.design.named(self.weights.prior.draw(rng, size))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return self.weights.given(theta[self.weights.design.variable], rows)  # (7.108)

    def predictive(self, rows: Dataset) -> Prediction:
        return self.weights.predictive(rows)


def signed_rows(features: Array, t: Array) -> Array:
    return np.ascontiguousarray(features * (2 * t - 1)[:, None])


def check_weights(design: Design, data: Dataset, alpha: Array) -> None:
    if len(alpha) > MAX_WEIGHTS:
        raise InputError(f"There are {len(alpha):,} weights; the limit is {MAX_WEIGHTS}. Use fewer inputs.")
    reach = np.abs(design.features(data.x)).max(axis=0) / np.sqrt(alpha)
    if not reach.max() <= WIDEST_PRIOR:
        name = design.names[np.flatnonzero(design.raw_map.any(axis=1))[np.argmax(reach)]]
        raise InputError(
            f"The prior lets w[{name}] move the log odds by {reach.max():.2g}; the limit is "
            f"{WIDEST_PRIOR:g}. Raise alpha, or leave it out to have it follow the data's scale."
        )
