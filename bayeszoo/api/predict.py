"""Predictions for new rows, as a table with one row for each of theirs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from bayeszoo.analytic.core.laws import Law
from bayeszoo.data.columns.aligning import as_lists, in_order
from bayeszoo.data.columns.kept import kept_as_given
from bayeszoo.data.columns.new_rows import load_new_rows, read_new_table
from bayeszoo.data.core.encoding import Encoding
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import Caution, InputError
from bayeszoo.data.read.options import Reading, keeping_text
from bayeszoo.inference.answers.intervals import WIDTH, ends
from bayeszoo.inference.predict.columns import Rule, Summariser
from bayeszoo.inference.predict.extrapolation import Extrapolation
from bayeszoo.inference.predict.original_scale import OriginalScale, remark_on
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.record import RunRecord
from bayeszoo.models.core.settings import Setting, decoded, numbers, read_all, whole
from bayeszoo.reports.pages import remarks

if TYPE_CHECKING:
    import pandas as pd

MANY_ROWS = 400  # past it, fitted settings are as good as known
DRAWS = Setting("draws", "", whole(1, 100_000))
_DECIDING = (
    Setting("loss", "", numbers((2,), "a matrix such as [[0, 1], [10, 0]]: a row for each true class")),
    Setting("reject", "", numbers((0,), "a probability from 0 to 1", lambda p: (p >= 0) & (p <= 1))),
)


@dataclass(frozen=True)
class Wanted:
    """The options of `Run.predict`, as the user gave them."""

    method: str | None = None
    loss: Any = None
    reject: Any = None
    outside: bool = False
    interval: float = WIDTH
    keep: str | Sequence[str] | None = None
    draws: int | None = None
    original_scale: bool = False


def predictions(
    run: RunRecord, source: Any, reading: Reading | None, wanted: Wanted
) -> tuple[Iterator[pd.DataFrame], list[str]]:
    """The table in parts, each made when it is asked for, and what the numbers alone do not say."""
    problem, keep = run.problem, [wanted.keep] if isinstance(wanted.keep, str | int) else list(wanted.keep or ())
    rule, (low, high) = _rule(problem, wanted.loss, wanted.reject), ends(wanted.interval).items()
    size = read_all([DRAWS], {"draws": wanted.draws}, "option").get("draws")
    encoding, reading = _encoding(problem), reading or Reading()
    scale = OriginalScale.of(problem.data) if wanted.original_scale else None
    table = read_new_table(encoding, source, keeping_text(reading, [*map(str, keep)]))
    rows = load_new_rows(encoding, table, reading=reading)
    kept = kept_as_given(table, source, wanted.keep if isinstance(wanted.keep, str) else keep)
    quantiles = dict([low, ("q50", 0.5), high] if scale else [low, high])
    summarise = Summariser(predictor(problem, run.fits, wanted.method), quantiles, rule, scale)
    extrapolation = Extrapolation(problem.data, rows)
    last = {"outside": extrapolation.by_row()} if wanted.outside else {}
    with np.errstate(over="ignore", under="ignore"):
        last |= summarise.draws(rows, size) if size else {}
        if taken := kept and [name for name in (*summarise(rows.take(slice(1))), *last) if name in kept]:
            raise InputError(f"--keep {taken[0]} would give two columns of that name. Rename it in the table.")
    said = [*_remarks(summarise, rows), *remarks.beside_numbers(run), *map(Caution, extrapolation.warnings())]
    return _frames(summarise, rows, kept, last), said


def _rule(problem: Problem, loss: Any, reject: Any) -> Rule | None:
    if loss is None and reject is None:
        return None
    if not (labels := problem.data.labels):
        raise InputError(f"--loss and --reject choose between classes, and {problem.model.name} predicts none.")
    loss = as_lists(in_order("The loss matrix", decoded(loss), labels, labels))
    rule = Rule(**read_all(_DECIDING, {"loss": loss, "reject": reject}, "option"))
    if rule.loss is not None and np.shape(rule.loss) != (len(labels),) * 2:
        raise InputError(
            "The loss matrix needs a row for each true class and a column for each choice, in the order "
            f"{', '.join(labels)}."
        )
    return rule


def _encoding(problem: Problem) -> Encoding:
    if problem.model.is_own:
        raise InputError(
            "A PyMC model of your own takes no table. Pass run.to_arviz() to pm.sample_posterior_predictive."
        )
    if problem.data.encoding is None:
        raise InputError("This run was not fitted to a table, so it cannot tell how to read one.")
    return problem.data.encoding


def new_rows(problem: Problem, table: Any, reading: Reading | None, **how: Any) -> Dataset:
    return load_new_rows(_encoding(problem), table, reading=reading or Reading(), **how)


def _frames(
    summarise: Summariser, rows: Dataset, first: Mapping[str, Any], last: Mapping[str, Array]
) -> Iterator[pd.DataFrame]:
    """In order, a part at a time. A row of the table that lacks an input is here too, with only the `first` columns."""
    import pandas as pd

    places, done, begin = rows.places, 0, 0
    for part in summarise.source.chunks(rows):
        own = slice(done, done := done + len(part))
        end = len(rows.kept) if done == len(rows) and rows.kept is not None else places[done - 1] + 1
        with np.errstate(over="ignore", under="ignore"):
            columns = summarise(part) | {name: values[own] for name, values in last.items()}
        frame = pd.DataFrame(columns, index=places[own]).reindex(index := pd.RangeIndex(begin, end))
        kept = pd.DataFrame({name: values[begin:end] for name, values in first.items()}, index=index)
        yield pd.concat([kept, frame], axis=1) if first else frame
        begin = end


def _remarks(summarise: Summariser, rows: Dataset) -> list[str]:
    source, rule = summarise.source, summarise.rule
    problem, data = source.problem, source.problem.data
    said = [f"Predictions are from {source.source}.", *rows.notes]
    if (known := source.taken_as_known) and data.count <= MANY_ROWS:
        doubt = f"They take the fitted {', '.join(known)} as known, so they may be too sure."
        said.append(Caution(doubt) if problem.target == "real" else doubt)
    if rows.kept is not None and not rows.kept.all():
        said.append("Each row with a missing input has an empty row of predictions.")
    if problem.target == "binary":
        said.append(f"The probability is that {data.y_names[0]} is {data.labels[1]!r}.")
    elif unit := {"trials", "exposure"} & data.roles.keys():
        each = "probability in one trial" if "trials" in unit else "rate in one unit of exposure"
        said.append(f"The count is that in the row's {unit.pop()}. f_mean and f_sd are of the {each}.")
    elif summarise.scale is not None:
        said.append(remark_on(summarise.scale, cast(Law, source(rows.take(slice(1))).outcome)))
    elif data.encoding is not None and data.y_names != data.encoding.target_columns:
        said.append(f"The target is {', '.join(data.y_names)}.")
    if rule is not None and rule.loss is not None:
        said.append(f"The loss matrix has true classes by row and choices by column: {', '.join(data.labels)}.")
    return said
