"""The columns that a model sees, each an expression in a table's variables, and their values as a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeszoo.data.columns import expression
from bayeszoo.data.columns.expression import Expression
from bayeszoo.data.columns.variables import Values, Variable
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.cells import number_label
from bayeszoo.data.read.table import Table
from bayeszoo.data.read.threads import for_each


@dataclass(frozen=True)
class Feature:
    """One column of a dataset."""

    name: str
    expression: Expression


def dummies(variable: Variable) -> list[Feature]:
    """A 0/1 column for each label."""
    name = variable.name
    return [Feature(f"{name}[{level}]", ("==", name, float(code))) for code, level in enumerate(variable.levels)]


def kept_columns(values: Sequence[Values], kept: Array) -> dict[str, Array]:
    rows = slice(None) if kept.all() else kept
    return {each.variable.name: each.numbers[rows] for each in values}


def matrix_of(features: Sequence[Feature], values: Sequence[Values], kept: Array, table: Table) -> Array:
    needed = set(columns_of(features))
    columns = kept_columns([each for each in values if each.variable.name in needed], kept)
    matrix = np.empty((int(kept.sum()), len(features)))
    # By blocks that fit the cache: filling whole columns of a row-major matrix is several times slower.
    step = max(4_096, 2**17 // max(len(features), 1))

    def fill(start: int) -> None:
        block = {name: numbers[start : start + step] for name, numbers in columns.items()}
        rows = matrix[start : start + step]
        for index, feature in enumerate(features):
            rows[:, index] = expression.evaluate(feature.expression, block)
        rows += 0.0  # turns -0.0 into 0.0, which would otherwise change the digest
        if not np.isfinite(rows).all():
            row, index = np.argwhere(~np.isfinite(rows))[0]
            raise undefined(features[index], columns, start + int(row), kept, table)

    for_each(fill, range(0, len(matrix), step))
    return matrix


def undefined(feature: Feature, columns: dict[str, Array], row: int, kept: Array, table: Table) -> InputError:
    names = expression.columns_in(feature.expression)
    where = ", ".join(f"column {name!r} is {number_label(float(columns[name][row]))}" for name in names)
    return InputError(
        f"{table.name}, {table.place(int(np.flatnonzero(kept)[row]))}: {feature.name} has no finite value"
        f"{' where ' if where else ''}{where}. Change the formula, or remove the row."
    )


def columns_of(features: Sequence[Feature]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in features for name in expression.columns_in(each.expression)))
