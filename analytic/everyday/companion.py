"""The companion of a regression with one linear predictor. Each model adds its likelihood."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from bayeszoo.analytic.core.algorithms import Iteration
from bayeszoo.analytic.core.companion import Choice, Numbers, Prediction, Settings
from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.core.named import Independent
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.everyday.defaults import default_settings
from bayeszoo.analytic.everyday.families import Family, GaussianNoise
from bayeszoo.analytic.everyday.flat import Flat
from bayeszoo.analytic.everyday.likelihood import flat_maximum
from bayeszoo.analytic.everyday.linear import Linear
from bayeszoo.analytic.everyday.rows import OfFamily
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.priors import Prior
from bayeszoo.data.design.terms import Terms, offset_of


@dataclass(frozen=True)
class Everyday(ABC):
    data: Dataset
    priors: Mapping[str, str]
    default_priors: Mapping[str, str]
    intercept: bool
    center: Numbers
    group_center: Numbers | None

    @abstractmethod
    def family(self, rows: Dataset) -> Family: ...

    @property
    def dispersion(self) -> str:
        """The name of the likelihood's own parameter, if it has one."""
        return ""

    def usual(self) -> tuple[float | None, Prior | None]:
        """The linear predictor's unit, if the link gives it none, and the dispersion's default prior."""
        return None, None

    @classmethod
    def defaults(cls, data: Dataset, given: Settings) -> dict[str, Choice]:
        blank: Settings = {"priors": {}, "default_priors": {}, "center": 0.0, "group_center": 0.0}
        draft = cls(data, **{**blank, "intercept": data.intercept, **given})
        return default_settings(draft.terms, given, draft._rows, *draft.usual())

    @cached_property
    def terms(self) -> Terms:
        settings = self.priors, self.default_priors, self.intercept, self.center
        return Terms(self.data, *settings, self.dispersion, group_center=self.group_center)

    @cached_property
    def model(self) -> Linear:
        return Linear(self.terms, self.family(self.data))

    def _rows(self, X: Array) -> OfFamily:
        return OfFamily(X, self.model.family, bool(self.dispersion))

    def reference(self, rng: Generator) -> Reference:
        from bayeszoo.analytic.everyday.integrated import Integrated
        from bayeszoo.analytic.everyday.sampled import Sampled

        model = self.model
        conjugate = isinstance(model.family, GaussianNoise) and model.prior.gaussian
        flat = Flat(self._rows(model.X), model.prior, Independent(self.terms.in_force.get(self.dispersion, [])))
        if self.data.groups:
            return (Integrated(model) if conjugate else Sampled(model, flat)).reference()

        def named(x: Array) -> Draws:
            return model.named(*np.hsplit(x, [model.X.shape[1]])[::-1])

        if conjugate:
            reference = Integrated(model).reference()
        elif (nodes := flat.nodes()).grade == "none":
            reference = model.reference_of(nodes, {})
        else:
            each = named(nodes.points)
            quantities = {name: nodes.quantity(each[name], axes) for name, axes in model.axes.items()}
            reference = model.reference_of(nodes, quantities, lambda rng, size: named(nodes.draw(rng, size)))
        mode = max((replace(flat, jacobian=False).mode_from(at.x) for at in flat.modes), key=lambda at: at.value)
        if self.dispersion and mode.x[-1] < flat.mode.x[-1] - 10:
            return replace(reference, no_mode=f"The density is highest where {self.dispersion} is zero.")
        return replace(reference, mode=named(mode.x[None]))

    def log_chosen_prior(self, theta: Draws) -> Array:
        return self.model.prior.logpdf(theta[self.terms.design.variable]) + self.model.scales.log_prior(theta)

    def log_prior(self, theta: Draws) -> Array:
        return self.log_chosen_prior(theta) + self.model.scales.log_density_of_effects(theta)

    def draw_prior(self, rng: Generator, size: int) -> Draws:
        points = self.model.scales.draw_points(rng, size)
        effects = [
            (rng.standard_normal((size, len(group.levels), root.shape[1])) @ root.mT).reshape(size, -1)
            for group, root in zip(self.data.groups, self.model.scales.roots(points), strict=True)
        ]
        return self.model.named(points, np.hstack([*effects, self.model.prior.draw(rng, size)]))

    def given(self, theta: Draws, rows: Dataset) -> Prediction:
        """A level that was not fitted gets, with each draw, effects from its groups' distribution."""
        a = offset_of(rows) + theta[self.terms.design.variable] @ self.terms.design.features(rows.x).T
        groups = self.terms.groups
        for fitted, group, sds, effects in zip(groups.groups, rows.groups, groups.sds, groups.effects, strict=True):
            known, (used, places) = len(fitted.levels), np.unique(group.index, return_inverse=True)
            u = theta["u"][:, effects].reshape(len(a), known, -1)[:, used[used < known]]
            if used[-1] >= known:
                root = self.model.scales.root_of(theta)[:, sds, sds]
                z = [_scores(f"{group.name}={group.levels[at]}", *root.shape[:2]) for at in used[used >= known]]
                u = np.concatenate([u, np.stack(z, axis=1) @ root.mT], axis=1)
            a += np.einsum("drk,rk->dr", u[:, places], group.x)
        outcome = self.family(rows).law(a, theta[self.dispersion][:, None] if self.dispersion else np.ones(1))
        return Prediction(outcome, Normal(a, 0.0))

    def ml(self) -> Iteration[Any]:
        from bayeszoo.analytic.everyday.marginal_gaussian import GaussianMarginal
        from bayeszoo.analytic.everyday.marginal_linked import LinkedMarginal

        if self.data.groups and isinstance(self.model.family, GaussianNoise):
            return GaussianMarginal(self.model).iteration()
        flat = flat_maximum(self._rows(self.model.X), self.terms.design, self.dispersion)
        return LinkedMarginal(self.model, flat).iteration() if self.data.groups else flat


def _scores(level: str, draws: int, count: int) -> Array:
    """Normal quantiles in an order that the level's name decides, so its rows share them however they are batched."""
    quantiles = np.tile(special.ndtri((np.arange(draws) + 0.5) / draws)[:, None], count)
    return np.random.default_rng(zlib.crc32(level.encode(errors="replace"))).permuted(quantiles, axis=0)
