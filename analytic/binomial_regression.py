"""Logistic and probit regression on counts of successes (PRML 4.3.2, 4.3.5), by quadrature or importance sampling."""

from dataclasses import dataclass

from bayeszoo.analytic.everyday.companion import Everyday
from bayeszoo.analytic.everyday.families import Family, Logit, Probit
from bayeszoo.data.dataset import Dataset


@dataclass(frozen=True)
class BinomialRegression(Everyday):
    link: str

    def family(self, rows: Dataset) -> Family:
        return Logit(rows) if self.link == "logit" else Probit(rows)
