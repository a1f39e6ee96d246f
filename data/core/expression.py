"""A column that a model sees, as arithmetic on a table's columns. It is plain data, and is never executed.

An expression is a column's name, a number, or a tuple of a function's name and its arguments. What a
transform learns from the training rows (a mean, knots) is among those numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from bayeszoo.data.core import Array, splines

type Expression = str | float | tuple[Any, ...]

MAX_DEPTH = 100


def _orthogonal_polynomial(x: Array, *recurrence: float) -> Array:
    """The last of the polynomials p' = ((x - centre) p - previous norm * previous p) / norm."""
    previous, current, previous_norm = np.zeros_like(x), np.ones_like(x), 0.0
    for centre, norm in zip(recurrence[::2], recurrence[1::2], strict=False):
        previous, current = current, ((x - centre) * current - previous_norm * previous) / norm
        previous_norm = norm
    return current


def _indicator(compare: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    # An undefined operand must stay undefined, not turn into "false".
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b))


UNARY: dict[str, Callable[..., Array]] = {
    "abs": np.abs,
    "cos": np.cos,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
BINARY: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "%": np.mod,
    "==": _indicator(np.equal),
    "!=": _indicator(np.not_equal),
    "<": _indicator(np.less),
    "<=": _indicator(np.less_equal),
    ">": _indicator(np.greater),
    ">=": _indicator(np.greater_equal),
    "minimum": np.minimum,
    "maximum": np.maximum,
}
SPLINES: dict[str, Callable[..., Array]] = {"bs": splines.b_spline, "cr": splines.natural_spline}
_FUNCTIONS: dict[str, Callable[..., Array]] = {**UNARY, **BINARY, **SPLINES, "poly": _orthogonal_polynomial}


def evaluate(
    expression: Expression, columns: Mapping[str, Array], functions: Mapping[str, Callable[..., Array]] = _FUNCTIONS
) -> Any:
    """The expression's value in each row: NaN or infinite where it has none."""
    if isinstance(expression, str):
        return columns[expression]
    if not isinstance(expression, tuple):
        return np.float64(expression)
    function, *arguments = expression
    with np.errstate(all="ignore"):
        return functions[function](*(evaluate(argument, columns, functions) for argument in arguments))


def columns_in(expression: Expression) -> list[str]:
    if isinstance(expression, tuple):
        return list(dict.fromkeys(name for argument in expression[1:] for name in columns_in(argument)))
    return [expression] if isinstance(expression, str) else []


def has_spline(expression: Expression) -> bool:
    return isinstance(expression, tuple) and (expression[0] in SPLINES or any(map(has_spline, expression[1:])))


def to_json(expression: Expression) -> Any:
    return [to_json(part) for part in expression] if isinstance(expression, tuple) else expression


def from_json(value: Any, columns: Collection[str], depth: int = 0) -> Expression:
    """Rebuild an expression from untrusted data, or raise ValueError."""
    match value:
        case str() if value in columns:
            return value
        case int() | float() if not isinstance(value, bool) and math.isfinite(value):
            return float(value)
        case [str(function), *arguments] if depth < MAX_DEPTH and _takes(function, arguments):
            return (function, *(from_json(argument, columns, depth + 1) for argument in arguments))
    shown = value[0] if isinstance(value, list) and value else value
    raise ValueError(f"{shown!r:.60} is not a column, a number or an allowed use of a function")


def _takes(function: str, arguments: list[Any]) -> bool:
    count = len(arguments)
    if function in SPLINES:
        return splines.is_valid(function, arguments[1:])
    if function == "poly":
        return count % 2 == 1
    return (function in UNARY and count == 1) or (function in BINARY and count == 2)
