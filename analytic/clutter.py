"""A Gaussian's mean in background clutter (PRML 10.7.1), by quadrature over all of its modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core import sites
from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import Choice, Prediction, Settings
from bayeszoo.analytic.core.defaults import in_force, maximise, spread
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.laws import Normal, Values
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.core.tabulated import Blend
from bayeszoo.analytic.integration.modes import evaluate, find_modes
from bayeszoo.analytic.integration.nodes import Nodes
from bayeszoo.analytic.integration.quadrature import integrate
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError

MAX_ROWS = 20_000
SEARCH_ROWS = 200
CLEAR_GAIN = 3  # in log evidence
WIDEST = 1e9  # the most signal sds from center to a row, or across the prior


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    x, name = data.target, data.y_names[0]
    if len(x) > MAX_ROWS:
        raise InputError(f"There are {len(x):,} rows, and the limit is {MAX_ROWS:,}. Fit a sample of them.")
    if "a" in given or "b" in given:
        chosen = {"center": Choice(0.0, "zero, since a variance was given")}
        chosen["sigma"] = Choice(1.0, "the book's, since a variance was given")
    else:
        chosen = {"center": Choice(float(x.mean()), f"the mean of {name}")}
    chosen = _about_center(data, given, chosen)
    if not given.keys() & {"a", "b", "center"}:
        apart, few = _about_center(data, given, _clutter_alone(data, given["w"])), _evenly_ranked(data, SEARCH_ROWS)
        before, after = (Clutter(few, **in_force(each, given)).rough_evidence() for each in (chosen, apart))
        chosen = apart if after > before + CLEAR_GAIN else chosen
    values = in_force(chosen, given)
    center, sigma = values["center"], values["sigma"]
    if max(np.abs(x - center).max(), values["b"] ** 0.5) > WIDEST * sigma:
        raise InputError(
            f"Column {name!r} or the prior reaches over {WIDEST:g} times sigma from center. Set center, or raise sigma."
        )
    return chosen


def _about_center(data: Dataset, given: Settings, chosen: dict[str, Choice]) -> dict[str, Choice]:
    """With the variances and `sigma` that `chosen` lacks."""
    x, name = data.target, data.y_names[0]
    variance = float(spread(x) ** 2 + (x.mean() - in_force(chosen, given)["center"]) ** 2)
    chosen = {
        "a": Choice(variance, f"the mean square of {name} about center"),
        "b": Choice(10 * variance, f"ten times the mean square of {name} about center"),
    } | chosen
    values = in_force(chosen, given)
    return chosen if "sigma" in values else chosen | {"sigma": _best_sigma(data, values)}


def _clutter_alone(data: Dataset, w: float) -> dict[str, Choice]:
    """A distant signal distorts the column's moments. EM (PRML 9.2.2) separates it, as the narrower component."""
    mean, sd = data.target.mean(), spread(data.target)
    z = (_evenly_ranked(data, SEARCH_ROWS).target - mean) / sd
    means = np.column_stack([np.quantile(z, np.linspace(0.05, 0.95, 10)), np.zeros(10)])[..., None]  # ten starts
    variances = np.array([[0.05], [1.0]])
    for _ in range(50):
        terms = np.log([[1 - w], [w]]) + Normal(means, np.sqrt(variances)).logpdf(z)
        shares = special.softmax(terms, axis=1)
        counts = shares.sum(axis=2, keepdims=True) + 1  # with one more row, so that neither collapses
        means = (np.sum(shares * z, axis=2, keepdims=True) + means) / counts
        variances = (np.sum(shares * (z - means) ** 2, axis=2, keepdims=True) + 0.01) / counts
        variances[:, 1] = variances.max(axis=1)
    best, origin = np.argmax(special.logsumexp(terms, axis=1).sum(axis=1)), "the rows that EM takes for clutter"
    return {
        "center": Fitted(float(mean + sd * means[best, 1, 0]), f"the mean of {origin}"),
        "a": Fitted(float(sd**2 * variances[best, 1, 0]), f"the variance of {origin}"),
    }


def _best_sigma(data: Dataset, values: Settings) -> Choice:
    few = _evenly_ranked(data, SEARCH_ROWS)
    guess = float(spread(data.target)) / 10
    choice = maximise(lambda sigma: Clutter(few, sigma=sigma, **values).rough_evidence(), guess, decades=1.5)
    return choice if len(few) == len(data) else choice.described(f"{choice.origin}, on {len(few)} rows")


def _evenly_ranked(data: Dataset, count: int) -> Dataset:
    ranks = np.unique(((np.arange(count) + 0.5) * len(data) / count).astype(int))
    return data.take(np.argsort(data.target)[ranks])


@dataclass(frozen=True)
class Clutter:
    """Inside, everything is in units of sigma from center, where the book's equations hold as printed."""

    data: Dataset
    w: float
    a: float
    b: float
    sigma: float
    center: float

    @cached_property
    def _x(self) -> Array:
        return (self.data.target - self.center) / self.sigma

    @cached_property
    def _prior(self) -> Normal:
        return Normal(0.0, self.b**0.5 / self.sigma)

    @cached_property
    def _background(self) -> Array:
        """ln of w N(x|0, a) for each row; like `_signal`, it is a density in the user's units."""
        return np.log(self.w) + Normal(self.center, self.a**0.5).logpdf(self.data.target)

    def _signal(self, mean: Values, variance: Values = 0.0) -> Array:
        return np.log((1 - self.w) / self.sigma) + Normal(mean, np.sqrt(1 + variance)).logpdf(self._x)

    def _log_joint(self, theta: Array) -> Array:
        blocks = np.array_split(theta, 1 + len(theta) * len(self._x) // 2**16)
        terms = [np.logaddexp(self._signal(block), self._background).sum(axis=1) for block in blocks]
        return self._prior.logpdf(theta[:, 0]) + np.concatenate(terms)  # (10.209-211)

    def rough_evidence(self) -> float:
        """By an even grid near the rows. Further out, every row is clutter."""
        step = min(len(self._x) ** -0.5, float(self._prior.sd))
        cells = np.unique(np.round(self._x)[:, None] + np.arange(-6, 7))
        count = min(int(np.ceil(1 / step)), 64)
        theta = (cells[:, None] + (np.arange(count) + 0.5) / count - 0.5).reshape(-1, 1)
        further = max(1 - np.sum(self._prior.cdf(cells + 0.5) - self._prior.cdf(cells - 0.5)), 1e-300)
        near = special.logsumexp(self._log_joint(theta)) - np.log(count)
        return float(np.logaddexp(near, np.log(further) + self._background.sum()))

    @cached_property
    def _modes(self) -> list[Gaussian]:
        """Every mode is near a row or the prior's centre. EM from many of them leaves few for Newton's method."""
        theta = np.append((_evenly_ranked(self.data, 100).target - self.center) / self.sigma, 0.0)[:, None]
        for _ in range(10):
            shares = special.expit(self._signal(theta) - self._background)
            theta = (shares @ self._x / (shares.sum(axis=1) + self._prior.sd**-2))[:, None]
        theta = theta[np.unique(np.round(2 * theta), return_index=True)[1]]
        return find_modes(self._log_joint, theta[np.argsort(-evaluate(self._log_joint, theta))[:16]])

    @cached_property
    def _nodes(self) -> Nodes:
        """The prior is a guess too: when all the rows are clutter, it is the posterior."""
        guesses = [*self._modes, Gaussian(np.zeros(1), np.eye(1) / self._prior.sd)]
        most = int(np.clip(2e8 / len(self._x), 2**14, 2**19))
        return integrate(self._log_joint, guesses, np.random.default_rng(0), most)

    def _named(self, theta: Array) -> Draws:
        return {"theta": self.center + self.sigma * theta.ravel()}

    def reference(self, rng: Generator) -> Reference:
        nodes = self._nodes

        def log_density(theta: Draws) -> Array:
            inside = (theta["theta"][:, None] - self.center) / self.sigma
            return self._log_joint(inside) - np.log(self.sigma) - nodes.log_evidence

        return nodes.reference(
            {"theta": nodes.quantity(self._named(nodes.points)["theta"])},
            mode=self._named(self._modes[0].mean),
            draw=lambda rng, size: self._named(nodes.draw(rng, size)),
            log_density=log_density,
        )

    def log_prior(self, theta: Draws) -> Array:
        return Normal(self.center, self.b**0.5).logpdf(theta["theta"])

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return {"theta": rng.normal(self.center, self.b**0.5, size)}

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        signal = np.broadcast_to(theta["theta"][:, None], (len(theta["theta"]), len(rows)))
        means = np.stack([signal, np.full(signal.shape, self.center)])
        sds = np.array([self.sigma, self.a**0.5])[:, None, None]
        return Prediction(Blend(Normal(means, sds), np.array([1 - self.w, self.w])))

    def predictive(self, rows: Dataset) -> Prediction:
        few = self._nodes.thinned(1024)
        means = np.append(self._named(few.points)["theta"], self.center)[:, None]
        sds = np.append(np.full(len(few.weights), self.sigma), self.a**0.5)[:, None]
        parts = Normal(np.broadcast_to(means, (len(means), len(rows))), sds)
        return Prediction(Blend(parts, np.append((1 - self.w) * few.weights, self.w)))

    def _marginals(self, factors: sites.Sites) -> sites.Marginals:
        variance = 1 / (self._prior.sd**-2 + factors.precision.sum())
        mean = variance * factors.shift.sum()
        with np.errstate(invalid="ignore"):
            log_mass = np.log(variance**0.5 / self._prior.sd) + mean * factors.shift.sum() / 2
        return sites.Marginals(mean, variance, float(log_mass))

    def _answer(self, factors: sites.Sites, rng: Generator, size: int) -> Answer:
        q = self._marginals(factors)
        law = Normal(self.center + self.sigma * q.mean, self.sigma * q.variance**0.5)
        return Answer("approximation", {"theta": rng.normal(law.loc, law.scale, size)}, {"theta": law})

    def _sites(self, signal: Array) -> sites.Sites:
        """Each row counts by its probability of being signal, given the log density of that."""
        shares = special.expit(signal - self._background)
        return sites.Sites(shares, shares * self._x)

    def vb(self) -> Iteration[sites.Sites]:
        """q(theta) q(z), where z says which rows are signal."""

        def step(factors: sites.Sites) -> tuple[sites.Sites, float]:
            mean, variance, _ = self._marginals(factors)
            signal, ratio = self._signal(mean) - variance / 2, variance / self._prior.sd**2
            divergence = (ratio + (mean / self._prior.sd) ** 2 - 1 - np.log(ratio)) / 2
            return self._sites(signal), float(np.logaddexp(signal, self._background).sum() - divergence)

        return Iteration(lambda rng: self._sites(self._signal(self._modes[0].mean)), step, self._answer, "lower bound")

    def ep(self) -> Iteration[sites.State]:
        def tilt(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
            signal = self._signal(mean, variance)
            log_z = np.logaddexp(signal, self._background)  # (10.216)
            rho, pull = np.exp(signal - log_z), (self._x - mean) / (1 + variance)  # (10.219)
            return log_z, rho * pull, rho / (1 + variance) - rho * (1 - rho) * pull**2  # (10.217-218)

        return sites.propagation(tilt, self._marginals, self._sites(self._signal(self._modes[0].mean)), self._answer)
