"""The numbers that a model sees, and what it asks of a table."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from bayeszoo.data.encoding import Encoding

type Array = NDArray[Any]


@dataclass(frozen=True)
class Columns:
    """What a model takes from a table. A density model has no target, and its inputs are its observations."""

    target: Literal["real", "binary", "count", "category"] | None
    inputs: Literal["none", "one", "some", "any"] = "none"  # "some" is one or more, "any" zero or more
    input_kind: Literal["real", "binary"] = "real"
    several_targets: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite float64 arrays in the user's units, one row an observation."""

    x: Array  # (rows, inputs), never with a column of ones for the intercept
    y: Array | None = None  # (rows,), or (rows, targets) for several; a class is its index in `labels`
    x_names: tuple[str, ...] = ()
    y_names: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # the classes of a binary or category target
    intercept: bool = True  # False when a formula removes it
    encoding: Encoding | None = field(default=None, repr=False)  # reads new rows the same way
    kept: Array | None = field(default=None, repr=False)  # for each row of the table, whether it is here
    source: str = ""  # a file's name or a bundled set's credit, for reports
    notes: tuple[str, ...] = ()  # what reading did, such as dropped rows and mapped labels
    warnings: tuple[str, ...] = ()  # constant and collinear columns

    def __len__(self) -> int:
        return len(self.x)

    @property
    def target(self) -> Array:
        if self.y is None:
            raise AttributeError("these rows have no target")
        return self.y

    @property
    def outcome(self) -> Array:
        """What the likelihood is of: the target, or a density model's rows."""
        return self.x if self.y is None else self.y

    def with_outcome(self, values: Array) -> Dataset:
        return replace(self, x=values) if self.y is None else replace(self, y=values)

    def take(self, rows: Array | slice) -> Dataset:
        return replace(self, x=self.x[rows], y=None if self.y is None else self.y[rows], kept=None)

    def joined(self, more: Dataset) -> Dataset:
        y = None if self.y is None else np.concatenate([self.y, more.target])
        return replace(self, x=np.concatenate([self.x, more.x]), y=y, kept=None, notes=more.notes)

    def digest(self) -> str:
        """A hash of the numbers, the same however the table was saved."""
        state = hashlib.sha256(repr(self.x.shape).encode())
        for values in (self.x, self.y):
            if values is not None:
                state.update(np.ascontiguousarray(values, dtype="<f8").data)
        return state.hexdigest()
