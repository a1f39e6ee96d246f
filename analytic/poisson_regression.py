"""Poisson regression with its canonical link (PRML 4.3.6), by quadrature or importance sampling."""

from bayeszoo.analytic.everyday.companion import Everyday
from bayeszoo.analytic.everyday.families import Family, PoissonCounts
from bayeszoo.data.dataset import Dataset


class PoissonRegression(Everyday):
    link = "log"

    def family(self, rows: Dataset) -> Family:
        return PoissonCounts(rows)
