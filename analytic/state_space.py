"""A structural time series, by the Kalman filter and smoother (PRML 13.3)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Iteration, Sweep
from bayeszoo.analytic.core.companion import Choice, Hidden, Numbers, Prediction, Settings, with_noise
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.everyday.defaults import USUAL, moments
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.components import MAX_SEASON, Components
from bayeszoo.data.design.priors import Prior
from bayeszoo.data.design.sequences import Grid, series_of, steps_of
from bayeszoo.data.errors import InputError

if TYPE_CHECKING:
    from bayeszoo.analytic.sequences.structural import Structural
    from bayeszoo.analytic.sequences.structural_maximum import Maximum
    from bayeszoo.analytic.sequences.structural_posterior import Posterior

MAX_WEIGHTS = 100
PLAIN: Settings = {"trend": "level", "season": 0, "ar": 0, "noise": True}
STATIONARY: Settings = {"trend": "none", "ar": 2, "noise": False}
PRICE = 2  # in log likelihood, of each parameter of a shape that was not asked for. AIC's is 1.
CHOOSING_STEPS = 1000  # the first of each series, by which the shape is chosen
FEWEST_CHOOSING = 12  # rows
UNIT_ROOT = 14  # Dickey and Fuller's 5% point of n (1 - root). Below it, a return to the mean is not to be trusted.


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    """Whatever is left open of the shape is chosen by one-step predictions."""
    chosen = {name: Choice(value, "the default") for name, value in PLAIN.items()}
    early = data.take(np.flatnonzero(steps_of(data) < steps_of(data).min() + CHOOSING_STEPS)[: 2 * CHOOSING_STEPS])
    if len(shapes := _shapes(early, given)) > 1:
        candidates = [_candidate(early, {**given, **shape}) for shape in shapes]
        scored = np.all([each.settled() for each in candidates], axis=0)
        for name, value in shapes[int(np.argmax([_score(each, scored) for each in candidates]))].items():
            others = {str(shape[name]) for shape in shapes} - {str(value)}
            if others and (value != PLAIN[name] or name in ("trend", "season")):
                chosen[name] = Choice(value, f"predicts better than {' and '.join(sorted(others)).lower()}")
    return chosen | _priors(data, {name: choice.value for name, choice in chosen.items()} | dict(given))


def _shapes(data: Dataset, given: Settings) -> list[Settings]:
    """A level, a slope or a stationary series, each with any season of the calendar that the rows repeat."""
    stated = {name: given[name] for name in PLAIN if name in given}
    if len(data) < FEWEST_CHOOSING or not np.ptp(data.target) or stated.keys() - {"season"}:
        return []
    longest = np.bincount(series_of(data)).max()
    seasons = [0, *(each for each in data.timeline.periods if each <= MAX_SEASON and 2 * each < longest)]
    named = "".join(given.get("priors", {}))
    kinds = [{}, {"trend": "slope"}, *[STATIONARY] * (not stated and "sd[" not in named)]
    return [
        {**PLAIN, **kind, "season": season} for season in ([stated["season"]] if stated else seasons) for kind in kinds
    ]


def _candidate(data: Dataset, given: Settings) -> StateSpace:
    given = {**given, "priors": {}}  # they may name a component that this shape lacks
    return StateSpace(data, **{name: choice.value for name, choice in _priors(data, given).items()} | given)


def _score(candidate: StateSpace, scored: Array) -> float:
    """Of the rows after the start. The evidence would mostly count how vague the priors of the start are."""
    posterior = candidate.posterior
    scales = posterior.scales(posterior.modes[0].x[None])
    w = posterior.weights(scales).mean
    theta = posterior.named(scales, w)
    if candidate.ar and len(candidate.data) * (1 - np.abs(np.roots([1, *-theta["phi"][0]])).max()) < UNIT_ROOT:
        return -np.inf
    terms = candidate.one_step(theta).logpdf(candidate.data.target)[0]
    return float(terms[scored].sum()) - PRICE * (len(posterior.modes[0].x) + w.size)


def _priors(data: Dataset, given: Settings) -> dict[str, Choice]:
    y, name, ones = data.target, data.y_names[0], np.ones(len(data))
    if len(data) < 3 or not np.ptp(y):
        cause = "is constant" if len(data) > 2 else "has fewer than three rows"
        raise InputError(f"Column {name!r} {cause}, so there is no change in it to model.")
    if len(data.x_names) > MAX_WEIGHTS:
        raise InputError(f"There are {len(data.x_names):,} inputs; the limit is {MAX_WEIGHTS}. Choose fewer with --x.")
    intercept = given.get("intercept", data.intercept)
    constant = intercept or given["trend"] != "none"
    (mean, sd), (center, widths) = moments(y, ones, constant), moments(data.x, ones, constant)
    order = np.argsort(Grid.over(data).places(data))
    changes = np.diff(y[order])[np.diff(series_of(data)[order]) == 0]
    change = float(np.sqrt(np.mean(changes**2))) if changes.any() else float(sd)
    centred = constant and bool(data.x_names) and not {"Intercept", "w[Intercept]"} & set(given.get("priors", {}))
    chosen = {
        "priors": Choice({}, "none were given"),
        "intercept": Choice(data.intercept, "the default" if data.intercept else "the formula"),
        "center": Choice(center.tolist(), "the mean of each input") if centred else Choice(0.0, "the origin"),
        "start_mean": Choice(float(mean), f"the mean of {name}"),
        "start_sd": Choice(USUAL * float(sd), f"{USUAL} times the sd of {name}"),
        "start_slope": Choice(change, f"the usual change of {name} from row to row"),
    }
    values = {key: choice.value for key, choice in chosen.items()} | dict(given)
    terms = Components(data, **{**values, "default_priors": {}})
    if not terms.disturbed:
        raise InputError("With no trend, season, autoregression or noise, nothing is random. Keep one of them.")
    if terms.season == 1:
        raise InputError("Setting season is the number of steps in a period: 2 or more, or 0 for no season.")
    stated = terms.resolved(terms.priors)
    if other := [key for key, prior in stated.items() if key.startswith("w[") and prior.family != "normal"]:
        raise InputError(f"The prior of {other[0]} must be normal, since the Kalman filter integrates it out.")
    scales = {"level": USUAL * change, "slope": change / USUAL, "season": change, "ar": USUAL * change}
    scales["noise"] = USUAL * (change if given["trend"] != "none" else float(sd))
    priors = {f"sd[{each}]": Prior("half_normal", (scales[each],)) for each in terms.disturbed}
    priors |= {
        f"w[{x}]": Prior("normal", (0.0, float(4 * USUAL * sd / width)))
        for x, width in zip(data.x_names, widths, strict=True)
    }
    if len(terms.design.names) > len(data.x_names):
        priors["w[Intercept]"] = Prior("normal", (float(mean), float(4 * USUAL * sd)))
    texts = {key: str(prior) for key, prior in priors.items() if key not in stated}
    return chosen | {"default_priors": Choice(texts, "weakly informative, on the scale of the data")}


@dataclass(frozen=True)
class StateSpace:
    data: Dataset
    trend: str
    season: int
    ar: int
    noise: bool
    priors: Mapping[str, str]
    default_priors: Mapping[str, str]
    intercept: bool
    center: Numbers
    start_mean: float
    start_sd: float
    start_slope: float
    diffuse: bool = False  # of the likelihood that `ml` maximises

    @cached_property
    def terms(self) -> Components:
        return Components(**{each.name: getattr(self, each.name) for each in fields(self) if each.name != "diffuse"})

    @cached_property
    def model(self) -> Structural:
        from bayeszoo.analytic.sequences.structural import Structural  # imports Numba

        return Structural(self.terms, self.diffuse)

    @cached_property
    def posterior(self) -> Posterior:
        from bayeszoo.analytic.sequences.structural_posterior import Posterior

        return Posterior(self.model)

    def reference(self, rng: Generator) -> Reference:
        return self.posterior.reference()

    def log_prior(self, theta: Draws) -> Array:
        design, posterior = self.terms.design, self.posterior
        of_weights = posterior.of_weights.logpdf(theta[design.variable]) if design.names else 0.0
        return posterior.log_prior_of_scales(theta) + of_weights

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        scales = {"sd": self.posterior.of_sds.draw(rng, size), "partial": rng.uniform(-1, 1, (size, self.ar))}
        return self.posterior.named(scales, self.posterior.of_weights.draw(rng, size))

    def _with_noise(self, theta: Draws, rows: Dataset, states: Array, sd: Array | float) -> Prediction:
        function = Normal(self.model.regression(theta, rows) + states, sd)
        return with_noise(function, theta["sd"][:, :1] ** 2 * self.noise)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        parts = list(self.model.smoothed(theta, rows, ["sum"]))
        mean, sd = (np.vstack([getattr(part, key)[:, 0] for part in parts]) for key in ("mean", "sd"))
        return self._with_noise(theta, rows, mean, sd)

    def log_likelihood(self, theta: Draws) -> Array:
        return self.model.log_likelihood(theta)

    def draw_outcome(self, theta: Draws, rng: Generator) -> Array:
        return self.model.replicates(theta, rng)

    @property
    def step_cost(self) -> int:
        return 1 + self.model.states**2 // 50

    def one_step(self, theta: Draws) -> Normal:
        return self.model.one_step(theta)

    def settled(self) -> Array:
        return ~np.isin(self.model.grid.places(self.data), self.model.start.rows[:, 0])

    def paths(self, theta: Draws, rows: Dataset, rng: Generator) -> Prediction:
        return self._with_noise(theta, rows, self.model.paths(theta, rows, rng), 0.0)

    def hidden(self, theta: Draws, rows: Dataset) -> Hidden:
        """Each component, smoothed. The level is that of the series where the inputs are at `center`."""
        if not (names := list(self.model.places)):
            return Hidden()
        (origin, shift, square), count = np.zeros((3, len(names), len(rows))), len(theta["sd"])
        for at, part in enumerate(self.model.smoothed(theta, rows, names)):
            origin = origin if at else part.mean[0]  # so that a high level cancels no digits
            shift += np.sum(part.mean - origin, axis=0) / count
            square += np.sum((part.mean - origin) ** 2 + part.sd**2, axis=0) / count
        mean, sd = origin + shift, np.sqrt(np.maximum(square - shift**2, 0))
        mean[0] += self.terms.offset
        return Hidden({name: Normal(mean[at], sd[at]) for at, name in enumerate(names)})

    def _maximum(self, diffuse: bool) -> Maximum:
        from bayeszoo.analytic.sequences.structural_maximum import Maximum

        return Maximum(replace(self.model, diffuse=diffuse))

    def ml(self) -> Iteration[Any]:
        return self._maximum(diffuse=True).ml()

    def own_ml(self) -> Iteration[Any]:
        return self._maximum(diffuse=False).ml()

    def em(self) -> Iteration[Any]:
        return self._maximum(diffuse=True).em()

    def gibbs(self) -> Sweep[Any]:
        return self.posterior.gibbs()
