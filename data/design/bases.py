"""Fixed basis functions (PRML 3.1), as designs."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from scipy.special import expit

from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import Design, linear, per_element, polynomial
from bayeszoo.data.errors import InputError
from bayeszoo.data.limits import MAX_CELLS

MAX_WEIGHTS = 2000

LOCAL = {
    "gaussian": lambda distance: np.exp(-(distance**2) / 2),  # (3.4)
    "sigmoid": expit,  # (3.5)
}
BASES = ("linear", "polynomial", *LOCAL)


@dataclass(frozen=True)
class Basis:
    """The settings that choose a design. Those that its kind does not use may be None."""

    basis: str
    intercept: bool
    degree: Any = None
    functions: Any = None
    locations: Any = None
    width: Any = None
    center: Any = None
    scale: Any = None

    @classmethod
    def among(cls, settings: dict[str, Any]) -> "Basis":
        return cls(**{field.name: settings[field.name] for field in fields(cls) if field.name in settings})

    @property
    def notes(self) -> tuple[str, ...]:
        """On settings that do nothing. They are not refused, so that one set can serve several bases compared."""
        used = {"linear": ("center", "scale"), "polynomial": ("degree", "center", "scale")}
        own = ("basis", "intercept", *used.get(self.basis, ("functions", "locations", "width")))
        idle = [name for name, value in vars(self).items() if value is not None and name not in own]
        return tuple(f"Setting {name} has no effect on a {self.basis} basis." for name in idle)

    def design(self, data: Dataset) -> Design:
        if self.basis == "linear":
            check_size(len(data), len(data.x_names) + self.intercept)
            return linear(data, self.intercept, self.center, self.scale)
        if not data.x_names:
            raise InputError(f"A {self.basis} basis needs an input. Name one with --x.")
        if self.basis == "polynomial":
            return monomials(data, self.degree, self.intercept, self.center, self.scale)
        return local(data, self.basis, self.intercept, self.locations, self.width)


def check_size(rows: int, weights: int, most: int = MAX_WEIGHTS) -> None:
    if weights > most:
        raise InputError(f"That makes {weights:,} weights; the limit is {most:,}. Use fewer inputs or functions.")
    if rows * weights > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows by {weights:,} weights is over the limit of {MAX_CELLS:,} cells. Use fewer of either."
        )


def monomials(data: Dataset, degree: int, intercept: bool, center: Any, scale: Any) -> Design:
    """Every product of powers of (x - center) / scale up to a total `degree`, (1.74)."""
    inputs = data.x_names
    check_size(len(data), comb(len(inputs) + degree, degree) - (not intercept))
    center, scale = per_element("center", center, inputs), per_element("scale", scale, inputs)
    if not intercept and (center.any() or not degree):
        raise InputError("With no intercept, center must be 0 and degree at least 1.")
    terms = [
        Counter(factors)
        for total in range(not intercept, degree + 1)
        for factors in combinations_with_replacement(range(len(inputs)), total)
    ]
    powers = np.array([[term[index] for term in terms] for index in range(len(inputs))])
    singles = [polynomial(degree, *frame) for frame in zip(center, scale, strict=True)]
    reach = np.abs((data.x - center) / scale).max(axis=0)
    if reach.max() > 10 ** (100 / max(degree, 1)):
        raise InputError(f"Powers of {inputs[reach.argmax()]!r} up to {degree} overflow. Lower the degree.")

    def features(x: Array) -> Array:
        matrix = np.ones((len(x), len(terms)))
        for index, single in enumerate(singles):
            matrix *= single.features(x[:, [index]])[:, powers[index]]
        return matrix

    def name(term: Counter[int]) -> str:
        if len(inputs) == 1:
            return str(term[0])
        return "*".join(inputs[at] + f"^{power}" * (power > 1) for at, power in term.items()) or "Intercept"

    to_raw = None
    if any(single.to_raw is not None for single in singles):
        to_raw = np.ones((len(terms), len(terms)))
        for single, own in zip(singles, powers, strict=True):
            to_raw *= single.raw_map[np.ix_(own, own)]
    return Design(tuple(map(name, terms)), features, to_raw)


def local(data: Dataset, shape: str, intercept: bool, locations: Any, width: Any) -> Design:
    """Functions of (x - location) / width. Each input has its own, so their effects add."""
    inputs, places = data.x_names, np.atleast_2d(np.asarray(locations, dtype=float))
    if len(places) not in (1, len(inputs)):
        raise InputError(f"Setting locations needs one list, or one for each of {', '.join(inputs)}.")
    count, widths = places.shape[1], per_element("width", width, inputs)[:, None]
    check_size(len(data), len(inputs) * count + intercept)

    def features(x: Array) -> Array:
        values = LOCAL[shape]((x[:, :, None] - places) / widths).reshape(len(x), len(inputs) * count)
        return np.column_stack([np.ones(len(x)), values]) if intercept else values

    prefixes = [f"{name}:" for name in inputs] if len(inputs) > 1 else [""]
    names = [f"{prefix}{index + 1}" for prefix in prefixes for index in range(count)]
    return Design(("Intercept",) * intercept + tuple(names), features)


def prior_means(m0: Any, design: Design, data: Dataset) -> Array:
    """Shaped like the weights, from a number, a list by weight or, for several targets, a row for each weight."""
    shape = (len(design.names), *data.target.shape[1:])
    if np.ndim(m0) < 2:
        return np.broadcast_to(design.each(m0, "m0"), shape[::-1]).T
    if np.shape(m0) != (shape[0], len(data.y_names)):
        raise InputError(f"As a matrix, m0 needs {shape[0]} rows, one a weight, and a column for each target.")
    return np.reshape(m0, shape)


def by_target(value: Any, data: Dataset) -> Array:
    """A setting with one value for each target, shaped like one row's targets."""
    return per_element("of the targets", value, data.y_names).reshape(data.target.shape[1:])


def around(vectors: Any, intercept: bool, kernel: Callable[[Array, Array], Array]) -> Design:
    """A kernel centred on each of the vectors, (7.78). Each side brings its own evaluation of it."""

    def features(x: Array) -> Array:
        values = kernel(np.asarray(vectors, dtype=float), x) if len(vectors) else np.empty((0, len(x)))
        return (np.vstack([np.ones(len(x)), values]) if intercept else values).T

    return Design(("Intercept",) * intercept + tuple(str(at + 1) for at in range(len(vectors))), features)


def pruned(design: Design, alpha: Any, intercept: bool) -> tuple[Design, Array]:
    """The design without the features whose precision is None, and the other precisions.

    The intercept always stays, and has no entry in `alpha`. Raw weights keep every name: pruned ones are zero.
    """
    listed = [np.inf if each is None else each for each in alpha] if isinstance(alpha, list) else alpha
    precisions = per_element("alpha", listed, design.names[int(intercept) :])
    kept = np.append(np.ones(int(intercept), dtype=bool), np.isfinite(precisions))
    few = Design(design.names, lambda x: design.features(x)[:, kept], design.raw_map[:, kept])
    return few, precisions[np.isfinite(precisions)]
