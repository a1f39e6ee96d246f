"""A model with its data and every setting resolved: what both sides start from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.companion import Companion, Generative, log_likelihood
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.predict.ensemble import Ensemble
from bayeszoo.inference.streamed import of_every_row
from bayeszoo.models.core.model import Model


def stream(seed: int, purpose: str) -> Generator:
    """One of its own for each purpose, so that a method's draws do not depend on the others run."""
    return np.random.default_rng([seed, *purpose.encode()])


@dataclass(frozen=True, eq=False)
class Problem:
    model: Model
    data: Dataset
    settings: Mapping[str, Any]
    origins: Mapping[str, str] = field(default_factory=dict)  # where each setting came from, in words
    seed: int = 0
    fitted: tuple[str, ...] = ()  # the settings that were fitted to make these rows likely
    ensemble: Ensemble = field(default_factory=Ensemble)  # their posterior, where it is known

    def rng(self, purpose: str) -> Generator:
        return stream(self.seed, purpose)

    @cached_property
    def companion(self) -> Companion:
        companion: Callable[..., Companion] = self.model.companion
        return companion(self.data, **self.settings)

    @property
    def generative(self) -> Generative:
        """What suitability, prediction and calibration ask for the prior, the likelihood and new outcomes."""
        return self.companion

    @cached_property
    def reference(self) -> Reference:
        return self.companion.reference(self.rng("reference"))

    @cached_property
    def density(self) -> Density:
        model = self.model
        starts = model.start and partial(_starts, partial(model.start, self.data, **self.settings), self.seed)

        def of_rows(rows: Dataset, weights: Array | None) -> Density:
            return Density(model.build(rows, **self.settings), weights, starts, model.multimodal)

        return of_every_row(of_rows, self.data, model.columns)

    def log_joint(self, theta: Draws) -> Array:
        """By the companion, in the parameters as the model states them."""
        return self.companion.log_prior(theta) + log_likelihood(self.companion, theta, self.data)

    def on(self, data: Dataset) -> Problem:
        """The same model and settings on other rows, which take the settings as known."""
        return replace(self, data=data, ensemble=Ensemble())

    def with_settings(self, settings: Mapping[str, Any]) -> Problem:
        """With the settings that a method fitted in place of its own."""
        return replace(self, settings={**self.settings, **settings}, ensemble=Ensemble()) if settings else self


def _starts(start: Callable[[Generator], Draws], seed: int, count: int) -> list[Draws]:
    rng = stream(seed, "starts")
    return [start(rng) for _ in range(count)]


def make_problem(
    model: Model, data: Dataset, given: Mapping[str, Any], origins: Mapping[str, str], seed: int
) -> Problem:
    """Complete the settings, which have been read and checked, with fixed defaults and then the data's own."""
    values = {setting.name: setting.default for setting in model.settings if setting.default is not None}
    origins = dict.fromkeys(values, "the default") | dict.fromkeys(given, "given") | dict(origins)
    values |= given
    chosen = {name: choice for name, choice in model.defaults(data, dict(values)).items() if name not in values}
    for name, choice in chosen.items():
        values[name], origins[name] = choice
    order = [setting.name for setting in model.settings]
    return Problem(
        model,
        data,
        {name: values.get(name) for name in order},
        {name: origins.get(name, "not used") for name in order},
        seed,
        tuple(name for name in order if isinstance(chosen.get(name), Fitted)),
        Ensemble.of(chosen),
    )
