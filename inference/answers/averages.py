"""For each draw, the average over the fitted rows of their expected targets, with some columns set to given values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy import special

from bayeszoo.analytic.core.companion import Prediction, Sequential
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.core.fitted import evenly
from bayeszoo.analytic.core.laws import Law
from bayeszoo.data.core.structure import Role
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.inference.answers.columns import TableColumns
from bayeszoo.inference.predict.joint import Joint
from bayeszoo.inference.predict.predictive import CHUNK_CELLS

CELLS = 250_000  # draws times rows in one call
TOGETHER = 128  # rows of a process in one call, whose cost is their cube
ROUGH = 8  # draws, by which to put the rows in order
_SIZES: tuple[Role, ...] = ("weights", "trials", "exposure")  # a row counts in proportion to each

type Grid = Mapping[str, Array]  # each column's value at each point


@dataclass(frozen=True, eq=False)
class Average:
    table: TableColumns
    joint: Joint
    places: Array  # of the rows
    weights: Array  # they sum to one

    @classmethod
    def of(cls, table: TableColumns, joint: Joint, point: Grid, places: Array) -> "Average":
        """Over the rows at `places`. Those that differ only in the columns that are set count as one."""
        roles = table.data.roles
        rows = table.setting(places, {name: np.repeat(each, len(places)) for name, each in point.items()})
        parts = [rows.x, *(table.values[name][places] for name in table.needed(*point) if name not in point)]
        parts += [rows.roles.get("offset", rows.x[:, :0]), *(part for by in rows.groups for part in (by.index, by.x))]
        parts += [rows.roles[role] for role in ("series", "step") if role in rows.roles]
        keys = np.ascontiguousarray(np.column_stack(parts), dtype=float)
        _, first, kinds = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True, return_inverse=True)
        sizes = np.prod([np.ones(len(places)), *(roles[role][places] for role in _SIZES if role in roles)], axis=0)
        return cls(table, joint, places[first], np.bincount(kinds, sizes) / sizes.sum())

    def __call__(self, grid: Grid) -> Array:
        """(draws, points, outcomes)."""
        step = max(1, self._room // len(self.places))
        points = range(0, len(next(iter(grid.values()))), step)
        grids = ({name: values[start : start + step] for name, values in grid.items()} for start in points)
        return np.concatenate([sum(weights @ each for weights, each in self._blocks(some)) for some in grids], axis=1)

    def from_few(self, grid: Grid, point: Grid, most: int, cells: float) -> Array:
        """From so many rows, evenly spread in the order of their expected targets at one `point`.

        They are then shifted to match all the rows there, which is exact if the column has no interactions. That is
        done draw by draw within so many `cells`, and with groups, of which a few rows would see too few.
        """
        rough = replace(self, joint=replace(self.joint, size=ROUGH, members=1))
        order = np.argsort(np.concatenate([each[:, 0, :, -1].mean(axis=0) for _, each in rough._blocks(point, True)]))
        chosen, counts = np.unique(order[evenly(self.weights[order], most)], return_counts=True)
        few = replace(self, places=self.places[chosen], weights=counts / most)
        if self.joint.is_process and not self._in_time:
            return few(grid)
        every = self if self.table.data.groups or len(self.places) * self.joint.size <= cells else rough
        whole, part = every(point), replace(few, joint=every.joint)(point)
        if every is rough:
            whole, part = whole.mean(axis=0), part.mean(axis=0)
        return self._shifted(few(grid), whole, part)

    def _shifted(self, values: Array, whole: Array, part: Array) -> Array:
        target = self.joint.source.problem.target
        if target == "real":
            return values + (whole - part)
        with np.errstate(all="ignore"):
            if target == "binary" or "trials" in self.table.data.roles:
                moved = special.expit(special.logit(values) + special.logit(whole) - special.logit(part))
            else:
                moved = values * whole / part
                moved = moved / moved.sum(axis=-1, keepdims=True) if target == "category" else moved
        return np.where(np.isnan(moved), values, moved)

    @property
    def _in_time(self) -> bool:
        return isinstance(self.joint.source.generative, Sequential)

    @property
    def _room(self) -> int:
        if self._in_time:  # each call runs through the whole sequence
            return max(len(self.places), CHUNK_CELLS // self.joint.size)
        return TOGETHER if self.joint.is_process else max(1, CELLS // self.joint.size)

    def _blocks(self, grid: Grid, apart: bool = False) -> Iterator[tuple[Array, Array]]:
        """Some rows' weights, and their (draws, points, rows, outcomes). A process's are together, unless `apart`."""
        points, count = len(next(iter(grid.values()))), len(self.places)
        step = count if self.joint.is_process and not apart else self._room
        for start in range(0, count, step):
            places = self.places[start : start + step]
            changes = {name: np.repeat(values, len(places)) for name, values in grid.items()}
            rows = self.table.setting(np.tile(places, points), changes)
            if not all(np.isfinite(each).all() for each in (rows.x, *rows.roles.values(), *(g.x for g in rows.groups))):
                raise InputError(f"The formula has no finite value in some rows as {' and '.join(grid)} varies.")
            yield (
                self.weights[start : start + step],
                self._expected(rows).reshape(self.joint.size, points, len(places), -1),
            )

    def _expected(self, rows: Dataset) -> Array:
        """For one trial, or one unit of exposure."""
        problem, units = self.joint.source.problem, {role: np.ones(len(rows)) for role in _SIZES if role in rows.roles}
        predictions = self.joint(replace(rows, roles={**rows.roles, **units}), problem.rng("effects"))
        parts = [_mean(each, problem.target) for each in predictions]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _mean(prediction: Prediction, target: str | None) -> Array:
    if isinstance(outcome := prediction.outcome, Categorical):
        return outcome.probabilities if target == "category" else outcome.probabilities[..., 1]
    # Noise as heavy as Cauchy's has a centre and no mean.
    return cast(Law, prediction.function if target == "real" and prediction.function else outcome).mean
