"""The parameters' estimates as columns of text, in tables that fit the reader's width."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bayeszoo.inference.answers.intervals import ends
from bayeszoo.inference.record import RunRecord
from bayeszoo.inference.summary import Parameters
from bayeszoo.reports.selection import best_known
from bayeszoo.reports.text import number, percent

GAP = "  "


@dataclass(frozen=True)
class ColumnGroup:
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


def _heading(key: str) -> str:
    return "median" if key == "q50" else percent(float(f".{key[1:]}")) if key.startswith("q") else key


def _group(source: str, rows: Parameters, names: Sequence[str], keys: Sequence[str], scale: Parameters) -> ColumnGroup:
    """Without the columns that are empty. `scale` gives the sd that decides how many digits are shown."""

    def cell(name: str, key: str) -> str:
        return number(rows.get(name, {}).get(key), None if key in ("sd", "se") else scale.get(name, {}).get("sd"))

    columns = {_heading(key): [cell(name, key) for name in names] for key in keys}
    return ColumnGroup(source, {heading: cells for heading, cells in columns.items() if set(cells) - {"-"}})


def _spreads(run: RunRecord, names: Sequence[str], interval: bool) -> list[ColumnGroup]:
    """The reference, then each method that gives a distribution. Only the first has the `interval`."""
    scale, (low, high) = best_known(run), ends(run.interval)
    keys = ["mean", "sd"]
    if any(scale[name].get("sd") is None for name in names):
        keys += [low, "q50", high] if interval else ["q50"]  # where a moment does not exist
    elif interval:
        keys += [low, high]
    sources = {"reference": run.truth["parameters"]} | {name: fit.parameters for name, fit in run.fits.items()}
    groups: list[ColumnGroup] = []
    for source, rows in sources.items():
        if (found := _group(source, rows, names, keys, scale)).columns:
            groups.append(found)
            keys = [key for key in keys if key not in (low, high)]
    return groups


def _points(run: RunRecord, names: Sequence[str]) -> list[ColumnGroup]:
    """Each method that gives one point, after the reference's mode. Empty if there is no such method."""
    scale = best_known(run)
    groups = [_group(name, fit.parameters, names, ["estimate", "se"], scale) for name, fit in run.fits.items()]
    if not any(each.columns for each in groups):
        return []
    groups.insert(0, _group("reference", run.truth["parameters"], names, ["mode"], scale))
    return [each for each in groups if each.columns]


def _packed(groups: Sequence[ColumnGroup], room: int) -> list[list[ColumnGroup]]:
    """Split into tables that fit, with the reference repeated in each, but for its interval."""
    lead = [
        ColumnGroup(each.source, {key: cells for key, cells in each.columns.items() if not key.endswith("%")})
        for each in groups[:1]
        if each.source == "reference"
    ]
    tables = [[each] for each in groups[:1]]
    for each in groups[1:]:
        if sum(other.span for other in tables[-1]) + each.span > room:
            tables.append(list(lead) if sum(other.span for other in lead) + each.span <= room else [])
        tables[-1].append(each)
    return tables


def tables(run: RunRecord, names: Sequence[str], room: int, interval: bool) -> list[list[ColumnGroup]]:
    """The reference beside each method, in `room` letters: one table if they fit, else points apart."""
    spreads, points = _spreads(run, names, interval), _points(run, names)
    together = _packed(spreads + points, room)
    return together if len(together) == 1 else _packed(spreads, room) + _packed(points, room)
