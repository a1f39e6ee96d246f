"""Which parameters to show when there are too many."""

import re
from collections.abc import Mapping
from itertools import zip_longest

from bayeszoo.inference.record import RunRecord
from bayeszoo.inference.summary import Parameters
from bayeszoo.reports.text import number


def best_known(run: RunRecord) -> Parameters:
    """The reference's summaries, or where there is none, those of the first method that has any."""
    sources = [run.truth["parameters"], *(fit.parameters for fit in run.fits.values())]
    known = (rows for rows in sources if any(row.get("q50") is not None for row in rows.values()))
    return next(known, run.truth["parameters"])


def chosen(run: RunRecord, most: int) -> list[str]:
    """In the model's order: those where a check failed, then from each variable those furthest from zero."""
    rows = best_known(run)
    failed = [check.quantity for fit in run.fits.values() for check in fit.checks if not check.passed]
    by_variable: dict[str, list[str]] = {}
    # Of a symmetric matrix, one half.
    distinct = {*{_unordered(name, rows[name]): name for name in reversed(rows)}.values()}
    for name in sorted(filter(distinct.__contains__, rows), key=lambda name: -_distance_from_zero(rows[name])):
        by_variable.setdefault(name.partition("[")[0], []).append(name)
    in_turn = [name for names in zip_longest(*by_variable.values()) for name in names if name]
    flagged = list(dict.fromkeys(name for name in failed if name in rows))[: (most + 1) // 2]
    kept = set(list(dict.fromkeys([*flagged, *in_turn, *rows]))[:most])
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
