"""The problems that a comparison is of: each model, at each value of what is varied."""

import io
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from bayeszoo.api.posing import problem_for
from bayeszoo.api.run import load
from bayeszoo.data import bundled
from bayeszoo.data.errors import InputError, unknown
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.origins import stated
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.record import RunRecord
from bayeszoo.models.core import catalogue
from bayeszoo.models.core.model import Model

MAX_CANDIDATES = 200
COLUMN_CHOICES = ("x", "formula")  # these can be varied too


@dataclass(frozen=True)
class Candidate:
    problem: Problem
    varied: Mapping[str, Any] = field(default_factory=dict)
    fits: Mapping[str, Fit] = field(default_factory=dict)
    folder: str = ""


def values_of(name: str, asked: Any) -> list[Any]:
    """A range `0..9` or `0..10..2`, or a list. Semicolons part its items, or else commas."""
    if not isinstance(asked, str):
        values = list(asked) if isinstance(asked, Iterable) else [asked]
    elif found := re.fullmatch(r"\s*(-?\d{1,9})\.\.(-?\d{1,9})(?:\.\.([1-9]\d{0,8}))?\s*", asked):
        values = list(range(int(found[1]), int(found[2]) + 1, int(found[3] or 1))[: MAX_CANDIDATES + 1])
    elif re.fullmatch(r"[-\d.e\s]*\.\.[-\d.e\s]*", asked):
        raise InputError(f"A range is of whole numbers, as in {name}=0..9. List others: {name}=0.1,0.5,2.")
    else:
        values = [item.strip() for item in _items(asked, ";" if ";" in asked else ",") if item.strip()]
    if not values:
        raise InputError(f"--vary {name} has no values. Give a rising range such as 0..9, or a list.")
    return list({repr(value): value for value in values}.values())


def _items(text: str, separator: str) -> Iterator[str]:
    """Split outside brackets, so that a kernel keeps its arguments."""
    depth = start = 0
    for index, letter in enumerate(text):
        depth += (letter in "([{") - (letter in ")]}")
        if letter == separator and depth == 0:
            yield text[start:index]
            start = index + 1
    yield text[start:]


def candidates(
    entries: Sequence[Any],
    table: Any,
    asked: Mapping[str, Any],
    settings: Mapping[str, Any],
    vary: Mapping[str, Any],
) -> list[Candidate]:
    """`asked` is what `problem_for` takes besides. A setting goes to each of the models that has it."""
    found = [_entry(entry) for entry in entries]
    models = [each for each in found if isinstance(each, Model)]
    grid = {name: values_of(name, values) for name, values in vary.items()}
    if not models and (
        grid or settings or table is not None or any(asked[key] is not None for key in ("y", *COLUMN_CHOICES))
    ):
        raise InputError("Finished runs have their data and settings already. Name a model to give it others.")
    known = dict.fromkeys(setting.name for model in models for setting in model.settings)
    for name in (*settings, *(name for name in grid if name not in COLUMN_CHOICES)):
        if name not in known:
            raise unknown("setting", name, known)
    if both := [name for name in grid if name in settings or (name in COLUMN_CHOICES and asked[name])]:
        raise InputError(f"{both[0]} is both set and varied. Choose one.")
    grids = [{name: grid[name] for name in grid if name in COLUMN_CHOICES or _has(model, name)} for model in models]
    if sum(prod(map(len, each.values())) for each in grids) > MAX_CANDIDATES:
        raise InputError(f"That is more than {MAX_CANDIDATES} models, which is the limit. Vary fewer values.")
    source, result, own_grids = _rereadable(table), [], iter(grids)
    for each in found:
        if isinstance(each, Candidate):
            result.append(each)
            continue
        own = next(own_grids)
        for values in product(*own.values()):
            varied = dict(zip(own, values, strict=True))
            problem = _posed(each, models[0], source(), asked, {**settings, **varied})
            result.append(Candidate(problem, {name: stated(problem).get(name, varied[name]) for name in varied}))
    return result


def _entry(entry: Any) -> Model | Candidate:
    if isinstance(entry, RunRecord):
        return Candidate(entry.problem, fits=entry.fits)
    if not isinstance(entry, Model) and str(entry) not in catalogue.names() and Path(entry).is_dir():
        run = load(entry)
        return Candidate(run.problem, fits=run.fits, folder=str(entry))
    return catalogue.find(entry)


def _has(model: Model, name: str) -> bool:
    return any(setting.name == name for setting in model.settings)


def _posed(model: Model, first: Model, table: Any, asked: Mapping[str, Any], values: Mapping[str, Any]) -> Problem:
    """With no table, every model gets the first one's example."""
    asked = dict(asked) | {name: values[name] for name in COLUMN_CHOICES if name in values}
    example, own = first.example, model.example
    if table is None and (own.table, own.y, own.x) != (example.table, example.y, example.x):
        table = example.table if example.table.endswith(".csv") else bundled.bundled(example.table)
        if asked["y"] is None and asked["formula"] is None:
            asked |= {
                "y": example.y,
                "x": asked["x"] or (None if model.columns.inputs == "none" else example.x),
            }
    elif table is None and asked["x"] is not None and asked["y"] is None:
        asked["y"] = example.y
    if model.columns.target is None and asked["y"] is not None and asked["x"] is None:
        asked |= {"x": asked["y"], "y": None}  # a density model of the others' target
    elif model.columns.inputs == "none" and model.columns.target is not None:
        asked["x"] = None
    settings = {name: value for name, value in values.items() if _has(model, name)}
    try:
        return problem_for(model, table, **asked, settings=settings)
    except InputError as error:
        raise InputError(f"{model.name}: {error}") from None


def _rereadable(table: Any) -> Any:
    """A stream can be read only once, and each model reads the table for itself."""
    if isinstance(table, str) and table == "-" and sys.stdin is not None and not sys.stdin.isatty():
        table = getattr(sys.stdin, "buffer", sys.stdin)
    if not isinstance(table, io.IOBase):
        return lambda: table
    content = table.read()
    return lambda: io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)


def check_same_outcomes(named: Mapping[str, Problem]) -> None:
    """Scores are probabilities of the outcomes, so they compare only if those are the same."""
    (first_name, first), *others = named.items()
    for name, other in others:
        pair, sizes = f"{first_name} and {name}", (first.data.count, other.data.count)
        if sizes[0] != sizes[1]:
            raise InputError(
                f"{pair} are fitted to different rows ({sizes[0]:,} and {sizes[1]:,}), so their scores "
                "cannot be compared. If one dropped rows with missing values, remove them from the table."
            )
        if (first.data.whole is None) != (other.data.whole is None):
            raise InputError(f"Of {pair}, only one was read in chunks. Compare the models on the table itself.")
        if not _same_outcomes(first, other):
            one, two = (", ".join(each.data.y_names or each.data.x_names) for each in (first, other))
            what = (
                f"different rows of {one}, or rows in another order"
                if one == two
                else f"different targets ({one}; {two})"
            )
            raise InputError(f"{pair} are fitted to {what}, so their scores cannot be compared.")
        if _is_continuous(first) != _is_continuous(other):
            raise InputError(
                f"Of {pair}, one gives probabilities of whole numbers or classes and the other a density, so "
                "their scores cannot be compared."
            )


def _same_outcomes(first: Problem, other: Problem) -> bool:
    """Of tables read in chunks, by the totals of every row: the rows that are held are only a sample."""
    one, two = first.data.whole, other.data.whole
    if one is None or two is None:
        return np.array_equal(_outcomes(first), _outcomes(other))
    labels = first.data.labels, other.data.labels
    if any(names not in ((), ("0", "1")) for names in labels):
        counts = one.totals.counts, two.totals.counts
        own, others = (dict(zip(*pair, strict=True)) for pair in zip(labels, counts, strict=True))
        return own == others
    width = first.data.outcome[0].size
    return width == other.data.outcome[0].size and one.totals.same_as(two.totals, width)


def _outcomes(problem: Problem) -> Any:
    data = problem.data
    values = np.array(data.labels)[data.target.astype(int)] if data.labels else data.outcome
    if data.labels and set(data.labels) == {"0", "1"}:
        values = values.astype(float)
    return values.reshape(len(data), -1)


def _is_continuous(problem: Problem) -> bool:
    columns = problem.model.columns
    return (columns.target or columns.input_kind) == "real"
