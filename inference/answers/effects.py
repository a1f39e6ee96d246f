"""The expected target along one of the table's columns, averaged over the fitted rows.

Every row is given each value of the column in turn, and keeps its other columns. The average of the expected targets
is taken for each draw of the posterior, so the interval is that of the average.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from bayeszoo.analytic.core.companion import Prediction
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.core.fitted import evenly
from bayeszoo.analytic.core.laws import Law
from bayeszoo.data.core.structure import Role
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.inference.answers.columns import TableColumns
from bayeszoo.inference.answers.grid import Axis, along, few
from bayeszoo.inference.answers.intervals import WIDTH, ends
from bayeszoo.inference.predict.joint import Joint
from bayeszoo.inference.predict.predictive import CHUNK_CELLS, Predictor
from bayeszoo.inference.problem import Problem

TOGETHER = 128  # rows of a process in one call, whose cost is their cube
_SIZES: tuple[Role, ...] = ("weights", "trials", "exposure")  # a row counts in proportion to each


@dataclass(frozen=True)
class Effort:
    draws: int
    points: int  # about so many along a column of numbers
    cells: float  # draws times rows times points, past which some rows stand for all
    members: int  # as in `Joint`
    process_rows: int


FULL = Effort(4000, 20, 1e8, 128, 256)
QUICK = Effort(400, 20, 1.5e6, 12, 32)  # for a report, which draws several


@dataclass(frozen=True, eq=False)
class Effect:
    """Its arrays have shape (outcomes, values of `by`, values of `along`). With no `by`, the second axis has one."""

    along: Axis
    by: Axis | None
    quantity: str  # in words: "probability that switched is yes", "expected price"
    outcomes: tuple[str, ...]  # the classes or the targets, if there are several; and otherwise empty
    mean: Array
    sd: Array
    low: Array
    high: Array
    interval: float
    notes: tuple[str, ...]


def has_effects(problem: Problem) -> bool:
    return not problem.model.is_own and problem.data.y is not None and bool(TableColumns(problem.data).variables)


@dataclass(frozen=True, eq=False)
class Effects:
    """Of one run. Keep it for several columns, since they share the draws."""

    source: Predictor
    effort: Effort = FULL

    @property
    def columns(self) -> list[str]:
        """Those that have an effect to show."""
        known = self._table.inputs if has_effects(self.source.problem) else ()
        return [name for name in known if not self._table.lacking(name)]

    @cached_property
    def _table(self) -> TableColumns:
        return TableColumns(self.source.problem.data)

    @cached_property
    def _joint(self) -> Joint:
        return Joint(self.source, self.effort.draws, self.effort.members)

    def of(self, column: str, by: str | None = None, interval: float = WIDTH) -> Effect:
        table, shares = self._table, [*ends(interval).values()]
        names = [table.variable(name).name for name in (column, by) if name is not None]
        if column == by:
            raise InputError(f"--by needs a second column, and {by!r} is the first.")
        table.check(*names)
        first = along(table.variable(column), table.values[column], self.effort.points)
        second = None if by is None else few(table.variable(by), table.values[by])
        axes = [axis for axis in (second, first) if axis is not None]
        mesh = np.meshgrid(*(axis.numbers for axis in axes), indexing="ij")
        grid = {axis.name: values.ravel() for axis, values in zip(axes, mesh, strict=True)}
        places, weights, note = self._rows(names, mesh[0].size)
        draws = np.concatenate([*self._averages(grid, places, weights)], axis=1)
        draws = np.moveaxis(draws, -1, 1).reshape(len(draws), draws.shape[-1], -1, len(first.numbers))
        low, high = np.quantile(draws, shares, axis=0)
        quantity, outcomes = _described(self.source.problem)
        notes = (f"Effects are from {self.source.source}.", *note)
        return Effect(first, second, quantity, outcomes, draws.mean(0), draws.std(0), low, high, interval, notes)

    def _rows(self, names: list[str], points: int) -> tuple[Array, Array, list[str]]:
        """The rows that differ in anything but these columns, and each one's share of the average."""
        data, effort = self._table.data, self.effort
        blank = self._table.setting(np.arange(len(data)), {name: self._first(name) for name in names})
        partners = [name for name in self._table.needed(*names) if name not in names]
        parts = [blank.x, *(self._table.values[name] for name in partners), blank.roles.get("offset", blank.x[:, :0])]
        parts += [part for group in blank.groups for part in (group.index, group.x)]
        keys = np.ascontiguousarray(np.column_stack(parts), dtype=float)
        _, places, kinds = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True, return_inverse=True)
        sizes = np.prod([np.ones(len(data)), *(data.roles[role] for role in _SIZES if role in data.roles)], axis=0)
        weights = np.bincount(kinds, sizes) / sizes.sum()
        most = effort.process_rows if self._joint.is_process else int(effort.cells / effort.draws / points)
        if len(places) <= (most := max(most, 32)):
            sampled = [f"The average is over a sample of {len(data):,} of the rows."] if data.whole else []
            return places, weights, sampled if len(places) > 1 else []
        # Evenly through the rows in the order of their expected targets, which leaves far less error than at random.
        rough = Joint(self.source, 8, 1)
        steps = np.array_split(places, -(-len(places) // (TOGETHER if rough.is_process else 50_000)))
        order = np.argsort(np.concatenate([self._expected(rough, blank.take(step)).mean(0)[:, -1] for step in steps]))
        chosen, counts = np.unique(order[evenly(weights[order], most)], return_counts=True)
        note = f"The average is over {len(chosen):,} rows that are spread evenly among the {data.count:,}."
        return places[chosen], counts / most, [note]

    def _first(self, name: str) -> Array:
        return np.full(len(self._table.data), self._table.values[name][0])

    def _averages(self, grid: Mapping[str, Array], places: Array, weights: Array) -> Iterator[Array]:
        """(draws, points, outcomes), for a few points of the grid at a time."""
        joint, points = self._joint, len(next(iter(grid.values())))
        room = TOGETHER if joint.is_process else max(1, CHUNK_CELLS // 8 // joint.size)
        step = max(1, room // len(places))
        blocks = np.array_split(np.arange(len(places)), 1 if joint.is_process else -(-len(places) // room))
        for start in range(0, points, step):
            some, terms = np.arange(start, min(start + step, points)), []
            for block in blocks:
                changes = {name: np.repeat(values[some], len(block)) for name, values in grid.items()}
                rows = self._table.setting(np.tile(places[block], len(some)), changes)
                if not np.isfinite(rows.x).all():
                    raise InputError(f"The formula has no finite value in some rows as {' and '.join(grid)} varies.")
                expected = self._expected(joint, rows)
                terms.append(weights[block] @ expected.reshape(joint.size, len(some), len(block), -1))
            yield np.sum(terms, axis=0)

    def _expected(self, joint: Joint, rows: Dataset) -> Array:
        """(draws, rows, outcomes), for one trial or one unit of exposure."""
        problem = self.source.problem
        rows = replace(
            rows, roles={**rows.roles, **{role: np.ones(len(rows)) for role in _SIZES if role in rows.roles}}
        )
        parts = [_mean(part, problem) for part in joint(rows, problem.rng("effects"))]
        return (np.concatenate(parts) if len(parts) > 1 else parts[0]).reshape(joint.size, len(rows), -1)


def _mean(prediction: Prediction, problem: Problem) -> Array:
    outcome, target = prediction.outcome, problem.target
    if isinstance(outcome, Categorical):
        return outcome.probabilities if target == "category" else outcome.probabilities[..., 1]
    # Noise as heavy as Cauchy's has a centre and no mean.
    return cast(Law, prediction.function if target == "real" and prediction.function else outcome).mean


def _described(problem: Problem) -> tuple[str, tuple[str, ...]]:
    data, target = problem.data, problem.data.y_names[0]
    named = data.encoding.role_columns if data.encoding else {}
    if "trials" in data.roles:
        return f"probability of {target} in each of {named.get('trials', 'the trials')}", ()
    if "exposure" in data.roles:
        return f"expected {target} per unit of {named.get('exposure', 'exposure')}", ()
    if problem.target == "category":
        return f"probability of each class of {target}", data.labels
    if data.labels:
        return f"probability that {target} is {data.labels[1]}", ()
    return f"expected {', '.join(data.y_names)}", data.y_names if len(data.y_names) > 1 else ()
