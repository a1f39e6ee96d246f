"""How a table's columns became a model's numbers, kept so that new rows are read the same way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from bayeszoo.data import limits
from bayeszoo.data.columns import expression, variables
from bayeszoo.data.columns.conventions import Conventions
from bayeszoo.data.columns.features import Feature, columns_of, matrix_of
from bayeszoo.data.columns.missing import complete_rows
from bayeszoo.data.columns.variables import KINDS, Values, Variable
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.options import AUTOMATIC, Reading, keeping_text
from bayeszoo.data.read.sources import read_table, with_target
from bayeszoo.data.read.table import Table, counted, listed

FORMAT = 1


@dataclass(frozen=True)
class Encoding:
    variables: tuple[Variable, ...]  # the table's columns that are used
    inputs: tuple[Feature, ...]
    targets: tuple[Feature, ...]
    intercept: bool = True
    formula: str | None = None  # for display only: `inputs` and `targets` hold what it means
    decimal: str | None = None
    dates: str | None = None
    table_names: tuple[str, ...] = ()  # all the training columns, to place those of a table with no header

    @property
    def input_columns(self) -> tuple[str, ...]:
        """The columns that a table needs for predictions."""
        # A category with one label gives no input, yet another label in new rows must still be refused.
        used = columns_of(self.inputs)
        accounted = {*used, *self.target_columns}
        return used + tuple(each.name for each in self.variables if each.name not in accounted)

    @property
    def target_columns(self) -> tuple[str, ...]:
        return columns_of(self.targets)

    @property
    def labels(self) -> tuple[str, ...]:
        plain = [target.expression for target in self.targets]
        return next((variable.levels for variable in self.variables if variable.name in plain), ())

    def apply(
        self,
        source: Any,
        *,
        reading: Reading = AUTOMATIC,
        outcome: Literal["required", "optional"] = "optional",
        y: Any = None,
    ) -> Dataset:
        """Read new rows as the training rows were read. `y` gives target values beside an array of inputs."""
        if _is_one_row(source, self.input_columns):
            source = source.to_frame().T
        categories = [each.name for each in self.variables if each.kind == "category"]
        table = self._named(read_table(source, keeping_text(reading, categories)), outcome == "required" and y is None)
        if y is not None:
            table = with_target(table, y, self.target_columns)
        context = Conventions(table, reading, self.decimal, self.dates, fitted=True)
        needed = self.input_columns + (self.target_columns if outcome == "required" else ())
        values = self.values(needed, context)
        kept = complete_rows(values, context)
        if outcome == "required" or not self.targets:
            return self.dataset(values, kept, context)
        without_target = replace(self, targets=())
        data = replace(without_target.dataset(values, kept, context), encoding=self, labels=self.labels)
        data = replace(data, y_names=tuple(target.name for target in self.targets))
        return self._with_target(data, kept, context)

    def dataset(self, values: Sequence[Values], kept: Array, context: Conventions) -> Dataset:
        table = context.table
        limits.check_shape(f"{table.name}, with its categories expanded,", int(kept.sum()), len(self.inputs))
        return Dataset(
            x=matrix_of(self.inputs, values, kept, table),
            y=self._target(values, kept, table) if self.targets else None,
            x_names=tuple(feature.name for feature in self.inputs),
            y_names=tuple(feature.name for feature in self.targets),
            labels=self.labels,
            intercept=self.intercept,
            encoding=self,
            kept=kept,
            source=table.name,
            notes=tuple(dict.fromkeys([*table.notes, *context.notes])),
            warnings=tuple(context.warnings),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "variables": [asdict(each) | {"levels": list(each.levels)} for each in self.variables],
            "inputs": [[each.name, expression.to_json(each.expression)] for each in self.inputs],
            "targets": [[each.name, expression.to_json(each.expression)] for each in self.targets],
            "intercept": self.intercept,
            "formula": self.formula,
            "decimal": self.decimal,
            "dates": self.dates,
            "table_names": list(self.table_names),
        }

    @classmethod
    def from_json(cls, saved: Any) -> Encoding:
        """Rebuild an encoding from a saved run, trusting nothing in it."""
        match saved:
            case {"format": int(version)} if version > FORMAT:
                raise InputError("This run was saved by a newer bayeszoo. Upgrade, or fit it again.")
            case {
                "format": 1,
                "variables": list(columns),
                "inputs": list(inputs),
                "targets": list(targets),
                "intercept": bool(intercept),
                "formula": str() | None as formula,
                "decimal": "." | "," | None as decimal,
                "dates": "dmy" | "mdy" | None as dates,
                "table_names": list(names),
            }:
                try:
                    used = tuple(_variable(column) for column in columns)
                    known = {variable.name for variable in used}
                    x, y = _features(inputs, known), _features(targets, known)
                    return cls(used, x, y, intercept, formula, decimal, dates, _strings(names))
                except (ValueError, OverflowError) as error:
                    problem = str(error)
            case _:
                problem = "a field is missing or of the wrong type"
        raise InputError(f"The saved run's description of its columns is damaged: {problem}. Fit it again.")

    def values(self, names: Sequence[str], context: Conventions) -> list[Values]:
        wanted = set(names)
        values, dropped = [], np.zeros(context.table.rows, dtype=bool)
        # Categories come last: a label that training lost with its incomplete row is then no error.
        for variable in sorted(self.variables, key=lambda variable: variable.kind == "category"):
            if variable.name in wanted:
                column = context.table.fitted_column(variable.name, self.table_names)
                if column.name != variable.name:
                    context.notes.append(f"Column {column.name!r} is taken to be the fitted {variable.name!r}.")
                values.append(variables.read(column, variable, context, dropped))
                dropped |= np.isnan(values[-1].numbers)
        return values

    def _target(self, values: Sequence[Values], kept: Array, table: Table) -> Array:
        y = matrix_of(self.targets, values, kept, table)
        return y if len(self.targets) > 1 else y[:, 0]

    def _with_target(self, data: Dataset, kept: Array, context: Conventions) -> Dataset:
        # A prediction does not need the target, so one that cannot be used must not stop it.
        try:
            if not all(context.table.counterpart(name, self.table_names) for name in self.target_columns):
                return data
            values = self.values(self.target_columns, context)
            if any(np.isnan(each.numbers[kept]).any() for each in values):
                return data
            return replace(data, y=self._target(values, kept, context.table))
        except InputError as error:
            return replace(data, notes=(*data.notes, f"The target is ignored. {error}"))

    def _named(self, table: Table, needs_target: bool) -> Table:
        """Give a table with no header the training table's names."""
        inputs, targets = self.input_columns, self.target_columns
        if table.has_header or not (inputs or needs_target or len(table.columns) == len(targets)):
            return table
        used = [name for name in self.table_names if name in inputs + targets]
        untargeted = [name for name in self.table_names if name not in targets]
        choices = [self.table_names, used] if needs_target else [self.table_names, inputs, untargeted, used]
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


def _strings(saved: list[Any]) -> tuple[str, ...]:
    if not all(isinstance(item, str) for item in saved):
        raise ValueError("a name or label is not text")
    return tuple(saved)


def _variable(saved: Any) -> Variable:
    match saved:
        case {"name": str(name), "kind": kind, "levels": list(levels), "origin": str(day), "unit": str(unit)}:
            labelled = len(levels) == 2 if kind == "binary" else bool(levels) == (kind == "category")
            dated = kind != "date" or not np.isnat(np.datetime64(day, "D"))
            if kind in KINDS and labelled and dated and len(set(_strings(levels))) == len(levels):
                return Variable(name, kind, tuple(levels), day, unit)
    raise ValueError("a column's kind, labels or origin are not valid")


def _features(saved: list[Any], columns: set[str]) -> tuple[Feature, ...]:
    if not all(isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) for item in saved):
        raise ValueError("an input or target is not a name and an expression")
    return tuple(Feature(name, expression.from_json(tree, columns)) for name, tree in saved)
