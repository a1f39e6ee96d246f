"""A finished run, as users hold it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayeszoo.api.problems import ModelName
from bayeszoo.api.storage import runs
from bayeszoo.api.turns import in_turn
from bayeszoo.api.warning import warn
from bayeszoo.data.read.options import Reading
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.pages import remarks
from bayeszoo.reports.render import notebook

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Run(RunRecord):
    @property
    def verdicts(self) -> dict[str, str]:
        return {method: fit.verdict for method, fit in self.fits.items()}

    def summary(self) -> pd.DataFrame:
        """One row a parameter: the reference beside each method. The columns are (source, statistic)."""
        import pandas as pd

        sources = {"reference": self.truth["parameters"]} | {name: fit.parameters for name, fit in self.fits.items()}
        tables = {
            name: pd.DataFrame.from_dict(rows, orient="index", dtype=float) for name, rows in sources.items() if rows
        }
        return pd.concat(tables, axis=1).rename_axis("parameter")

    @in_turn
    def predict(
        self,
        table: Any,
        *,
        method: str | None = None,
        loss: Any = None,
        reject: float | None = None,
        outside: bool = False,
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """One row for each row of `table`, whose columns are matched by name. `attrs["notes"]` says how.

        They come from the reference, or from the draws of `method`. For classes, a `loss` matrix or a
        `reject` threshold adds a decision. `outside` adds a column of that name, with the inputs in which
        each row lies outside the fitted ones.
        """
        import pandas as pd

        from bayeszoo.api.predict import predictions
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
        table: Any,
        *,
        y: Any = None,
        method: str | Iterable[str] = "exact",
        reading: Reading | None = None,
    ) -> Run:
        """A new run, with this posterior updated by the rows of `table`. `y` goes with an array."""
        from bayeszoo.api.update import updated

        return announced(updated(self, table, y, method, reading))

    @in_turn
    def save(self, path: str | Path) -> Path:
        """Write the run as a folder, whole or not at all, with its report."""
        return runs.save(self, Path(path).expanduser())

    def __repr__(self) -> str:
        return notebook.run_as_text(self)

    def _repr_html_(self) -> str:
        table = self.summary()
        table = table.loc[:, table.columns.get_level_values(1).isin(["mean", "sd", "estimate"])]
        return notebook.run_as_html(self, table.to_html(max_rows=60, float_format="{:.5g}".format))


def announced(run: Run) -> Run:
    """The same run, once its warnings have been raised."""
    warn(remarks.of_run(run))
    return run


@in_turn
def load(path: str | Path, model: ModelName | None = None) -> Run:
    """Open a saved run. One made from your own model file needs that file as `model`: a run holds no code."""
    return announced(Run(**vars(runs.read(Path(path).expanduser(), model))))
