"""From a user's words to a problem. Everything that can be wrong with them shows here, before any compiling."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayeszoo.data import bundled
from bayeszoo.data.load import load
from bayeszoo.data.reading import Reading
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
) -> Problem:
    """With no table, the model's example, whose settings give way to any that are given."""
    found = catalogue.find(model)
    given, origins, example = read_all(found.settings, settings or {}), {}, found.example
    is_example, credit = table is None, ""
    if is_example and example.table.endswith(".csv"):
        table = example.table
    elif is_example:
        table, credit = bundled.bundled(example.table), bundled.credit(example.table)
    if is_example and y is None and x is None and formula is None:
        preset = {
            name: value
            for name, value in read_all(found.settings, example.settings).items()
            if name not in given
        }
        y, x, given, origins = example.y, example.x, preset | given, dict.fromkeys(preset, "the example's")
    data = load(
        table,
        found.columns,
        y=y,
        x=x,
        formula=formula,
        reading=reading or Reading(),
        categories=given.get("categories"),
        intercept=given.get("intercept"),
    )
    data = replace(data, source=credit) if credit else data
    return pose(found, data, given, origins, read_all([SEED], {"seed": seed}, "option").get("seed", 1))
