"""From a table to the numbers that a model asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayeszoo.data.columns import variables
from bayeszoo.data.columns.conventions import Conventions
from bayeszoo.data.columns.features import dataset_of, dummies
from bayeszoo.data.columns.labels import given_levels
from bayeszoo.data.columns.missing import usable_rows
from bayeszoo.data.columns.redundancy import redundancy_warnings
from bayeszoo.data.columns.roles import choose_roles, input_kind, is_names
from bayeszoo.data.columns.variables import Observed
from bayeszoo.data.core.encoding import Encoding, Feature, Kind, Variable
from bayeszoo.data.core.structure import Role
from bayeszoo.data.dataset import Array, Columns, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.options import AUTOMATIC, Reading, keeping_text, labelled_in
from bayeszoo.data.read.sources import read_table, with_target
from bayeszoo.data.read.table import Column, Names, RawTable, listed


def load(
    source: Any,
    columns: Columns,
    *,
    y: Any = None,
    x: Names | None = None,
    formula: str | None = None,
    reading: Reading = AUTOMATIC,
    categories: str | Sequence[Any] | None = None,
    intercept: bool | None = None,
    among: Array | None = None,
    roles: Mapping[Role, str] | None = None,
) -> Dataset:
    """Read a path, "-" for standard input, a DataFrame, a Series, a dict of columns or an array.

    `y` and `x` name columns; `y` may instead hold the target's values. `categories` fixes the labels of
    the target and their order. Without an `intercept`, the first category input keeps all its labels.
    `among` says of each row whether it may be used, and `roles` names the columns that have another role.
    """
    table = read_table(source, keeping_text(reading, labelled_in(formula, y, columns.target)))
    if y is not None and not is_names(y, table):
        width = len(table.columns)
        table = with_target(table, y)
        y = table.names[width:]
    encoding, values, kept, context = learn(table, columns, y, x, formula, reading, categories, intercept, among, roles)
    data = dataset_of(encoding, values, kept, context)
    return data.with_warnings(data.warnings + redundancy_warnings(data, columns))


def learn(
    table: RawTable,
    columns: Columns,
    y: Names | None = None,
    x: Names | None = None,
    formula: str | None = None,
    reading: Reading = AUTOMATIC,
    categories: str | Sequence[Any] | None = None,
    intercept: bool | None = None,
    among: Array | None = None,
    roles: Mapping[Role, str] | None = None,
) -> tuple[Encoding, list[Observed], Array, Conventions]:
    """How to read this table, with what that gives: its variables, its usable rows and the notes."""
    context = Conventions(table, reading)
    context.roles = {role: context.table.column(name) for role, name in (roles or {}).items()}
    if formula is None:
        targets, inputs = choose_roles(columns, y, x, context)
        as_labels = set()
    else:
        from bayeszoo.data.formula.terms import parse_formula  # formulaic is slow to import

        parsed = parse_formula(formula, columns, y, x, intercept, context)
        targets, inputs, as_labels, intercept = parsed.targets, parsed.inputs, parsed.as_labels, parsed.intercept

    levels = None if categories is None else given_levels(categories)
    values = [variables.learn(column, columns.target or "real", context, levels) for column in targets]
    for column in inputs:
        kind = "category" if column in as_labels else input_kind(column, columns, context)
        values.append(variables.learn(column, kind, context))
    others = [_with_role(column, role, context) for role, column in context.roles.items()]
    kept = usable_rows(values + others, context)
    if among is not None:
        kept &= among
    values[len(targets) :] = [
        variables.without_unseen(each, kept) if each.variable.kind == "category" else each
        for each in values[len(targets) :]
    ]
    used = tuple(each.variable for each in values)
    for variable in used:
        context.notes += variables.mapping_note(variable)

    if formula is None:
        y_features = [Feature(column.name, column.name) for column in targets]
        x_features = _plain_features(used[len(targets) :], intercept is not False, context)
    else:
        y_features, x_features = parsed.features(values, kept, context)
    context.warnings += [
        f"Column {variable.name!r} is constant: every row has {listed(variable.levels)}."
        for variable in used[len(targets) :]
        if variable.kind == "category" and len(variable.levels) == 1
    ]
    if intercept is not False and columns.target is not None:
        x_features = [_apart_from_intercept(feature) for feature in x_features]
    _check_inputs(x_features, columns, context)
    encoding = Encoding(
        variables=used + tuple(each.variable for each in others),
        inputs=tuple(x_features),
        targets=tuple(y_features),
        intercept=intercept is not False,
        formula=formula,
        decimal=context.decimal or reading.decimal or table.decimal,
        dates=context.dates or reading.dates,
        table_names=table.names,
        missing=None if reading.missing is None else tuple(reading.missing),
    )
    return encoding, values + others, kept, context


def _with_role(column: Column, role: Role, context: Conventions) -> Observed:
    clock: Kind = "date" if variables.kind_of(column, context) == "date" else "real"
    values = variables.learn(column, "category" if role == "group" else clock, context)
    return replace(values, variable=replace(values.variable, role=role))


def _plain_features(inputs: Sequence[Variable], has_constant: bool, context: Conventions) -> list[Feature]:
    features = []
    for variable in inputs:
        if variable.kind != "category":
            features.append(Feature(variable.name, variable.name))
            continue
        features += dummies(variable)[1 if has_constant else 0 :]
        if has_constant:
            context.notes += variables.baseline_note(variable)
        has_constant = True  # a full set of dummies sums to one
    return features


def _apart_from_intercept(feature: Feature) -> Feature:
    return replace(feature, name="Intercept (column)") if feature.name == "Intercept" else feature


def _check_inputs(features: Sequence[Feature], columns: Columns, context: Conventions) -> None:
    names, table = [feature.name for feature in features], context.table
    if not names and columns.inputs in ("one", "some"):
        why = "".join(f" {remark}" for remark in (*context.notes, *context.warnings))
        raise InputError(
            f"This model needs an input column, and {table.name} gives none. Its columns are "
            f"{listed(table.names)}.{why}"
        )
    if len(names) > 1 and columns.inputs == "one":
        raise InputError(f"This model takes one input, but there are {listed(names)}. Choose one with --x.")
    if names and columns.inputs == "none" and columns.target is not None:
        raise InputError(f"This model takes no inputs, but was given {listed(names)}. Give only --y.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{table.name} gives two inputs named {twice!r}. Rename one of the columns.")
