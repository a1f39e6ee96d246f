"""Factor analysis (PRML 12.2.4)."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from scipy import special

from bayeszoo.analytic.core.algorithms import Answer, BreakdownError
from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.reference import Draws, Quantity
from bayeszoo.analytic.latent import defaults as usual
from bayeszoo.analytic.latent.companion import LatentCompanion
from bayeszoo.analytic.latent.gaussian import Factors
from bayeszoo.analytic.latent.maximum import Maximum
from bayeszoo.analytic.latent.rotations import onto, varimax
from bayeszoo.data.dataset import Array, Dataset

MAX_COLUMNS = 500
TEST_WORK = 3e7  # of a step towards the Gaussian with a free covariance, if cells are empty
ROTATION = (
    "The loadings are correlations with the factors, rotated to match the likeliest fit's varimax. "
    "They are reported, and not judged."
)


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    usual.check_table(data, given, MAX_COLUMNS, constants=False)
    (rows, on), asked = usual.rows_to_choose_by(data, 1.0), given.get("components")
    usual.check_independent(data, rows)
    fit, most = cache(partial(Maximum, rows, shared=False)), usual.room(rows, False, asked)
    components = Choice(asked, "") if asked else usual.by_bic(fit, most, on)
    return {"components": components} | usual.priors(data, given, fit(components.value))


def _standardised(at: Factors) -> Array:
    """The correlation of each column with each factor."""
    return at.W / np.sqrt(at.variances)[..., None]


@dataclass(frozen=True)
class FactorAnalysis(LatentCompanion):
    shared = False

    @property
    def own_quantities(self) -> dict[str, Quantity]:
        explained = Quantity(None, self.axes("component"), fixed=True)
        return {"uniqueness": Quantity(None, self.axes("column")), "explained": explained}

    @cached_property
    def likeliest_loadings(self) -> Array:
        return varimax(_standardised(self.maximum.best))

    def reported(self, at: Factors) -> tuple[Array, Draws]:
        turn = onto(_standardised(at), self.likeliest_loadings)
        loading = _standardised(at) @ turn
        return turn, {
            "uniqueness": at.noise / at.variances,
            "explained": np.mean(loading**2, axis=1),
            "loading": loading,
        }

    def behind(self, theta: Draws) -> Draws:
        variances = theta["variance"] if "variance" in theta else np.linalg.diagonal(theta["covariance"])
        W = {} if "W" in theta else {"W": theta["loading"] * np.sqrt(variances)[..., None]}
        return W | {"noise": theta["uniqueness"] * variances}

    @property
    def notes(self) -> tuple[str, ...]:
        if (spare := -self.maximum.degrees_of_freedom) > 0:
            advice = "Use fewer components" if self.size > 1 else "One factor needs three columns"
            warning = (
                f"the model has {spare} more parameter{'s' * (spare > 1)} than the covariance, so the prior alone "
                f"separates the factors from the noise. {advice}"
            )
        elif not self.maximum.optima:
            warning = "some columns follow exactly from others, and only the prior gives them noise. Leave one out"
        elif names := self._at_zero(self.maximum.best):
            warning = (
                f"the likeliest noise variance is zero for {names}, a Heywood case. Only the prior keeps it above zero"
            )
        else:
            return (ROTATION,)
        return f"Warning: {warning}.", ROTATION

    def _at_zero(self, at: Factors) -> str:
        return " and ".join(repr(self.data.x_names[column]) for column in np.flatnonzero(at.noise == 0))

    def answer(self, at: Factors) -> Answer:
        found, test = super().answer(at), self._test(at)
        notes = list(found.notes)
        if names := self._at_zero(at):
            notes.insert(0, f"The noise variance is zero for {names}: a Heywood case.")
        if test:
            notes.append(
                "The test that this many factors are enough has a chi-square of {chi_square:.2f} on "
                "{degrees_of_freedom:.0f} degrees of freedom, with p = {p_value:.3g}.".format_map(test)
            )
        return replace(found, figures={**found.figures, **test}, notes=tuple(notes))

    def _test(self, at: Factors) -> dict[str, float]:
        """The likelihood ratio against a free covariance, with Bartlett's correction. Nothing where there is none."""
        rows, dof = self.maximum.rows, self.maximum.degrees_of_freedom
        free = Maximum(rows, rows.columns - 1, shared=True)  # which can have any covariance
        if dof < 1 or rows.count <= rows.columns or (not rows.is_complete and rows.cost(rows.columns) > TEST_WORK):
            return {}
        with suppress(BreakdownError):
            sd = np.sqrt(at.variances)
            free = replace(free, rows=replace(rows, x=rows.x / sd, log_scale=float(rows.observed @ np.log(sd))))
            best, at_rest = free.climb(free.rough)
            gain = free.rows.log_likelihood(best) - rows.log_likelihood(at)
            count = rows.count - 1 - (2 * rows.columns + 5) / 6 - 2 * self.size / 3
            chi_square = max(float(2 * gain * count / rows.count), 0.0)
            if at_rest:
                return {"chi_square": chi_square, "degrees_of_freedom": dof, "p_value": special.chdtrc(dof, chi_square)}
        return {}
