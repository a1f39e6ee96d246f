"""Which parameters to show when there are too many, and their numbers as columns of text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from bayeszoo.inference.record import RunRecord
from bayeszoo.inference.summary import Parameters
from bayeszoo.reports.text import number

GAP = "  "
HEADINGS = {"q05": "5%", "q50": "median", "q95": "95%", "r_hat": "R-hat", "ess": "ESS"}


@dataclass(frozen=True)
class Group:
    """The columns of one source: the reference or a method."""

    source: str
    columns: Mapping[str, list[str]]  # by heading

    @property
    def widths(self) -> list[int]:
        widths = [max(map(len, [heading, *cells])) for heading, cells in self.columns.items()]
        widths[0] += max(0, len(self.source) - sum(widths) - len(GAP) * (len(widths) - 1))
        return widths

    @property
    def span(self) -> int:
        """In letters, with the space before it."""
        return 1 + sum(len(GAP) + width for width in self.widths)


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
    for name in sorted(filter(distinct.__contains__, rows), key=lambda name: -_clearness(rows[name])):
        by_variable.setdefault(name.partition("[")[0], []).append(name)
    in_turn = [name for names in zip_longest(*by_variable.values()) for name in names if name]
    flagged = list(dict.fromkeys(name for name in failed if name in rows))[: (most + 1) // 2]
    kept = set(list(dict.fromkeys([*flagged, *in_turn, *rows]))[:most])
    return [name for name in rows if name in kept]


def _unordered(name: str, row: Mapping[str, float | None]) -> tuple[str, ...]:
    return *sorted(re.split(r"[][,]", name)), number(row.get("q50"))


def _clearness(row: Mapping[str, float | None]) -> float:
    middle, low, high = (row.get(key) or 0.0 for key in ("q50", "q05", "q95"))
    return abs(middle) / (high - low) if high > low else 0.0


def choice_note(shown: int, total: int) -> str:
    if shown >= total:
        return ""
    return (
        f"Showing {shown} of {total:,} parameters: those where a check failed, then those most clearly away from zero."
    )


def group(source: str, rows: Parameters, names: Sequence[str], keys: Sequence[str], scale: Parameters) -> Group:
    """Without the columns that are empty. `scale` gives the sd that decides how many digits are shown."""

    def cell(name: str, key: str) -> str:
        value = rows.get(name, {}).get(key)
        if value is not None and key in ("r_hat", "ess"):
            return f"{value:.3f}" if key == "r_hat" else f"{value:.0f}"
        return number(value, None if key in ("sd", "se") else scale.get(name, {}).get("sd"))

    columns = {HEADINGS.get(key, key): [cell(name, key) for name in names] for key in keys}
    return Group(source, {heading: cells for heading, cells in columns.items() if set(cells) - {"-"}})


def _spreads(run: RunRecord, names: Sequence[str], interval: bool) -> list[Group]:
    """The reference, then each method that gives a distribution. Only the first has the `interval`."""
    scale = best_known(run)
    keys = ["mean", "sd"]
    if any(scale[name].get("sd") is None for name in names):
        keys += ["q05", "q50", "q95"] if interval else ["q50"]  # where a moment does not exist
    elif interval:
        keys += ["q05", "q95"]
    sources = {"reference": run.truth["parameters"]} | {name: fit.parameters for name, fit in run.fits.items()}
    groups: list[Group] = []
    for source, rows in sources.items():
        if (found := group(source, rows, names, keys, scale)).columns:
            groups.append(found)
            keys = [key for key in keys if key not in ("q05", "q95")]
    return groups


def _points(run: RunRecord, names: Sequence[str]) -> list[Group]:
    """Each method that gives one point, after the reference's mode. Empty if there is no such method."""
    scale = best_known(run)
    groups = [group(name, fit.parameters, names, ["estimate", "se"], scale) for name, fit in run.fits.items()]
    if not any(each.columns for each in groups):
        return []
    groups.insert(0, group("reference", run.truth["parameters"], names, ["mode"], scale))
    return [each for each in groups if each.columns]


def _packed(groups: Sequence[Group], room: int) -> list[list[Group]]:
    """Split into tables that fit, with the reference repeated in each, but for its interval."""
    lead = [
        Group(each.source, {key: cells for key, cells in each.columns.items() if not key.endswith("%")})
        for each in groups[:1]
        if each.source == "reference"
    ]
    tables = [[each] for each in groups[:1]]
    for each in groups[1:]:
        if sum(other.span for other in tables[-1]) + each.span > room:
            tables.append(list(lead) if sum(other.span for other in lead) + each.span <= room else [])
        tables[-1].append(each)
    return tables


def tables(run: RunRecord, names: Sequence[str], room: int, interval: bool) -> list[list[Group]]:
    """The reference beside each method, in `room` letters: one table if they fit, else points apart."""
    spreads, points = _spreads(run, names, interval), _points(run, names)
    together = _packed(spreads + points, room)
    return together if len(together) == 1 else _packed(spreads, room) + _packed(points, room)
