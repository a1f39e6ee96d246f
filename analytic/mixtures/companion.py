"""The companion of any mixture with conjugate components, given its prior."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.algorithms import Iteration, Sweep
from bayeszoo.analytic.core.companion import Choice, Prediction
from bayeszoo.analytic.core.reference import Draws, Reference, numbered
from bayeszoo.analytic.mixtures import algorithms
from bayeszoo.analytic.mixtures.family import Conjugate, MixtureLaw
from bayeszoo.analytic.mixtures.posterior import Posterior
from bayeszoo.analytic.mixtures.steps import Steps
from bayeszoo.data.dataset import Array, Dataset

# Chosen, and not a fixed default, which a saved run that lacks the setting would take.
LABELS = {"whole_clusters": Choice(True, "the default")}


@dataclass(frozen=True)
class MixtureCompanion(ABC):
    data: Dataset
    components: int
    alpha0: float
    whole_clusters: bool | None = field(default=True, kw_only=True)  # None in a run of 0.1.0, which keeps its labels

    @property
    @abstractmethod
    def family(self) -> Conjugate:
        """The prior of one component."""

    @property
    def axes(self) -> dict[str, Mapping[str, Sequence[str]]]:
        each = {"component": numbered(self.components)}
        return {"pi": each, "mu": each | {"column": list(self.data.x_names)}}

    @property
    def prior(self) -> MixtureLaw:
        return MixtureLaw(np.full(self.components, float(self.alpha0)), self.family)

    @cached_property
    def steps(self) -> Steps:
        return Steps(self.data.x, self.prior)

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.steps, bool(self.whole_clusters))

    def reference(self, rng: Generator) -> Reference:
        return self.posterior.reference(self.axes, rng)

    def log_prior(self, theta: Draws) -> Array:
        return self.steps.prior.logpdf(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        nothing = replace(self.steps, x=self.steps.x[:0]).moments(np.zeros((size, self.components, 0)))
        return self.steps.prior.after(nothing).draw(rng)

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        return Prediction(self.steps.mixture(theta, len(rows)))

    def predictive(self, rows: Dataset) -> Prediction:
        """Exact on few rows. On many, the partitions are sampled and the parameters integrated out."""
        return Prediction(replace(self.posterior.predictive, rows=len(rows)))

    def em(self) -> Iteration[Any]:
        return self.em_with("ml", "standard")

    def em_with(self, objective: str | None, variant: str) -> Iteration[Any]:
        return algorithms.em(self.steps, objective == "map", variant)

    def vb(self) -> Iteration[Any]:
        return algorithms.vb(self.steps, self.posterior.labels)

    def gibbs(self) -> Sweep[Draws]:
        return algorithms.gibbs(self.steps)
