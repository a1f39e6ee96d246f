"""The Gaussian posterior of a polynomial's weights (PRML 1.2.5-6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Answer
from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.defaults import in_force, spread
from bayeszoo.analytic.core.reference import Reference, single
from bayeszoo.analytic.regression.known_noise import KnownNoise, KnownNoiseCompanion
from bayeszoo.analytic.regression.least_squares import least_squares_of
from bayeszoo.data.core.totals import Totals
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.design.matrices import polynomial
from bayeszoo.data.errors import InputError


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    x_name, t_name, totals = data.x_names[0], data.y_names[0], data.totals
    sd = float(spread(totals)[-1])
    if "alpha" in given:
        raw = "raw inputs, since alpha was given"
        chosen = {"center": Choice(0.0, raw), "scale": Choice(1.0, raw), "offset": Choice(0.0, raw)}
    else:
        center, scale = _onto_unit_interval(totals)
        chosen = {
            "center": Choice(center, f"the middle of {x_name}'s range"),
            "scale": Choice(scale, f"half of {x_name}'s range"),
            "offset": Choice(float(totals.mean[-1]), f"the mean of {t_name}"),
            "alpha": Choice((10 * sd) ** -2, f"a prior sd of ten times the sd of {t_name}"),
        }
    values = in_force(chosen, given)
    reach = max(totals.high[0] - values["center"], values["center"] - totals.low[0]) / values["scale"]
    if reach > 1 and values["degree"] * np.log10(reach) > 100:
        raise InputError(f"Powers of {x_name!r} up to degree {values['degree']} overflow. Lower the degree.")
    if "beta" not in given:
        chosen["beta"] = CurveFitting(data, **values, beta=np.nan).weights.likeliest_beta()
    return chosen


def _onto_unit_interval(totals: Totals) -> tuple[float, float]:
    """The centre and scale that take x to [-1, 1], where its powers are far from collinear."""
    low, high = totals.low[0], totals.high[0]
    return float(low + high) / 2, float((high - low) / 2 or spread(totals)[0])


@dataclass(frozen=True)
class CurveFitting(KnownNoiseCompanion):
    data: Dataset
    degree: int
    alpha: float
    beta: float
    center: float
    scale: float
    offset: float

    @cached_property
    def weights(self) -> KnownNoise:
        m0, alpha = np.array([self.offset] + [0.0] * self.degree), np.full(self.degree + 1, self.alpha)
        return KnownNoise(self.data, polynomial(self.degree, self.center, self.scale), m0, alpha, self.beta)

    def reference(self, rng: Generator) -> Reference:
        return self.weights.reference("the Gaussian posterior (3.53-54)")

    def ml(self) -> Answer:
        """Least squares on [-1, 1], whatever the prior's units: raw powers would lose most of the digits."""
        center, scale = _onto_unit_interval(self.data.totals)
        stable = polynomial(self.degree, center, scale)
        fit = least_squares_of(self.data, stable)
        to_own = polynomial(self.degree, (center - self.center) / self.scale, scale / self.scale).raw_map
        w = fit.weights.mean
        point = single(**{"w": stable.raw_map @ w, self.weights.design.variable: to_own @ w})
        errors = fit.standard_errors(stable.raw_map, 1 / self.beta)
        return Answer("likelihood", point, standard_errors=single(w=errors), figures=fit.figures, notes=fit.notes)
