"""Negative binomial regression with a log link, by quadrature or importance sampling."""

import numpy as np

from bayeszoo.analytic.everyday.companion import Everyday
from bayeszoo.analytic.everyday.families import Family, OverdispersedCounts
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.design.priors import Prior


class NegativeBinomialRegression(Everyday):
    link = "log"

    def family(self, rows: Dataset) -> Family:
        return OverdispersedCounts(rows)

    @property
    def dispersion(self) -> str:
        return "shape"

    def usual(self) -> tuple[None, Prior]:
        """Counts look Poisson once the shape is well past their mean, so the prior must reach that far."""
        mean = np.average(self.data.target, weights=self.model.family.weights)
        return None, Prior("lognormal", (float(np.log1p(mean) / 2), 2.0))
