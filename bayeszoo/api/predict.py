"""Predictions for new rows, as a table with one row for each of theirs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeszoo.analytic.core.companion import Clustered
from bayeszoo.analytic.core.discrete import Categorical
from bayeszoo.analytic.tools.decisions import REJECT, decide
from bayeszoo.data.columns.aligning import as_lists, in_order
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import Caution, InputError
from bayeszoo.data.read.options import Reading
from bayeszoo.inference.predict.extrapolation import Extrapolation
from bayeszoo.inference.predict.predictive import Predictor, is_law, predictor
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.record import RunRecord
from bayeszoo.models.core.settings import Setting, decoded, numbers, read_all
from bayeszoo.reports.pages import remarks

if TYPE_CHECKING:
    import pandas as pd

REJECTED = "(reject)"
MANY_ROWS = 400  # past it, fitted settings are as good as known
_DECIDING = (
    Setting("loss", "", numbers((2,), "a matrix such as [[0, 1], [10, 0]]: a row for each true class")),
    Setting("reject", "", numbers((0,), "a probability from 0 to 1", lambda p: (p >= 0) & (p <= 1))),
)


@dataclass(frozen=True)
class Rule:
    """How to choose a class (PRML 1.5)."""

    loss: Any = None  # [true class][chosen class]
    reject: float | None = None  # a row is rejected unless some class is more probable than this


def predictions(
    run: RunRecord, table: Any, method: str | None, loss: Any, reject: Any, reading: Reading | None, outside: bool
) -> tuple[Iterator[pd.DataFrame], list[str]]:
    """The table in parts, each made when it is asked for, and what the numbers alone do not say."""
    rule, rows = _rule(run.problem, loss, reject), new_rows(run.problem, table, reading)
    source = predictor(run.problem, run.fits, method)
    extrapolation = Extrapolation(run.problem.data, rows)
    said = [*_remarks(source, rows, rule), *remarks.of_answer(run), *map(Caution, extrapolation.warnings())]
    return _frames(source, rows, rule, extrapolation.by_row() if outside else None), said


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


def new_rows(problem: Problem, table: Any, reading: Reading | None, **how: Any) -> Dataset:
    if problem.model.is_own:
        raise InputError(
            "A PyMC model of your own takes no table. Pass run.to_arviz() to pm.sample_posterior_predictive."
        )
    if problem.data.encoding is None:
        raise InputError("This run was not fitted to a table, so it cannot tell how to read one.")
    return load_new_rows(problem.data.encoding, table, reading=reading or Reading(), **how)


def _columns(source: Predictor, rows: Dataset, rule: Rule | None) -> dict[str, Array]:
    problem, prediction = source.problem, source(rows)
    outcome, data = prediction.outcome, problem.data
    if data.y is None:
        log_density = outcome.logpdf(rows.x).reshape(len(rows), -1).sum(axis=1)
        found = {"density": np.exp(log_density), "log_density": log_density}
        if isinstance(outcome, Clustered):
            shares = outcome.responsibilities(rows.x)
            found |= {f"responsibility[{index}]": share for index, share in enumerate(shares.T)}
        return found
    if isinstance(outcome, Categorical):
        chances = outcome.probabilities
        if problem.target == "binary":
            found = {"probability": chances[:, 1]}
        else:
            found = {f"probability[{label}]": each for label, each in zip(data.labels, chances.T, strict=True)}
        if rule is not None:
            choice, expected_loss = decide(chances, rule.loss, threshold=rule.reject)
            chosen = np.where(choice == REJECT, REJECTED, np.array(data.labels, dtype=object)[choice])
            found |= {"decision": chosen, "expected_loss": expected_loss}
        return found
    if not is_law(outcome):
        raise InputError(f"The predictions of {problem.model.name} have no quantiles to report.")
    found = {"mean": outcome.mean, "sd": outcome.sd}
    for name, share in (("q05", 0.05), ("q95", 0.95)):
        counts = problem.target == "count"
        found[name] = np.round(outcome.quantile(share)) if counts else outcome.quantile(share)
    if prediction.function is not None:
        found |= {"f_mean": prediction.function.mean, "f_sd": prediction.function.sd}
    shape = (len(rows), *data.y.shape[1:])
    suffixes = [f"[{name}]" for name in data.y_names] if len(data.y_names) > 1 else [""]
    return {
        name + suffix: np.broadcast_to(values, shape).reshape(len(rows), -1)[:, index]
        for index, suffix in enumerate(suffixes)
        for name, values in found.items()
    }


def _frames(source: Predictor, rows: Dataset, rule: Rule | None, outside: Array | None) -> Iterator[pd.DataFrame]:
    """In order, a part at a time. A row of the table that lacks an input is here too, and empty."""
    import pandas as pd

    kept = np.ones(len(rows), dtype=bool) if rows.kept is None else rows.kept
    places, done, begin = np.flatnonzero(kept), 0, 0
    for part in source.chunks(rows):
        own = places[done : done + len(part)]
        done += len(part)
        end = len(kept) if done == len(rows) else own[-1] + 1
        with np.errstate(over="ignore", under="ignore"):
            frame = pd.DataFrame(_columns(source, part, rule), index=own)
        if outside is not None:
            frame["outside"] = outside[done - len(part) : done]
        yield frame.reindex(pd.RangeIndex(begin, end))
        begin = end


def _remarks(source: Predictor, rows: Dataset, rule: Rule | None) -> list[str]:
    problem, data = source.problem, source.problem.data
    said = [f"Predictions are from {source.source}.", *rows.notes]
    if (known := source.taken_as_known) and data.count <= MANY_ROWS:
        doubt = f"They take the fitted {', '.join(known)} as known, so they may be too sure."
        said.append(Caution(doubt) if problem.target == "real" else doubt)
    if rows.kept is not None and not rows.kept.all():
        said.append("Each row with a missing input has an empty row of predictions.")
    if problem.target == "binary":
        said.append(f"The probability is that {data.y_names[0]} is {data.labels[1]!r}.")
    elif data.encoding is not None and data.y_names != data.encoding.target_columns:
        said.append(f"The target is {', '.join(data.y_names)}.")
    if rule is not None and rule.loss is not None:
        said.append(f"The loss matrix has true classes by row and choices by column: {', '.join(data.labels)}.")
    return said
