"""Priors as a user writes them, such as `normal(0.5, 0.2)`. Each side has its own densities for them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from bayeszoo.data.errors import InputError, unknown

# The arguments of each. All but a `mean` and a `center` are positive.
FAMILIES = {
    "normal": ("mean", "sd"),
    "student_t": ("nu", "center", "scale"),
    "cauchy": ("center", "scale"),
    "half_normal": ("scale",),
    "half_student_t": ("nu", "scale"),
    "half_cauchy": ("scale",),
    "exponential": ("rate",),
    "gamma": ("shape", "rate"),
    "inverse_gamma": ("shape", "scale"),
    "lognormal": ("mean", "sd"),
    "beta": ("a", "b"),
    "lkj": ("eta",),
}
SMALLEST, LARGEST = 1e-100, 1e100

_CALL = re.compile(r"\s*([A-Za-z][\w -]*?)\s*\(([^()]*)\)\s*")


class UnknownNameError(InputError):
    """A prior is for a name that the model does not have. In a comparison, another model may have it."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(name, message)
        self.name, self.message = name, message

    def __str__(self) -> str:
        return self.message


class Prior(NamedTuple):
    family: str
    arguments: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{value:.15g}' for value in self.arguments)})"


def parse_prior(text: str) -> Prior:
    """The family's name may be in any letter case, with or without its underscores: HalfNormal is half_normal."""
    if not (call := _CALL.fullmatch(text)):
        raise InputError(f"Cannot read the prior {text!r}. Write it like normal(0.5, 0.2).")
    by_letters = {name.replace("_", ""): name for name in FAMILIES}
    if (family := by_letters.get(re.sub(r"[_ -]", "", call[1]).lower())) is None:
        raise unknown("prior", call[1], FAMILIES)
    names = FAMILIES[family]
    try:
        values = tuple(map(float, call[2].split(",")))
    except ValueError:
        values = ()
    if len(values) != len(names) or not all(map(math.isfinite, values)):
        raise InputError(f"The prior {text!r} needs plain numbers, as {family}({', '.join(names)}).")
    for name, value in zip(names, values, strict=True):
        least = -LARGEST if name in ("mean", "center") else SMALLEST
        if not least <= value <= LARGEST:
            wanted = "positive" if value <= 0 < least else f"between {least:g} and {LARGEST:g}"
            raise InputError(f"In the prior {text!r}, {name} must be {wanted}.")
    return Prior(family, values)


def by_term(columns: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The columns of each category or spline, under its name: `arm` for arm[B] and arm[C]."""
    terms: dict[str, tuple[str, ...]] = {}
    for name in columns:
        if (term := re.sub(r"\[.*?\](?=:|$)", "", name)) != name:
            terms[term] = (*terms.get(term, ()), name)
    return terms
