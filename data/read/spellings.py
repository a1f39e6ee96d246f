"""How people write numbers and dates, by which a cell is told from a word."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeszoo.data.dataset import Array
from bayeszoo.data.read.arrow import Text, string, to_numpy
from bayeszoo.data.read.cells import EXACT_BELOW, MISSING_VALUES, among, holds, matches, nulled, text_cells

_EXPONENT = r"(?:[eE][+-]?\d+)?"
PLAIN = rf"[+-]?(?:\d+\.?\d*|\.\d+){_EXPONENT}"
_WHOLE = r"\d+|[1-9]\d{0,2}(?:[ ']\d{3})+"
_WITH_MARK = {
    ".": rf"[+-]?(?:(?:{_WHOLE}|[1-9]\d{{0,2}}(?:,\d\d)*(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}",
    ",": rf"[+-]?(?:(?:{_WHOLE}|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}",
}
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1.234 is about one, or about a thousand
OTHER_MARK = {".": ",", ",": "."}

CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|INR"
UNIT = (
    rf"{CURRENCY}|[%‰°]|°[CF]|[kcmµμn]?(?:m|g|l|L|s|W|J|V|Hz|Pa|mol)[23²³]?(?:/\w{{1,3}})?"
    r"|kWh|kcal|lbs?|oz|ft|in|mi|mph|min|sec|h|hrs?|days?|weeks?|months?|years?|yrs?|ha|ppm|[kKMGT]B|kr|zł"
)
_DRESSED = (
    rf"^(?P<sign>[+-]?)(?P<before>(?:{CURRENCY})?) ?(?P<number>[+-]?[\d.,](?:[\d.,' ]*\d)?\.?{_EXPONENT})"
    rf" ?(?P<after>(?:{UNIT})?)$"
)
_REWRITES = (
    (r"^(?:=\"(.*)\"|'(.*))$", r"\1\2"),  # how a spreadsheet is told that a number is text
    (r"^\((.*)\)$", r"-\1"),
    (r"^([^-+].*\d)-$", r"-\1"),
    (r"^([+-]?\d*\.\d+)[dD]([+-]\d+)$", r"\1e\2"),
)
_LOOKALIKES = dict(
    zip("−–\u00a0\u202f\u2009’０１２３４５６７８９．，－＋（）％", "--   '0123456789.,-+()%", strict=True)
)
INFINITE = r"(?i:[+-]?(?:inf|infinity|∞))"
# Not readable, but plainly meant as a number: such cells make an error, never a category.
_NEARLY = rf"{INFINITE}|[<>~≈≤≥]=? ?[+-]?[\d.,]+|[+-]?[\d.,]*\d(?:\*+|[kKM]| \pL+\.?)|#[A-Z/0]+[!?]"
_BAND = r"[\d.,]+ ?(?:-|–|to) ?[\d.,]+ ?\pL*"
_OPEN_BAND = r"[<>≤≥]=? ?[\d.,]+ ?\pL*|[\d.,]+ ?\pL* ?\+"

_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r"(\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ZONE = r"(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?"
_TIME = rf"(?:(?:t|,? )(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?{_ZONE})?"
_DATES = (
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)",
    r"(\d{4})年(\d\d?)月(\d\d?)日",
    rf"(\d\d?)(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?){_YEAR}",
    rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}",
    rf"{_MONTH}[- /]{_DAY},?[- /]{_YEAR}",
    rf"(\d{{4}})[- /]{_MONTH}[- /]{_DAY}",
    rf"{_MONTH}[- /](\d{{4}})",
    r"([12]\d{3})-(0[1-9]|1[0-2])",
    r"(0?[1-9]|1[0-2])/([12]\d{3})",
)
_DATE = f"(?i:{_WEEKDAY}(?:{'|'.join(_DATES)}){_TIME})"


@dataclass(frozen=True, eq=False)
class Numerals:
    bare: Text  # each cell without its unit, and "" if it is no number
    units: Text
    fits: dict[str, Array]  # for each decimal mark, the cells that can be read with it

    def votes(self, mark: str) -> Array:
        return self.fits[mark] & ~self.fits[OTHER_MARK[mark]]

    @property
    def readable(self) -> Array:
        return self.fits["."] | self.fits[","]


def number_like(cells: Text) -> Array:
    return numerals_in(cells).readable | matches(cells, _NEARLY)


def are_bands(cells: Text) -> bool:
    """Whether they are classes such as <25, 25-29 and >35, among which an open end is no mistyped number."""
    return bool(matches(cells, _BAND).any() and matches(cells, rf"{_BAND}|{_OPEN_BAND}").all())


def date_like(cells: Text) -> Array:
    return matches(pc.replace_substring_regex(cells, "[\\s\u00a0\u202f]+", " "), _DATE)


def plain_numbers(cells: Text, decimal: str | None) -> Any:
    """Doubles, if each cell is missing or bare digits with that decimal mark. Else the trimmed text."""
    if decimal == "." or not holds(cells, ".").any():
        digits = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
        with suppress(pa.ArrowInvalid):
            try:
                numbers, missing = to_numpy(digits.cast(pa.float64())), np.zeros(1, dtype=bool)
            except pa.ArrowInvalid:
                missing = among(digits := text_cells(digits), MISSING_VALUES)
                numbers = to_numpy(nulled(digits, missing).cast(pa.float64()))
            if ((abs(numbers) < EXACT_BELOW) | missing).all():  # longer ones may be IDs
                return numbers
    return text_cells(cells)


def numerals_in(cells: Text) -> Numerals:
    nothing = string("")
    fits = {mark: matches(cells, pattern) for mark, pattern in _WITH_MARK.items()}
    if (fits["."] | fits[","] | among(cells, MISSING_VALUES)).all():
        return Numerals(cells, pa.repeat(nothing, len(cells)), fits)
    if not to_numpy(pc.string_is_ascii(cells)).all():
        for old, new in _LOOKALIKES.items():
            cells = pc.replace_substring(cells, old, new)
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    sign, before, number, after = (part.fill_null(nothing) for part in pc.extract_regex(cells, _DRESSED).flatten())
    bare = pc.binary_join_element_wise(sign, number, nothing)
    units = pc.binary_join_element_wise(before, after, nothing)
    return Numerals(bare, units, {mark: matches(bare, pattern) for mark, pattern in _WITH_MARK.items()})
