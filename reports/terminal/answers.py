"""The answers to questions about a run, and the effects of its columns, in the terminal."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bayeszoo.inference.answers.effects import Effect
from bayeszoo.inference.answers.intervals import ends
from bayeszoo.reports.pages.brief import paragraphs
from bayeszoo.reports.pages.estimates import ColumnGroup
from bayeszoo.reports.terminal.console import Terminal
from bayeszoo.reports.text import capitalised, number


def show_answers(rows: Sequence[tuple[str, Mapping[str, float]]], headings: list[str], notes: list[str]) -> None:
    terminal = Terminal()
    for statements in dict.fromkeys("probability" in row for _, row in rows):
        own = {text: row for text, row in rows if ("probability" in row) == statements}
        keys = (
            ["probability", "mcse"] if statements else [key for key in headings if key not in ("probability", "mcse")]
        )
        group = ColumnGroup("", {key: [_cell(row, key) for row in own.values()] for key in keys})
        terminal.show_numbers([*own], [group])
        terminal.print()
    terminal.show_blocks(paragraphs(notes))


def _cell(row: Mapping[str, float], key: str) -> str:
    if "probability" not in row:
        return number(row[key], None if key == "sd" else row["sd"] if row["sd"] > 0 else None)
    chance, error = row["probability"], row["mcse"]
    if key == "mcse":
        return np.format_float_positional(error, 1, fractional=False, trim="-") if error else "exact"
    places = min(max(3, -math.floor(math.log10(error))), 6) if error else 4
    least = max(10.0**-places, 3 * error if chance in (0, 1) else 0)  # no draw at all is no proof
    if min(chance, 1 - chance) < least:
        return f"< {least:.{places}f}" if chance < 0.5 else f"> {1 - least:.{places}f}"
    return f"{chance:.{places}f}"


def show_effects(effects: Sequence[Effect], notes: list[str]) -> None:
    terminal = Terminal()
    for effect in effects:
        along, by = effect.along, effect.by
        terminal.heading(f"{capitalised(effect.quantity)}, by {along.name}{f' and {by.name}' if by else ''}")
        figures = dict(
            zip(["mean", "sd", *ends(effect.interval)], [effect.mean, effect.sd, effect.low, effect.high], strict=True)
        )
        others = [f"{by.name} = {label}" for label in by.labels] if by else [""]
        for outcome, other in np.ndindex(effect.mean.shape[:2]):
            title = ", ".join(filter(None, [*effect.outcomes[outcome : outcome + 1], others[other]]))
            places = _places(effect.sd[outcome, other])
            cells = {key: [_rounded(value, places) for value in each[outcome, other]] for key, each in figures.items()}
            terminal.show_numbers(along.labels, [ColumnGroup(title, cells)])
    terminal.print()
    terminal.show_blocks(paragraphs(notes))


def _places(sds: np.ndarray) -> int | None:
    """The decimals that give the least sd two digits, which is as far as the draws can tell."""
    return 1 - math.floor(math.log10(sds.min())) if 1e-7 < sds.min() <= sds.max() < 1e9 else None


def _rounded(value: float, places: int | None) -> str:
    return number(value) if places is None else f"{value:.{max(places, 0)}f}"
