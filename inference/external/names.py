"""Finds a model's variables among another sampler's: by name, axis by axis and label by label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations, product

import numpy as np

from bayeszoo.analytic.core.reference import Quantity
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError, unknown

type Index = str | None  # "labels" or "positions": what the 1 of mu[1] is, where it could be either
type AxisLabels = Mapping[str, list[str]]  # by name and in order; an axis without labels has an empty list


@dataclass(frozen=True)
class Found:
    """Draws under their own names: whole variables, or single elements such as `w[x]` and Stan's `w.1`."""

    arrays: Mapping[str, Array]  # each (chain, draw, ...)
    axes: Mapping[str, AxisLabels] = field(default_factory=dict)  # where a file has them
    notes: tuple[str, ...] = ()
    interface: str = ""  # the library that built the model, where ArviZ records one


def stem(name: str) -> str:
    return re.split(r"(?<=.)[\[.]", name, maxsplit=1)[0]


def renamed(found: Found, rename: Mapping[str, str]) -> Found:
    def ours(name: str) -> str:
        return rename.get(name) or rename.get(stem(name), stem(name)) + name[len(stem(name)) :]

    for theirs in rename:
        if theirs not in found.arrays and theirs not in map(stem, found.arrays):
            raise unknown("name to rename,", theirs, found.arrays)
    # A renamed one replaces one of that name.
    last = sorted(found.arrays, key=lambda name: ours(name) != name)
    axes = {ours(name): found.axes[name] for name in last if name in found.axes}
    return replace(found, arrays={ours(name): found.arrays[name] for name in last}, axes=axes)


def variable(name: str, quantity: Quantity, found: Found, index: Index) -> Array:
    """(chain, draw, ...), laid out as the model has it."""
    if name not in found.arrays:
        return _from_elements(name, quantity, found, index)
    values = numbers(name, found.arrays[name])
    if len(theirs := found.axes.get(name, {})) != len(quantity.axes) or not theirs:
        return _shaped(name, quantity.shape, values)
    order = _axis_order(quantity, theirs)
    values = _shaped(name, quantity.shape, values.transpose(0, 1, *(2 + at for at in order)))
    for axis, (ours, at) in enumerate(zip(quantity.axes.items(), order, strict=True), start=2):
        values = values.take(_label_order(name, ours, list(theirs.items())[at], index), axis=axis)
    return values


def numbers(name: str, values: Array) -> Array:
    if values.dtype.kind not in "fiub":
        raise InputError(f"The samples of {name} are not real numbers.")
    return values.astype(float)


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "") or "nothing"


def _shaped(name: str, shape: tuple[int, ...], values: Array) -> Array:
    if values.shape[1:] == shape:
        values = values[None]  # one chain
    if values.ndim < 2 or (values.shape[2:] != shape and max(shape + values.shape[2:], default=1) > 1):
        wanted = ", ".join(["chains", "draws", *map(str, shape)])
        raise InputError(f"The samples of {name} have shape {values.shape}, but the model needs ({wanted}).")
    return values.reshape(*values.shape[:2], *shape)


def _axis_order(quantity: Quantity, theirs: AxisLabels) -> tuple[int, ...]:
    """Which of their axes is each of ours: by name, or else by labels, or else as they come."""
    axes = list(theirs.items())

    def likeness(order: tuple[int, ...]) -> tuple[int, int]:
        pairs = list(zip(quantity.axes.items(), order, strict=True))
        names = sum(name == axes[at][0] for (name, _), at in pairs)
        labels = sum(set(own) == set(axes[at][1]) and not _counting(own) for (_, own), at in pairs)
        return names, labels

    return max(permutations(range(len(axes))), key=likeness)


def _label_order(name: str, ours: tuple[str, Sequence[str]], theirs: tuple[str, list[str]], index: Index) -> list[int]:
    """Where each of our labels stands on their axis."""
    (our_axis, own), (their_axis, labels) = ours, theirs
    in_place, same = list(range(len(own))), set(own) == set(labels)
    if _counting(labels):
        if not same or index == "positions" or labels == list(own):
            return in_place
        if index is None and their_axis != our_axis:
            if re.search(r"_dim_\d+$", their_axis) and labels[0] == "0":  # ArviZ's stand-in for no labels
                return in_place
            raise _ambiguous(name, own)
    if same:
        return [labels.index(label) for label in own]
    if any(label in own and own.index(label) != at for at, label in enumerate(labels)):
        raise InputError(f"The samples label {name} {listed(labels)}, but the model has {listed(own)}.")
    return in_place


def _counting(labels: Sequence[str]) -> bool:
    return any(list(labels) == [*map(str, range(first, first + len(labels)))] for first in (0, 1))


def _from_elements(name: str, quantity: Quantity, found: Found, index: Index) -> Array:
    written = {_respelled(key): key for key in found.arrays if stem(key) == name}
    own = [*map(_respelled, quantity.element_names(name))]
    positions = list(product(*(range(1, size + 1) for size in quantity.shape)))
    stan = [".".join([name, *map(str, at)]) for at in positions]
    from_0, from_1 = ([f"{name}[{','.join(str(i - less) for i in at)}]" for at in positions] for less in (1, 0))
    counted = from_0 if from_0[0] in written else from_1  # with w[0] there, w[1] is not the first element
    schemes = [counted, stan, own] if index == "positions" else [own, stan, counted]
    scheme = next((each for each in schemes if written.keys() >= set(each)), None)
    if scheme is None:
        missing = [element for element in quantity.element_names(name) if _respelled(element) not in written]
        raise InputError(
            f"The samples lack {listed(missing)}. They have {listed(list(found.arrays))}. "
            "Map other names with --rename THEIRS=OURS."
        )
    if surplus := [key for spelled, key in written.items() if spelled not in set(scheme)]:
        raise InputError(f"The samples have {listed(surplus)}, which the model lacks. Are its settings the same?")
    # Nobody who counted positions would write the columns in the order of the model's labels.
    if index is None and scheme is own and set(own) == set(counted) and own not in (counted, list(written)):
        raise _ambiguous(name, next(labels for labels in quantity.axes.values() if not _counting(labels)))
    columns = [_shaped(key, (), numbers(key, found.arrays[key])) for key in map(written.__getitem__, scheme)]
    if len({column.shape for column in columns}) > 1:
        raise InputError(f"The elements of {name} have different numbers of draws.")
    return np.stack(columns, axis=-1).reshape(*columns[0].shape, *quantity.shape)


def _respelled(element: str) -> str:
    """Julia writes w[1, 2], and R's `read.csv` makes w.1.2. of w[1,2]."""
    if mangled := re.fullmatch(r"(\w+)\.([\d.]+)\.", element):
        return f"{mangled[1]}[{mangled[2].replace('.', ',')}]"
    return element.replace(", ", ",")


def _ambiguous(name: str, labels: Sequence[str]) -> InputError:
    return InputError(
        f"The model labels {name} {listed(labels)}, in that order, so an index in the samples could be a label or a "
        "position. Say which, with --index labels or --index positions (index= in Python)."
    )
