"""PyMC variables whose elements each have a prior by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.data.design.priors import Prior
from bayeszoo.models.core.declare import Tensor, pm, pt

# PyMC's name for each family, and for its arguments.
FAMILIES = {
    "normal": ("Normal", "mu", "sigma"),
    "student_t": ("StudentT", "nu", "mu", "sigma"),
    "cauchy": ("Cauchy", "alpha", "beta"),
    "half_normal": ("HalfNormal", "sigma"),
    "half_student_t": ("HalfStudentT", "nu", "sigma"),
    "half_cauchy": ("HalfCauchy", "beta"),
    "exponential": ("Exponential", "lam"),
    "gamma": ("Gamma", "alpha", "beta"),
    "inverse_gamma": ("InverseGamma", "alpha", "beta"),
    "lognormal": ("LogNormal", "mu", "sigma"),
}


@dataclass(frozen=True)
class Independent:
    """The priors of one variable. Their arguments are `pm.Data`, so only a new family is compiled anew."""

    name: str
    priors: Sequence[Prior]
    shape: tuple[int, ...]

    @cached_property
    def _families(self) -> list[tuple[Any, Array, dict[str, Tensor]]]:
        """Each distribution, with the elements that have it and their arguments."""
        found = []
        for family in sorted({prior.family for prior in self.priors}):
            (distribution, *keys), which = FAMILIES[family], np.flatnonzero([p.family == family for p in self.priors])
            columns = np.array([self.priors[at].arguments for at in which.tolist()]).T
            shape = self.shape if len(which) == len(self.priors) else len(which)
            arguments = {
                key: pm.Data(f"{self.name}_{family}_{key}", column.reshape(shape))
                for key, column in zip(keys, columns, strict=True)
            }
            found.append((getattr(pm, distribution), which, arguments))
        return found

    def variable(self, dims: tuple[str, ...] = (), positive: bool = False) -> Tensor:
        if len(self._families) == 1:
            distribution, _, arguments = self._families[0]
            return distribution(self.name, **arguments, dims=dims or None)
        from bayeszoo.models.core.scale_transforms import Logs  # imports PyMC

        typical = np.empty(len(self.priors))
        for distribution, which, arguments in self._families:
            typical[which] = pm.distributions.distribution.support_point(distribution.dist(**arguments)).eval(
                mode="FAST_COMPILE"
            )
        transform = Logs() if positive else None
        return self.custom(pm.Data(f"{self.name}_start", typical.reshape(self.shape)), [], transform, dims)

    def custom(self, like: Tensor, parents: list[Tensor], transform: Any, dims: tuple[str, ...]) -> Tensor:
        """With a transform that may depend on other variables, though the prior does not."""
        families = self._families

        def logp(value: Tensor, *_: Tensor) -> Tensor:
            parts = [value] if len(families) == 1 else [value.ravel()[which] for _, which, _ in families]
            return sum(
                pm.logp(law.dist(**own), part).sum() for (law, _, own), part in zip(families, parts, strict=True)
            )

        def random(*_: Array, rng: Generator) -> Array:
            values = np.empty(len(self.priors))
            for law, which, own in families:
                values[which] = np.ravel(pm.draw(law.dist(**own), random_seed=rng, mode="FAST_COMPILE"))
            return values.reshape(self.shape)

        return custom(self.name, like, parents, logp, random, transform, dims)


def custom(
    name: str,
    start: Tensor,
    parents: list[Tensor],
    logp: Callable[..., Tensor],
    random: Callable[..., Array],
    transform: Any,
    dims: tuple[str, ...],
) -> Tensor:
    """One draw of it is a whole array like `start`. `logp`, `random` and the transform are given `parents`."""

    def axes(index: int, tensor: Tensor) -> str:
        return f"({','.join(f'n{index}_{axis}' for axis in range(tensor.ndim))})"

    def draws(like: Array, *values: Array, rng: Generator, size: tuple[int, ...] | None) -> Array:
        each = [random(*values, rng=rng) for _ in np.ndindex(*(() if size is None else size))]
        return np.reshape(each, (*(() if size is None else size), *each[0].shape))

    signature = f"{','.join(axes(*each) for each in enumerate([start, *parents]))}->{axes(0, start)}"
    return pm.CustomDist(
        name,
        start,
        *parents,
        logp=lambda value, like, *values: logp(value, *values),
        random=draws,
        support_point=lambda rv, size, like, *_: pt.zeros_like(rv) + like,
        signature=signature,
        default_transform=transform,
        dims=dims,
    )
