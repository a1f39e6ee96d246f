"""Another sampler's draws, matched by name to a model's parameters."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from bayeszoo.analytic.core.reference import Draws, Quantity, Reference
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError, unknown
from bayeszoo.inference.estimate import Estimate

# Other samplers' names for the statistics that the judge reads.
STATS = {"diverging": "diverging", "divergent__": "diverging", "energy": "energy", "energy__": "energy"}
CHAINS = ("chain", "chain_id", "chain_idx", "chain_index", "walker")
WEIGHTS = ("weight", "weights", "log_weight", "log_weights", "logw")


@dataclass(frozen=True)
class Found:
    """Draws under their own names: whole variables, or single elements such as `w[x]` and Stan's `w.1`."""

    arrays: Mapping[str, Array]  # each (chain, draw, ...)
    labels: Mapping[str, list[list[str]]] = field(default_factory=dict)  # of each axis, where a file has them
    notes: tuple[str, ...] = ()


def as_estimate(found: Found, reference: Reference, rename: Mapping[str, str]) -> Estimate:
    """`rename` maps their names to the model's, for whole variables or for single elements."""
    found = _renamed(found, rename)
    arrays, notes = found.arrays, found.notes
    wanted = {name: quantity for name, quantity in reference.quantities.items() if quantity.parameter}
    draws = {name: _variable(name, quantity, found) for name, quantity in wanted.items()}
    stats = {ours: arrays[theirs] for theirs, ours in STATS.items() if theirs in arrays}
    if weights := next((name for name in WEIGHTS if name in arrays), None):
        stats["log_weight"] = _log_weights(arrays, weights)
    shapes = {name: values.shape[:2] for name, values in (draws | stats).items()}
    if len(set(shapes.values())) > 1:
        raise InputError(f"The variables must have the same (chains, draws), but have {shapes}.")
    chains, length = next(iter(shapes.values()))
    if not chains * length:
        raise InputError("The samples hold no draws.")
    if unused := [name for name in arrays if _stem(name) not in (*wanted, *STATS, *WEIGHTS) and _of_note(name)]:
        notes = (*notes, f"Not used: {_listed(unused)}.")
    return assemble(draws, stats, notes, {"rounding_in_sd": _rounding_in_sd(draws, reference)})


def assemble(
    draws: Draws, stats: Draws, notes: tuple[str, ...] = (), figures: Mapping[str, float] | None = None
) -> Estimate:
    """From arrays of shape (chain, draw, ...)."""
    chains, length = next(iter(draws.values())).shape[:2]
    if "log_weight" in stats:
        notes = (*notes, "The draws are weighted, and taken as independent.")
        return Estimate("particles", draws, stats, figures=figures or {}, notes=notes)
    if chains == 1 and length > 1:
        draws, stats = ({name: _halved(values) for name, values in group.items()} for group in (draws, stats))
        notes = (*notes, "There was a single chain, so it was split in two.")
    return Estimate("chains", draws, stats, figures=figures or {}, notes=notes)


def _stem(name: str) -> str:
    return re.split(r"[\[.]", name, maxsplit=1)[0]


def _of_note(name: str) -> bool:
    return not name.endswith("__") and name.lower().strip("._") not in (*CHAINS, "draw")


def _rounding_in_sd(draws: Draws, reference: Reference) -> float:
    """How far the last digit of the draws moves them along a principal axis. Raw weights can cancel badly."""
    if reference.whiten is None:
        return 0.0
    some, rng = {name: values[0, :50] for name, values in draws.items()}, np.random.default_rng(0)
    nudged = {
        name: values * (1 + _last_digit(values) * rng.uniform(-1, 1, values.shape)) for name, values in some.items()
    }
    with np.errstate(all="ignore"):
        moves = reference.whiten(reference.canonical(nudged)) - reference.whiten(reference.canonical(some))
    return float(np.nan_to_num(np.median(np.abs(moves), axis=0)).max(initial=0))


def _last_digit(values: Array) -> float:
    """The relative rounding that the values show."""
    some = values.ravel()[:200]
    for digits in range(3, 15):
        if all(float(f"{value:.{digits}g}") == value for value in some):
            return 2 * 10.0**-digits
    with np.errstate(over="ignore"):
        return 6e-8 if (some.astype(np.float32) == some).all() else 1e-15


def _halved(values: Array) -> Array:
    return values[0, values.shape[1] % 2 :].reshape(2, -1, *values.shape[2:])


def _renamed(found: Found, rename: Mapping[str, str]) -> Found:
    def ours(name: str) -> str:
        return rename.get(name) or rename.get(_stem(name), _stem(name)) + name[len(_stem(name)) :]

    for theirs in rename:
        if theirs not in found.arrays and theirs not in map(_stem, found.arrays):
            raise unknown("name to rename,", theirs, found.arrays)
    # A renamed one replaces one of that name.
    last = sorted(found.arrays, key=lambda name: ours(name) != name)
    labels = {ours(name): found.labels[name] for name in last if name in found.labels}
    return Found({ours(name): found.arrays[name] for name in last}, labels, found.notes)


def _variable(name: str, quantity: Quantity, found: Found) -> Array:
    if name in found.arrays:
        return _whole(name, quantity, _numbers(name, found.arrays[name]), found.labels.get(name))
    own = quantity.element_names(name)
    positions = list(product(*(range(1, size + 1) for size in quantity.shape)))
    schemes = [
        own,
        [".".join([name, *map(str, at)]) for at in positions],  # Stan counts from 1
        [f"{name}[{','.join(str(index - 1) for index in at)}]" for at in positions],
        [f"{name}[{','.join(map(str, at))}]" for at in positions],
    ]
    present = {key.replace(", ", ","): values for key, values in found.arrays.items()} | dict(found.arrays)
    # With w[0] there, w[1] is not the first element, however many follow it.
    for scheme in schemes[: 3 if schemes[2][0] in present else 4]:
        if all(element in present for element in scheme):
            surplus = [
                key for key in found.arrays if _stem(key) == name and not {key, key.replace(", ", ",")} & {*scheme}
            ]
            if surplus:
                raise InputError(
                    f"The samples have {_listed(surplus)}, which the model lacks. Are its settings the same?"
                )
            columns = [_whole(element, Quantity(None), _numbers(element, present[element]), None) for element in scheme]
            if len({column.shape for column in columns}) > 1:
                raise InputError(f"The elements of {name} have different numbers of draws.")
            return np.stack(columns, axis=-1).reshape(*columns[0].shape, *quantity.shape)
    missing = [element for element in own if element not in present]
    raise InputError(
        f"The samples lack {_listed(missing)}. They have {_listed(list(found.arrays))}. "
        "Map other names with --rename THEIRS=OURS."
    )


def _whole(name: str, quantity: Quantity, values: Array, labels: list[list[str]] | None) -> Array:
    if values.shape[1:] == quantity.shape:
        values, labels = values[None], None  # one chain
    if values.ndim < 2 or (
        values.shape[2:] != quantity.shape and max(quantity.shape + values.shape[2:], default=1) > 1
    ):
        wanted = ", ".join(["chains", "draws", *map(str, quantity.shape)])
        raise InputError(f"The samples of {name} have shape {values.shape}, but the model needs ({wanted}).")
    values = values.reshape(*values.shape[:2], *quantity.shape)
    for axis, (ours, theirs) in enumerate(zip(quantity.axes.values(), labels or (), strict=False), start=2):
        if set(ours) == set(theirs):
            values = values.take([theirs.index(label) for label in ours], axis=axis)
        elif any(label in ours and ours.index(label) != at and not label.isdigit() for at, label in enumerate(theirs)):
            raise InputError(f"The samples label {name} {_listed(theirs)}, but the model has {_listed(list(ours))}.")
    return values


def _numbers(name: str, values: Array) -> Array:
    if values.dtype.kind not in "fiub":
        raise InputError(f"The samples of {name} are not real numbers.")
    return values.astype(float)


def _log_weights(arrays: Mapping[str, Array], name: str) -> Array:
    values = np.atleast_2d(_numbers(name, arrays[name]))
    with np.errstate(all="ignore"):
        logs = np.log(values) if name.startswith("weight") else values
    if not np.isfinite(logs.max(initial=-np.inf)):
        raise InputError(f"The samples' {name} must give finite weights, none negative and not all zero.")
    return logs


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "") or "nothing"
