"""Which parameters to show when there are too many."""

import re
from collections.abc import Mapping
from itertools import zip_longest

from bayeszoo.inference.findings.estimates import numerous
from bayeszoo.inference.record import RunRecord
from bayeszoo.inference.summary import Parameters
from bayeszoo.reports.text import number

FEW = 3  # elements of a variable that has one for each row or group


def best_known(run: RunRecord) -> Parameters:
    """The reference's summaries, or where there is none, those of the first method that has any."""
    sources = [run.truth["parameters"], *(fit.parameters for fit in run.fits.values())]
    known = (rows for rows in sources if any(row.get("q50") is not None for row in rows.values()))
    return next(known, run.truth["parameters"])


def all_numerous(run: RunRecord) -> bool:
    """Whether the parameters are only a function's values, as those of a Gaussian process are."""
    return {name.partition("[")[0] for name in run.truth["parameters"]} <= {*numerous(run.problem)}


def chosen(run: RunRecord, most: int, few: int = FEW) -> list[str]:
    """In the model's order: those where a check failed, then from each variable those furthest from zero.

    Of a variable with an element for each row or group only `few` are taken, or up to 8 if there is no other.
    """
    rows, many, few = best_known(run), numerous(run.problem), max(few, 8 * all_numerous(run))
    failed = [check.quantity for fit in run.fits.values() for check in fit.checks if not check.passed]
    by_variable: dict[str, list[str]] = {}
    # Of a symmetric matrix, one half.
    distinct = {*{_unordered(name, rows[name]): name for name in reversed(rows)}.values()}
    for name in sorted(filter(distinct.__contains__, rows), key=lambda name: -_distance_from_zero(rows[name])):
        by_variable.setdefault(name.partition("[")[0], []).append(name)
    taken = [names[:few] if variable in many else names for variable, names in by_variable.items()]
    in_turn = [name for names in zip_longest(*taken) for name in names if name]
    others = [name for name in rows if name.partition("[")[0] not in many]
    flagged = list(dict.fromkeys(name for name in failed if name in rows))[: (most + 1) // 2]
    kept = set(list(dict.fromkeys([*flagged, *in_turn, *others]))[:most])
    return [name for name in rows if name in kept]


def _unordered(name: str, row: Mapping[str, float | None]) -> tuple[str, ...]:
    return *sorted(re.split(r"[][,]", name)), number(row.get("q50"))


def _distance_from_zero(row: Mapping[str, float | None]) -> float:
    middle, low, high = (row.get(key) or 0.0 for key in ("q50", "q05", "q95"))
    return abs(middle) / (high - low) if high > low else 0.0


def choice_note(shown: int, total: int) -> str:
    if shown >= total:
        return ""
    return (
        f"Showing {shown} of {total:,} parameters: those where a check failed, then those most clearly away from zero."
    )
