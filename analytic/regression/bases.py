"""The settings that choose basis functions (PRML 3.1), and defaults that lay them over the data's own range."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeszoo.analytic.core.companion import Choice, Numbers, Settings
from bayeszoo.analytic.core.defaults import in_force, magnitude, spread, standardising
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.design.bases import Basis
from bayeszoo.data.design.matrices import Design
from bayeszoo.data.errors import InputError


def basis_defaults(data: Dataset, given: Settings, raw: bool, low: float = -1.0) -> dict[str, Choice]:
    """The settings of a `Basis`. Unless they are `raw`, a polynomial's inputs are taken onto [low, 1]."""
    implied = "polynomial" if "degree" in given else "linear"
    implied = "gaussian" if given.keys() & {"functions", "locations", "width"} else implied
    basis = given.get("basis", implied)
    chosen = standardising(data, given, raw)
    chosen["basis"] = Choice(basis, "the default" if basis == "linear" else "implied by the other settings")
    if basis == "linear":
        return chosen
    start, span = data.x.min(axis=0), np.ptp(data.x, axis=0)
    if basis == "polynomial":
        chosen["degree"] = Choice(3, "the default")
        if not raw and given.get("intercept", data.intercept):
            scale = np.where(span > 0, span / (1 - low), spread(data.x))
            origin = f"takes each input onto [{low:g}, 1]"
            center = np.where(span > 0, start - low * scale, start)
            chosen |= {"center": Choice(center.tolist(), origin), "scale": Choice(scale.tolist(), origin)}
        return chosen
    count = np.shape(given["locations"])[-1] if "locations" in given else given.get("functions", 9)
    if given.get("functions", count) != count:
        raise InputError(f"Setting functions is {given['functions']}, but there are {count} locations.")
    even = start[:, None] + span[:, None] * (np.linspace(0, 1, count) if count > 1 else np.array([0.5]))
    gaps = np.where(span > 0, span / max(count - 1, 1), magnitude(data.x))
    width = gaps if basis == "gaussian" else gaps / 2  # the proportions of Figure 3.1
    return {name: chosen[name] for name in ("basis", "intercept")} | {
        "functions": Choice(int(count), "the number of locations" if "locations" in given else "the default"),
        "locations": Choice(even.tolist(), "evenly spaced over each input's range"),
        "width": Choice(width.tolist(), "from the spacing of that many functions over each input's range"),
    }


def weight_names(data: Dataset, given: Settings) -> tuple[str, ...]:
    return Basis.among(in_force(basis_defaults(data, given, raw=True), given)).design(data).names


@dataclass(frozen=True)
class BasisCompanion:
    """The part of a companion that holds those settings."""

    data: Dataset
    basis: str
    intercept: bool
    degree: int | None
    functions: int | None
    locations: Numbers | None
    width: Numbers | None
    center: Numbers | None
    scale: Numbers | None

    @property
    def family(self) -> Basis:
        return Basis.among(vars(self))

    @cached_property
    def design(self) -> Design:
        return self.family.design(self.data)
