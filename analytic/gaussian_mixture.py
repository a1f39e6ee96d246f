"""The mixture of Gaussians under a Dirichlet and Normal-Wishart prior (PRML 9.2, 10.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bayeszoo.analytic.core.companion import Choice, Numbers, Settings
from bayeszoo.analytic.core.defaults import spread
from bayeszoo.analytic.mixtures import wishart_prior
from bayeszoo.analytic.mixtures.cluster_prior import Scale, on_clusters
from bayeszoo.analytic.mixtures.companion import LABELS, MixtureCompanion
from bayeszoo.analytic.mixtures.gaussian import NormalWisharts
from bayeszoo.data.dataset import Dataset

BETA0 = 0.01


def defaults(data: Dataset, given: Settings) -> dict[str, Choice]:
    """The same for any number of components, so that their evidences can be compared."""
    chosen = LABELS | wishart_prior.defaults(data, given, given["components"], 0.5, "a quarter of the variance")
    table = Scale(data.totals.mean, BETA0, spread(data.totals) ** 2 / 4)
    if {"m0", "beta0", "W0"} <= set(given) or (scale := on_clusters(data.x, table)) is None:
        return chosen | {"beta0": Choice(BETA0, "the default")}
    return chosen | {
        "m0": Choice(scale.m0.tolist(), "the mean of each column, without far points"),
        "beta0": Choice(scale.beta0, "little enough to reach the furthest cluster"),
        "W0": Choice(
            (chosen["W0"].value * table.scatter / scale.scatter).tolist(),
            "from the tightest cluster's variance, since each column's own would overrule the rows",
        ),
    }


@dataclass(frozen=True)
class GaussianMixture(MixtureCompanion):
    m0: Numbers
    beta0: float
    W0: Numbers
    nu0: float

    @property
    def family(self) -> NormalWisharts:
        return wishart_prior.law(self.data.x.shape[1], self.m0, self.beta0, self.W0, self.nu0)

    @property
    def axes(self) -> dict[str, Mapping[str, Sequence[str]]]:
        axes = super().axes
        return axes | {"covariance": {**axes["mu"], "other_column": list(self.data.x_names)}}
