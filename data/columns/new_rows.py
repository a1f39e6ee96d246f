"""New rows, read as the fitted ones were."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from bayeszoo.data.columns import variables
from bayeszoo.data.columns.conventions import Conventions
from bayeszoo.data.columns.features import dataset_of, target_of
from bayeszoo.data.columns.missing import usable_rows
from bayeszoo.data.columns.variables import Observed
from bayeszoo.data.core.encoding import Encoding
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.options import AUTOMATIC, Reading, keeping_text
from bayeszoo.data.read.sources import read_table, with_target
from bayeszoo.data.read.table import RawTable, counted, listed


def load_new_rows(
    encoding: Encoding,
    source: Any,
    *,
    reading: Reading = AUTOMATIC,
    outcome: Literal["required", "optional"] = "optional",
    y: Any = None,
) -> Dataset:
    """`y` gives target values beside an array of inputs."""
    if _is_one_row(source, encoding.input_columns):
        source = source.to_frame().T
    categories = [each.name for each in encoding.variables if each.kind == "category"]
    table = read_table(source, keeping_text(reading, categories))
    table = _named(table, encoding, needs_target=outcome == "required" and y is None)
    if y is not None:
        table = with_target(table, y, encoding.target_columns)
    context = Conventions.after(encoding, table, reading)
    needed = encoding.input_columns + (encoding.target_columns if outcome == "required" else ())
    values = read_variables(encoding, needed, context)
    kept = usable_rows(values, context)
    if outcome == "required" or not encoding.targets:
        return dataset_of(encoding, values, kept, context)
    data = dataset_of(encoding, values, kept, context, with_target=False)
    try:
        return replace(data, y=_target_if_complete(encoding, kept, context))
    except InputError as error:  # a prediction does not need the target, so a bad one must not stop it
        return replace(data, notes=(*data.notes, f"The target is ignored. {error}"))


def read_variables(encoding: Encoding, names: Sequence[str], context: Conventions) -> list[Observed]:
    wanted = set(names)
    values, dropped = [], np.zeros(context.table.rows, dtype=bool)
    # Categories come last: a label that training lost with its incomplete row is then no error.
    for variable in sorted(encoding.variables, key=lambda variable: variable.kind == "category"):
        if variable.name in wanted:
            column = context.table.fitted_column(variable.name, encoding.table_names)
            if column.name != variable.name:
                context.notes.append(f"Column {column.name!r} is taken to be the fitted {variable.name!r}.")
            values.append(variables.read(column, variable, context, dropped))
            dropped |= np.isnan(values[-1].numbers)
    return values


def _target_if_complete(encoding: Encoding, kept: Array, context: Conventions) -> Array | None:
    if not all(context.table.counterpart(name, encoding.table_names) for name in encoding.target_columns):
        return None
    values = read_variables(encoding, encoding.target_columns, context)
    if any(np.isnan(each.numbers[kept]).any() for each in values):
        return None
    return target_of(encoding, values, kept, context.table)


def _named(table: RawTable, encoding: Encoding, needs_target: bool) -> RawTable:
    """Give a table with no header the training table's names."""
    inputs, targets = encoding.input_columns, encoding.target_columns
    if table.has_header or not (inputs or needs_target or len(table.columns) == len(targets)):
        return table
    used = [name for name in encoding.table_names if name in inputs + targets]
    untargeted = [name for name in encoding.table_names if name not in targets]
    choices = [encoding.table_names, used] if needs_target else [encoding.table_names, inputs, untargeted, used]
    numbers = [*map(str, range(len(table.columns)))]
    if table.index is not None and inputs and set(inputs) <= set(numbers):
        choices = [numbers]  # a DataFrame's columns 0, 1, ... are names, if they were so in training
    for names in choices:
        if len(names) == len(table.columns):
            pairs = zip(table.columns, names, strict=True)
            columns = tuple(replace(column, name=name, unnamed=False) for column, name in pairs)
            note = f"The columns have no names, and are taken to be {listed(names)}, in that order."
            return replace(table, columns=columns, notes=(*table.notes, note))
    needed = used if needs_target else inputs
    raise InputError(
        f"{table.name} has {counted(len(table.columns), 'column')} and no header, but the model needs "
        f"{listed(needed)}. Name the columns, or give exactly these."
    )


def _is_one_row(source: Any, inputs: Sequence[str]) -> bool:
    """Whether it is a Series that is labelled by the inputs, as `frame.iloc[0]` is."""
    return (
        hasattr(source, "to_frame")
        and hasattr(source, "iloc")
        and bool(inputs)
        and all(name in source.index for name in inputs)
    )
