"""From a user's words to a problem. Everything that can be wrong with them shows here, before any compiling."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bayeszoo.api.spreading import spread
from bayeszoo.data import bundled, limits
from bayeszoo.data.chunks import parts_of
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.load import load
from bayeszoo.data.reading import Reading
from bayeszoo.data.stream import can_stream, load_in_chunks
from bayeszoo.inference.problem import Problem, pose
from bayeszoo.models.core import catalogue
from bayeszoo.models.core.model import Model
from bayeszoo.models.core.settings import Setting, read_all, whole

type ModelName = str | Path | Model

SEED = Setting("seed", "of every random draw", whole(0, 2**53))


def problem_for(
    model: ModelName,
    table: Any = None,
    *,
    y: Any = None,
    x: Any = None,
    formula: str | None = None,
    reading: Reading | None = None,
    seed: int = 1,
    settings: Mapping[str, Any] | None = None,
    stream: bool = False,
    scheduler: str | None = None,
) -> Problem:
    """With no table, the model's example, whose settings give way to any that are given.

    `stream` says that the caller can do without every row, so that a large file may be read in chunks.
    """
    found = catalogue.find(model)
    given, origins, example = read_all(found.settings, settings or {}), {}, found.example
    is_example, credit = table is None, ""
    if is_example and example.table.endswith(".csv"):
        table = example.table
    elif is_example:
        table, credit = bundled.bundled(example.table), bundled.credit(example.table)
    if is_example and y is None and x is None and formula is None:
        preset = {
            name: value for name, value in read_all(found.settings, example.settings).items() if name not in given
        }
        y, x, given, origins = example.y, example.x, preset | given, dict.fromkeys(preset, "the example's")
    asked = {"y": y, "x": x, "formula": formula, "reading": reading or Reading()}
    asked |= {name: given.get(name) for name in ("categories", "intercept")}
    data = _dataset(found, table, given, asked, stream, scheduler)
    data = replace(data, source=credit) if credit else data
    return pose(found, data, given, origins, read_all([SEED], {"seed": seed}, "option").get("seed", 1))


def _dataset(
    model: Model,
    table: Any,
    given: Mapping[str, Any],
    asked: Mapping[str, Any],
    stream: bool,
    scheduler: str | None,
) -> Dataset:
    columns, parts = model.columns, []
    if stream and can_stream(columns, asked["y"], asked["formula"]):
        parts = parts_of(table, asked["reading"], limits.STREAM_CELLS)
    if scheduler is not None and not (isinstance(table, str | Path) and Path(table).expanduser().is_dir()):
        raise InputError("For one fit, --scheduler spreads the reading of a folder of Parquet files. Name one.")
    if scheduler is not None and not can_stream(columns, asked["y"], asked["formula"]):
        raise InputError(f"This fit of {model.name} needs every row on one machine. Leave out --scheduler.")
    if scheduler is not None:
        parts = parts_of(table, asked["reading"], least_cells=0)
    if not parts:
        return load(table, columns, **asked)
    values = {setting.name: setting.default for setting in model.settings} | dict(given)
    degree = None if columns.powers is None else values[columns.powers]
    return load_in_chunks(parts, columns, degree=degree, mapper=partial(spread, scheduler=scheduler), **asked)
