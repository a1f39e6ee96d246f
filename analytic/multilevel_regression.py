"""A linear mixed model: weights and effects are integrated out exactly (PRML 3.5.1), and the scales numerically."""

import numpy as np

from bayeszoo.analytic.core.defaults import magnitude
from bayeszoo.analytic.everyday.companion import Everyday
from bayeszoo.analytic.everyday.defaults import USUAL, moments
from bayeszoo.analytic.everyday.families import Family, GaussianNoise
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.design.priors import Prior
from bayeszoo.data.errors import InputError


class MultilevelRegression(Everyday):
    link = "identity"

    def family(self, rows: Dataset) -> Family:
        return GaussianNoise(rows)

    @property
    def dispersion(self) -> str:
        return "" if "se" in self.data.roles else "sigma"

    def usual(self) -> tuple[float, Prior | None]:
        model, data = self.model, self.data
        targets = data.target - model.family.offset
        unit = float(moments(targets, model.family.weights, self.intercept)[1])
        if not self.dispersion:
            return max(unit, float(np.median(data.roles["se"]))), None
        X = np.column_stack([np.ones((len(data), int(self.intercept))), data.x - data.x.mean(axis=0) * self.intercept])
        w, _, rank, _ = np.linalg.lstsq(X / magnitude(X), targets)
        if data.count > rank and np.abs(targets - X / magnitude(X) @ w).max() <= 1e-13 * np.abs(targets).max():
            raise InputError(
                f"Column {data.y_names[0]!r} is constant, or follows exactly from the inputs: it has no noise."
            )
        return unit, Prior("half_normal", (USUAL * unit,))
