"""Bayesian logistic regression (PRML 4.3-5, 10.6), by quadrature or importance sampling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.classification import irls
from bayeszoo.analytic.classification.logistic import Logistic, LogisticCompanion, check_weights, signed_rows
from bayeszoo.analytic.classification.prior import USUAL_ALPHA, bulk_standardising, yielding_alpha
from bayeszoo.analytic.core import sites
from bayeszoo.analytic.core.algorithms import Answer, Iteration
from bayeszoo.analytic.core.companion import Choice, NoAnswerError, Numbers, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, standardised
from bayeszoo.analytic.core.gaussian import Gaussian
from bayeszoo.analytic.core.reference import Reference, single
from bayeszoo.analytic.regression.least_squares import rank, restated
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import linear
from bayeszoo.data.errors import InputError

RAW_TERM, FURTHEST_MEAN = 10, 1e6  # in log odds


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    moved = bool(np.any(given.get("m0", 0)))
    chosen = bulk_standardising(data, given, raw=moved or "alpha" in given) | {"alpha": USUAL_ALPHA}
    values = in_force(chosen, given)
    design = linear(data, values["intercept"], values["center"], values["scale"])
    if moved:
        alpha = (magnitude(design.features(data.x)) / RAW_TERM) ** 2
        chosen["alpha"] = Choice(alpha.tolist(), f"each term may move the log odds by {RAW_TERM}")
    check_weights(design, data, design.each(in_force(chosen, given)["alpha"], "alpha"))
    if not (reach := np.abs(design.features(data.x) @ design.each(given.get("m0", 0), "m0")).max()) <= FURTHEST_MEAN:
        raise InputError(
            f"The prior's mean puts a row's log odds at {reach:.2g} in size; the limit is {FURTHEST_MEAN:g}. "
            "Check its units."
        )
    if not moved and not given.keys() & {"alpha", "center", "scale"}:
        chosen["alpha"] = yielding_alpha(data, design)
    return chosen


@dataclass(frozen=True)
class LogisticRegression(LogisticCompanion):
    data: Dataset
    alpha: Numbers
    intercept: bool
    center: Numbers
    scale: Numbers
    m0: Numbers = 0.0

    @cached_property
    def weights(self) -> Logistic:
        design = linear(self.data, self.intercept, self.center, self.scale)
        return Logistic(self.data, design, design.each(self.alpha), design.each(self.m0))

    def reference(self, rng: Generator) -> Reference:
        return self.weights.reference()

    def ml(self) -> Iteration[Gaussian]:
        """IRLS on centred columns, whatever the prior's units, since that keeps the most digits."""
        stable = standardised(self.data, self.intercept)
        signed, flat = signed_rows(stable.features(self.data.x), self.data.target), stable.each(0)
        if rank(signed) < len(flat):
            raise NoAnswerError(
                "Maximum likelihood is not unique: there are too few distinct rows, or collinear columns."
            )
        if irls.separable(signed):
            raise NoAnswerError(
                "Maximum likelihood does not exist: a plane separates the classes, so the likelihood rises "
                "for ever as the weights grow. Any prior cures this."
            )

        def step(before: Gaussian) -> tuple[Gaussian, float]:
            after = irls.newton_step(signed, flat, before.mean)
            return after, irls.log_posterior(signed, flat, after.mean)

        def finish(fit: Gaussian, rng: Generator, size: int) -> Answer:
            errors = single(w=np.sqrt(fit.variance_of(stable.raw_map)))
            return Answer("likelihood", restated(fit.mean, stable, self.weights.design), standard_errors=errors)

        return Iteration(lambda rng: Gaussian(flat, np.eye(len(flat))), step, finish, "log likelihood")

    def vb(self) -> Iteration[Array]:
        return self.weights.vb()

    def ep(self) -> Iteration[sites.State]:
        return self.weights.ep()
