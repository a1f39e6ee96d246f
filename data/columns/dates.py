"""Dates and times as people write them. Times with a zone are brought to UTC."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeszoo.data.columns.conventions import Conventions
from bayeszoo.data.dataset import Array
from bayeszoo.data.read.arrow import Text, string, to_numpy
from bayeszoo.data.read.cells import MISSING_VALUES, among, distinct, first, matches, nulled, spread_sample, where
from bayeszoo.data.read.table import Column, shortened, tidy

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r"(\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ZONE = r"(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?"
_TIME = rf"(?:(?:t|,? )(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?{_ZONE})?"
# Each spelling, with what its groups are. "a" and "b" are the day and the month in an order to be settled.
_SPELLINGS = (
    (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", "ymd"),
    (r"(\d{4})年(\d\d?)月(\d\d?)日", "ymd"),
    (rf"(\d\d?)(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?){_YEAR}", "aby"),
    (rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}", "dmy"),
    (rf"{_MONTH}[- /]{_DAY},?[- /]{_YEAR}", "mdy"),
    (rf"(\d{{4}})[- /]{_MONTH}[- /]{_DAY}", "ymd"),
    (rf"{_MONTH}[- /](\d{{4}})", "my"),
    (r"([12]\d{3})-(0[1-9]|1[0-2])", "ym"),
    (r"(0?[1-9]|1[0-2])/([12]\d{3})", "my"),
)
_PATTERNS = [(re.compile(_WEEKDAY + pattern + _TIME, re.IGNORECASE), parts) for pattern, parts in _SPELLINGS]
_ANY = f"(?i:{_WEEKDAY}(?:{'|'.join(pattern for pattern, _ in _SPELLINGS)}){_TIME})"
_DAY_AND_MONTH = r"^(?P<a>\d\d?)(?:[-/]|\. ?)(?P<b>\d\d?)(?:[-/]|\. ?)\d\d"
_ORDERS = {"dmy": "day first", "mdy": "month first"}
_NOT_A_TIME = np.iinfo(np.int64).min  # as NumPy stores it


def date_like(cells: Text) -> Array:
    return matches(pc.replace_substring_regex(cells, "[\\s\u00a0\u202f]+", " "), _ANY)


def read_dates(column: Column, context: Conventions) -> Array:
    """Each cell as a datetime64, NaT where it is missing."""
    if column.is_date:
        return column.cells
    if not column.is_text:
        if (present := ~np.isnan(column.cells)).any():
            raise context.table.fault(column, first(present), "a number where a date is needed, as 2024-12-31.")
        return np.full(len(column.cells), "NaT", "datetime64[us]")
    cells = nulled(column.cells, among(column.cells, MISSING_VALUES))
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # ISO 8601 needs no Python for each cell
            ticks = cells.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return to_numpy(ticks, null=_NOT_A_TIME).view("datetime64[us]")
    texts, rows = distinct(cells.fill_null(string("")))
    moments, order = [], _order(column, context)
    for index, text in enumerate(texts):
        try:
            moments.append(_moment(tidy(text), order) if text else None)
        except (ValueError, OverflowError):
            how = f" with the {_ORDERS[order]} (--dates {order})" if re.match(_DAY_AND_MONTH, text) else ""
            problem = f"{shortened(text)!r} is not a date{how}. Write it as 2024-12-31, or empty the cell."
            raise context.table.fault(column, first(rows == index), problem) from None
    return np.array(moments, dtype="datetime64[us]")[rows]


def _moment(text: str, order: str) -> dt.datetime:
    for pattern, parts in _PATTERNS:
        if found := pattern.fullmatch(text):
            fields = dict(zip(order if parts == "aby" else parts, found.groups(), strict=False))
            year, month = int(fields["y"]), fields["m"].lower()
            if len(fields["y"]) == 2:
                year += 1900 if year >= 69 else 2000  # the POSIX rule
            number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
            return dt.datetime(year, number, int(fields.get("d", 1))) + _time(*found.groups("")[len(parts) :])
    raise ValueError(text)


def _time(*parts: str) -> dt.timedelta:
    hour, minute, second, half, sign, zone_hours, zone_minutes = parts
    hours, minutes, seconds = int(hour or 0), int(minute or 0), float(second.replace(",", ".") or 0)
    if hours > (12 if half else 24) or minutes > 59 or seconds >= 61:
        raise ValueError(parts)
    if half:
        hours = hours % 12 + (12 if half.lower() == "pm" else 0)
    zone = dt.timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    return dt.timedelta(hours=hours, minutes=minutes, seconds=seconds) + (zone if sign == "-" else -zone)


def _pairs(cells: Text) -> tuple[Array, Array]:
    a, b = (to_numpy(part.cast(pa.int64()), null=0) for part in pc.extract_regex(cells, _DAY_AND_MONTH).flatten())
    return a, b


def _evident_order(cells: Text) -> str | None:
    a, b = _pairs(cells)
    day_first, month_first = (a > 12).sum(), (b > 12).sum()
    if day_first or month_first:
        return "dmy" if day_first >= month_first else "mdy"
    return None


def _order(column: Column, context: Conventions) -> str:
    """By the flag, the column's own cells, the other columns, then the training table."""
    a, b = _pairs(column.cells)
    order = context.reading.dates or _evident_order(column.cells)
    if order is None and (a == b).all():
        return "dmy"  # either order gives the same dates
    if order is None and matches(column.cells, r"\d+\..*")[a != b].all():
        order = "dmy"  # no country writes the month first with points
    if order is None:
        samples = (spread_sample(other.cells) for other in context.table.columns if other.is_text)
        elsewhere = {_evident_order(where(cells, date_like(cells))) for cells in samples} - {None}
        order = elsewhere.pop() if len(elsewhere) == 1 else context.dates if context.fitted else None
    if order is None:
        row = first(a != b)
        problem = (
            f"{shortened(column.cells[row].as_py())!r} is ambiguous: no date shows whether the day or "
            "the month comes first. Pass --dates dmy (day first) or --dates mdy (month first)."
        )
        raise context.table.fault(column, row, problem)
    context.dates = context.dates or order
    context.notes.append(f"Column {column.name!r}: dates are read with the {_ORDERS[order]}.")
    return order
