"""The shape of a kernel: named terms, their sums and products, and the scales that they state.

This is only the tree, which `kernel_text` parses. Each side turns it into numbers by its own code.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError, unknown

# In the order in which they may be given without names.
PARAMETERS = {
    "rbf": ("amplitude", "lengthscale"),
    "exponential": ("amplitude", "lengthscale"),
    "matern32": ("amplitude", "lengthscale"),
    "matern52": ("amplitude", "lengthscale"),
    "rational_quadratic": ("amplitude", "lengthscale", "shape"),
    "periodic": ("amplitude", "lengthscale", "period"),
    "constant": ("amplitude",),
    "linear": ("amplitude", "lengthscale", "center"),
    "polynomial": ("amplitude", "lengthscale", "degree", "center"),
    "spline": ("amplitude", "lengthscale", "center"),
}
PER_INPUT = ("lengthscale", "period", "center")  # a number, or a list with one for each input
UNSTATED = {"amplitude": 1.0, "lengthscale": 1.0, "shape": 1.0, "period": 1.0, "degree": 2, "center": 0.0}
ABOUT = "about"  # the family of `~2.5`: a log-normal with that median and sigma 1


@dataclass(frozen=True)
class Prior:
    """A named distribution in the place of a scale. Its arguments are numbers, or lists over the inputs."""

    family: str
    arguments: tuple[Any, ...]

    @property
    def typical(self) -> Array:
        """A value in its bulk, from which to start a search."""
        first, last = np.asarray(self.arguments[0]), np.asarray(self.arguments[-1])
        match self.family:
            case "gamma":
                return first / last
            case "inverse_gamma":
                return last / first
            case "exponential":
                return 1 / first
            case "log_normal":
                return np.exp(first)
        return first


@dataclass(frozen=True)
class Term:
    name: str
    stated: Mapping[str, Any] = field(default_factory=dict)
    suffix: str = ""  # "_2" for the second term of several, so that each scale has a name of its own

    def __getitem__(self, parameter: str) -> Any:
        return self.stated.get(parameter, UNSTATED[parameter])


@dataclass(frozen=True)
class Sum:
    parts: tuple[Kernel, ...]


@dataclass(frozen=True)
class Product:
    parts: tuple[Kernel, ...]


type Kernel = Term | Sum | Product


def terms(kernel: Kernel) -> list[Term]:
    return [kernel] if isinstance(kernel, Term) else [term for part in kernel.parts for term in terms(part)]


def places(kernel: Kernel) -> dict[str, tuple[Term, str]]:
    """The term and parameter of each scale, by name: `lengthscale`, or `lengthscale_2` among several."""
    return {name + term.suffix: (term, name) for term in terms(kernel) for name in PARAMETERS[term.name]}


def parameter_of(key: str) -> str:
    return key.rstrip("_0123456789")


def stated(kernel: Kernel) -> dict[str, Any]:
    return {key: term[name] for key, (term, name) in places(kernel).items() if name in term.stated}


def priors(kernel: Kernel) -> dict[str, Prior]:
    return {key: value for key, value in stated(kernel).items() if isinstance(value, Prior)}


def filled(kernel: Kernel, values: Mapping[str, Any]) -> Kernel:
    """The kernel with these scales in place of its own. Other names, and None, are passed over."""
    if not isinstance(kernel, Term):
        return replace(kernel, parts=tuple(filled(part, values) for part in kernel.parts))
    found = {name: values.get(name + kernel.suffix) for name in PARAMETERS[kernel.name]}
    return replace(
        kernel,
        stated={**kernel.stated, **{name: value for name, value in found.items() if value is not None}},
    )


def check_names(kernel: Kernel, values: Mapping[str, Any]) -> None:
    """Refuse a scale, given beside the kernel, that it does not have or that it states itself."""
    known, own = places(kernel), stated(kernel)
    for key in values:
        if key not in known and not isinstance(kernel, Term) and key in UNSTATED:
            raise InputError(
                f"The kernel has several terms, so write {key} inside the one that is meant, "
                f'as in "kernel=rbf({key}=2) + linear".'
            )
        if key not in known:
            raise unknown("scale of this kernel", key, known)
        if key in own and not (isinstance(own[key], Prior) and own[key].family == ABOUT):
            raise InputError(f"{key} is given both inside the kernel and as a setting. Keep one of them.")


def check_inputs(kernel: Kernel, inputs: int) -> None:
    """Refuse a list that does not have one value for each input."""
    for key, value in stated(kernel).items():
        first = value.arguments[0] if isinstance(value, Prior) else value
        if np.ndim(first) and len(first) != inputs:
            raise InputError(
                f"The kernel's {key} lists {len(first)} value{'s' * (len(first) != 1)} for {inputs} "
                f"input{'s' * (inputs != 1)}. Give one number, or one for each input."
            )


def check_domain(kernel: Kernel, x: Array) -> None:
    for term in terms(kernel):
        if term.name == "spline" and np.any(x < term["center"]):
            raise InputError(
                "The spline kernel is a covariance only for inputs at or above its center, and one is "
                f"{x[x < term['center']].min():g}. Give a lower one, as in spline(center=-10)."
            )
