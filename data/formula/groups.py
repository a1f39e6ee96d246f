"""The terms of a formula that are not plain inputs: group terms such as (1 + x | g), and offset(...)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bayeszoo.data.errors import InputError
from bayeszoo.data.formula.factors import restored
from bayeszoo.data.read.table import RawTable

_OFFSET = re.compile(r"\boffset\s*\(")


@dataclass(frozen=True)
class Bar:
    """The two sides of one group term, as they were written."""

    coefficients: str
    groups: str
    correlated: bool  # False for ||


def split_special(right: str, table: RawTable) -> tuple[str, list[Bar], list[str]]:
    """The right of a formula as its plain terms, its group terms and what is inside its offsets."""
    if "|" not in right and not _OFFSET.search(right):
        return right, [], []
    plain, bars, offsets = "", list[Bar](), list[str]()
    for sign, term in _summands(right):
        if "|" not in term and not _OFFSET.search(term):
            plain += f"{sign if plain or sign == '-' else ''} {term} "
            continue
        head, _, rest = term.partition("(")
        inside = rest[:-1] if sign == "+" and rest.endswith(")") and min(_depths(rest[:-1]), default=0) >= 0 else ""
        sides = re.fullmatch(r"([^|]*[^|\s])\s*(\|\|?)\s*([^|\s][^|]*)", inside)
        if head.strip() == "offset" and inside.strip() and "|" not in inside:
            offsets.append(inside)
        elif not head and sides and not _OFFSET.search(inside):
            bars.append(Bar(sides[1], sides[3], sides[2] == "|"))
        else:
            example = "(1 | g) or (1 + x | g), in brackets" if "|" in term else "offset(log(t))"
            shown = restored(f"{sign} {term}".removeprefix("+ "), table, quoted=True)
            raise InputError(f"Cannot read {shown!r} in --formula. Add it with + as a term of its own, like {example}.")
    return plain or "1", bars, offsets


def _summands(text: str) -> Iterator[tuple[str, str]]:
    sign, start = "+", 0
    for place, (letter, depth) in enumerate(zip(text, _depths(text), strict=True)):
        if letter in "+-" and depth == 0:
            if term := text[start:place].strip():
                yield sign, term
            sign, start = letter, place + 1
    yield sign, text[start:].strip()


def _depths(text: str) -> Iterator[int]:
    """The brackets that are open after each letter."""
    depth = 0
    for letter in text:
        depth += (letter in "({") - (letter in ")}")
        yield depth
