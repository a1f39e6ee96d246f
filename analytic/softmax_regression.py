"""Multiclass logistic regression (PRML 4.3.4), by quadrature or importance sampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.core.named import WeightPriors
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.everyday.defaults import default_settings
from bayeszoo.analytic.everyday.flat import Flat
from bayeszoo.analytic.everyday.likelihood import flat_maximum
from bayeszoo.analytic.everyday.nearest_gaussian import nearest_gaussian
from bayeszoo.analytic.everyday.rows import OfClasses
from bayeszoo.analytic.integration.ascent import Ascent
from bayeszoo.analytic.integration.quadrature import MAX_DIMENSIONS
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.terms import Terms
from bayeszoo.data.errors import Caution, InputError


@dataclass(frozen=True)
class SoftmaxRegression:
    data: Dataset
    categories: list[str] | None
    priors: Mapping[str, str]
    default_priors: Mapping[str, str]
    intercept: bool
    center: Numbers

    link = "softmax"

    @classmethod
    def defaults(cls, data: Dataset, given: Settings) -> dict[str, Choice]:
        if len(data.labels) < 2:
            raise InputError(
                f"Column {data.y_names[0]!r} has one class in every row, and this model needs two or more."
            )
        blank: Settings = {
            "categories": None,
            "priors": {},
            "default_priors": {},
            "intercept": data.intercept,
            "center": 0.0,
        }
        draft = cls(data, **{**blank, **given})
        chosen = default_settings(draft.terms, given, draft._rows, None, None)
        return chosen | {"categories": Choice(list(data.labels), f"the labels in {data.y_names[0]}")}

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.data, self.priors, self.default_priors, self.intercept, self.center, "", self.data.labels[1:])

    @cached_property
    def prior(self) -> WeightPriors:
        return WeightPriors(self.terms.in_force["w"])

    def _rows(self, X: Array) -> OfClasses:
        chosen = self.data.target[:, None] == np.arange(len(self.data.labels))
        return OfClasses(X, chosen * np.reshape(self.data.roles.get("weights", 1.0), (-1, 1)))

    def _named(self, x: Array) -> Draws:
        return self.terms.design.named(x.reshape(len(x), len(self.terms.classes), -1))

    def reference(self, rng: Generator) -> Reference:
        design = self.terms.design
        flat = Flat(rows := self._rows(design.features(self.data.x)), self.prior)
        near = len(flat.mode.x) <= MAX_DIMENSIONS or self.data.count > 100 * len(flat.mode.x) or not flat.affordable
        guess = None if near else nearest_gaussian(rows, self.prior, flat.mode)[0]
        nodes, axes = flat.nodes(guess), {"class": self.terms.classes, "weight": design.names}
        return nodes.reference(
            {"w": nodes.quantity(self._named(nodes.points)["w"], axes)},
            mode=self._named(flat.mode.x[None]),
            draw=lambda rng, size: self._named(nodes.draw(rng, size)),
            canonical=design.complete,
        )

    def log_prior(self, theta: Draws) -> Array:
        w = theta[self.terms.design.variable]
        return self.prior.logpdf(w.reshape(len(w), -1))

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        return self._named(self.prior.draw(rng, size))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        a = self.terms.design.features(rows.x) @ theta[self.terms.design.variable].mT
        return Prediction(Categorical(special.softmax(np.pad(a, ((0, 0), (0, 0), (1, 0))), axis=2)))  # (4.104)

    def approximation(self, rng: Generator, size: int) -> Answer:
        rows = self._rows(self.terms.design.features(self.data.x))
        q, settled = nearest_gaussian(rows, self.prior, Flat(rows, self.prior).mode)
        half = q.deviations(rng, size // 2)
        doubt = Caution("The Gaussian approximation did not converge, so the probabilities are rough. Try method nuts.")
        return Answer("approximation", self._named(q.mean + np.vstack([half, -half])), notes=(doubt,) * (not settled))

    def ml(self) -> Iteration[Ascent]:
        design = self.terms.design
        return flat_maximum(self._rows(design.features(self.data.x)), design, "", len(self.terms.classes))
