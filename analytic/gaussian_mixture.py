"""The mixture of Gaussians under a Dirichlet and Normal-Wishart prior (PRML 9.2, 10.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bayeszoo.analytic.core.companion import Choice
from bayeszoo.analytic.mixtures import wishart_prior
from bayeszoo.analytic.mixtures.companion import MixtureCompanion
from bayeszoo.analytic.mixtures.gaussian import NormalWisharts
from bayeszoo.data.dataset import Dataset


def defaults(data: Dataset, given: Mapping[str, Any]) -> dict[str, Choice]:
    """The same for any number of components, so that their evidences can be compared."""
    return wishart_prior.defaults(data, given, given["components"], 0.5, "a quarter of the variance")


@dataclass(frozen=True)
class GaussianMixture(MixtureCompanion):
    m0: Any
    beta0: float
    W0: Any
    nu0: float

    @property
    def family(self) -> NormalWisharts:
        return wishart_prior.law(self.data.x.shape[1], self.m0, self.beta0, self.W0, self.nu0)

    @property
    def axes(self) -> dict[str, Mapping[str, Sequence[str]]]:
        axes = super().axes
        return axes | {"covariance": {**axes["mu"], "other_column": list(self.data.x_names)}}
