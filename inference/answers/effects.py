"""The expected target along one of the table's columns, averaged over the fitted rows.

Every row is given each value of the column in turn, and keeps its other columns. The average of the expected targets
is taken for each draw of the posterior, so the interval is that of the average.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.progress import stage
from bayeszoo.inference.answers.averages import Average, Grid
from bayeszoo.inference.answers.columns import TableColumns
from bayeszoo.inference.answers.grid import Axis, along, few
from bayeszoo.inference.answers.intervals import WIDTH, ends
from bayeszoo.inference.predict.joint import Joint
from bayeszoo.inference.predict.predictive import Predictor, affordable
from bayeszoo.inference.problem import Problem

MANY_INPUTS = 500  # past it, they are most of what a row costs
FEWEST_ROWS = 32  # that stand for all


@dataclass(frozen=True)
class Effort:
    draws: int
    points: int  # about so many along a column of numbers
    cells: float  # draws times rows times points, past which some rows stand for all
    members: int  # as in `Joint`
    process_rows: int
    rows: int | None = None  # past it, the average is that of a random sample of so many


FULL = Effort(4000, 20, 3e7, 128, 256)
QUICK = Effort(400, 20, 1.5e6, 12, 32, 20_000)  # for a report, which draws several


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
    sampled: int  # the size of the random sample of rows that it is the average of, or 0 if it is that of them all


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
        most = self.effort.draws
        return Joint(self.source, min(most, affordable(self.source.problem) or most), self.effort.members)

    @cached_property
    def _places(self) -> Array:
        count, most = len(self._table.data), self.effort.rows
        if most is None or count <= most:
            return np.arange(count)
        return np.sort(self.source.problem.rng("rows of effects").choice(count, most, replace=False))

    @stage("working out the effects")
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
        draws, sampled, said = self._averages(grid)
        draws = np.moveaxis(draws, -1, 1).reshape(len(draws), draws.shape[-1], -1, len(first.numbers))
        sd, low, high = draws.std(axis=0), *np.quantile(draws, shares, axis=0)
        if self.source.sample is not None and self.source.sample.is_point and np.allclose(low, high, 1e-12, 0):
            sd = low = high = np.full_like(sd, np.nan)  # one point has no interval
        quantity, outcomes = _described(self.source.problem)
        notes = (f"Effects are from {self._joint.origin}.", *said)
        return Effect(first, second, quantity, outcomes, draws.mean(axis=0), sd, low, high, interval, notes, sampled)

    def _averages(self, grid: Grid) -> tuple[Array, int, list[str]]:
        data, effort, points = self._table.data, self.effort, len(next(iter(grid.values())))
        typical = {name: np.quantile(self._table.values[name], [0.5], method="inverted_cdf") for name in grid}
        average = Average.of(self._table, self._joint, typical, self._places)
        count = len(self._places)
        sampled = count if (data.whole or count < len(data)) and len(average.places) > 1 else 0
        said = [f"The average is over a sample of {sampled:,} rows."] if sampled else []
        cells = effort.cells / max(1, len(data.labels) / 2)
        width = max(1, len(data.x_names) / MANY_INPUTS)
        most = effort.process_rows if self._joint.is_process else int(cells / effort.draws / points / width)
        if len(average.places) <= (most := max(most, FEWEST_ROWS)):
            return average(grid), sampled, said
        said.append(f"The average is over an evenly spread sample of the {count:,} rows.")
        return average.from_few(grid, typical, most, cells), sampled, said


def _described(problem: Problem) -> tuple[str, tuple[str, ...]]:
    data, target = problem.data, problem.data.y_names[0]
    named = data.encoding.role_columns if data.encoding else {}
    if "trials" in data.roles:
        return f"probability ({target} out of {named.get('trials', 'the trials')})", ()
    if "exposure" in data.roles:
        return f"expected {target} per unit of {named.get('exposure', 'exposure')}", ()
    if problem.target == "category":
        return f"probability of each class of {target}", data.labels
    if data.labels:
        return f"probability that {target} is {data.labels[1]}", ()
    return f"expected {', '.join(data.y_names)}", data.y_names if len(data.y_names) > 1 else ()
