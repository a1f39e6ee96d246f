"""The mixture of Bernoulli distributions under Dirichlet and Beta priors (PRML 9.3.3, exercise 9.18)."""

from dataclasses import dataclass

import numpy as np

from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.mixtures.bernoulli import Betas
from bayeszoo.analytic.mixtures.companion import LABELS, MixtureCompanion
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.errors import InputError

MAX_MEANS = 10_000  # thousands of draws of them are kept


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    if (means := given["components"] * data.x.shape[1]) > MAX_MEANS:
        raise InputError(
            f"{given['components']} components of {data.x.shape[1]:,} columns have {means:,} means; "
            f"the limit is {MAX_MEANS:,}. Choose fewer columns with --x, or fewer components."
        )
    return LABELS


@dataclass(frozen=True)
class BernoulliMixture(MixtureCompanion):
    a: float
    b: float

    @property
    def family(self) -> Betas:
        ones = np.ones(self.data.x.shape[1])
        return Betas(self.a * ones, self.b * ones)
