"""A finished run, as users hold it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from bayeszoo.api.predict import predictions
from bayeszoo.api.runtime.lock import in_turn
from bayeszoo.api.runtime.warning import warn
from bayeszoo.api.storage import runs
from bayeszoo.api.types import ColumnsLike, TableLike
from bayeszoo.api.update import updated
from bayeszoo.data.errors import InputError, unknown
from bayeszoo.data.read.options import Reading
from bayeszoo.inference.findings.widths import at_interval
from bayeszoo.inference.fit import of_reference
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import notebook
from bayeszoo.reports.pages import remarks

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class Run(RunRecord):
    """A model on its data: the `reference`, the `fits` by method, and whether the model suits the data."""

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdict on each method."""
        return {method: fit.verdict for method, fit in self.fits.items()}

    def summary(self) -> pd.DataFrame:
        """Set each method's estimates beside the reference.

        Returns:
            A row for each parameter. The columns are (source, statistic).

        Example:
            >>> run = bz.fit("beta-bernoulli", [1, 1, 0], a=1, b=1, method="exact")
            >>> float(run.summary().loc["mu", ("reference", "mean")])
            0.6
        """
        import pandas as pd

        sources = {"reference": self.truth["parameters"]} | {name: fit.parameters for name, fit in self.fits.items()}
        tables = {
            name: pd.DataFrame.from_dict(rows, orient="index", dtype=float) for name, rows in sources.items() if rows
        }
        return pd.concat(tables, axis=1).rename_axis("parameter")

    @in_turn
    def with_interval(self, interval: float) -> Run:
        """Change the width of the intervals that the run shows and saves, without fitting again.

        Args:
            interval: The probability that each holds, such as 0.95.

        Returns:
            A run whose summaries also have the quantiles at the interval's ends. This one is unchanged.

        Example:
            >>> run = bz.fit("beta-bernoulli", [1], a=1, b=1, method="exact").with_interval(0.5)
            >>> float(run.summary().loc["mu", ("reference", "q25")].round(6))
            0.5
        """
        return at_interval(self, interval)

    @in_turn
    def to_arviz(self, method: str | None = None) -> xr.DataTree:
        """Give draws of the posterior, as ArviZ takes them.

        Args:
            method: The fit whose draws are wanted. By default they are 4,000 of the reference's own.

        Returns:
            A tree with a `posterior` group, under the model's names and coordinates.

        Example:
            >>> bz.fit("beta-bernoulli", method="exact").to_arviz().posterior["mu"].shape
            (4, 1000)
        """
        if method is not None and method not in self.fits:
            raise unknown("method of this run:", method, self.fits)
        tree = self.fits[method].idata if method else of_reference(self.reference, self.problem.rng("arviz"))
        if tree is None:
            raise InputError(f"{method or 'The reference'} has no draws. Name a method that has.")
        return tree

    @in_turn
    def predict(
        self,
        table: TableLike,
        *,
        method: str | None = None,
        loss: ArrayLike | Mapping[str, Mapping[str, float]] | None = None,
        reject: float | None = None,
        outside: bool = False,
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """Predict new rows, allowing for the uncertainty in the parameters.

        Args:
            table: The new rows. Their columns are matched by name.
            method: The fit to predict from. By default it is the reference, where there is one.
            loss: For classes, a matrix with a row for each true class and a column for each choice. It adds a decision.
            reject: For classes, the probability that a class must pass to be chosen. It adds a decision.
            outside: Whether to add a column that names the inputs in which each row lies outside the fitted ones.
            reading: How to read a file that does not speak for itself.

        Returns:
            A row for each row of the table. Its `attrs["notes"]` say how they were made.

        Example:
            >>> list(bz.fit("curve-fitting", method="exact").predict({"x": [0.5]}))
            ['mean', 'sd', 'q05', 'q95', 'f_mean', 'f_sd']
        """
        import pandas as pd

        from bayeszoo.data.read.memory import index_of

        parts, notes = predictions(self, table, method, loss, reject, reading, outside)
        frame = pd.concat(parts)
        if (index := index_of(table)) is not None and len(index) == len(frame):
            frame.index = index
        frame.attrs["notes"] = [*map(str, notes)]
        warn(notes)
        return frame

    @in_turn
    def update(
        self,
        table: TableLike,
        *,
        y: ColumnsLike | None = None,
        method: str | Iterable[str] = "exact",
        reading: Reading | None = None,
    ) -> Run:
        """Update a closed-form posterior with more rows.

        Args:
            table: The further rows. Their columns are matched by name.
            y: Their targets, when the table is an array.
            method, reading: As in `fit`.

        Returns:
            A new run of all the rows. This one is unchanged.

        Example:
            >>> run = bz.fit("beta-bernoulli", [1, 1, 0], a=1, b=1, method="exact")
            >>> float(run.update([0, 0, 0]).reference.quantities["mu"].law.mean)
            0.375
        """
        return announced(updated(self, table, y, method, reading))

    @in_turn
    def save(self, path: str | Path) -> Path:
        """Write the run and its report, whole or not at all.

        Args:
            path: The folder. An earlier run there is replaced, and anything else is refused.

        Returns:
            The folder's path.

        Example:
            >>> (bz.fit("beta-bernoulli", method="exact").save("coin") / "report.html").exists()
            True
        """
        return runs.save(self, Path(path).expanduser())

    def __repr__(self) -> str:
        return notebook.run_as_text(self)

    def _repr_html_(self) -> str:
        return notebook.run_as_html(self, self.summary())


def as_run(record: RunRecord) -> Run:
    return Run(**vars(record))


def announced(record: RunRecord) -> Run:
    """The run, once its warnings have been raised."""
    warn(remarks.of_run(record))
    return as_run(record)
