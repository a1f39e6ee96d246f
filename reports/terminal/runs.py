"""Runs in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import selection
from bayeszoo.reports.pages import brief, estimates, wording
from bayeszoo.reports.terminal.console import (
    fresh_console,
    heading,
    name_width,
    plain,
    say,
    show_blocks,
    show_numbers,
    show_rows,
    verdict,
)

# How many lines of numbers a run may print, and how few parameters a table may have.
MOST_LINES = 60
FEWEST_PARAMETERS = 10


def show_run(run: RunRecord) -> None:
    console = fresh_console()
    console.print(plain(brief.title(run), "bold"))
    show_blocks(console, brief.above(run))
    _show_parameters(console, run)
    show_blocks(console, brief.below(run))
    console.print()


def _tables(console: Console, run: RunRecord, names: list[str]) -> list[list[estimates.ColumnGroup]]:
    """With intervals, unless they would take another table."""
    room = console.width - len(estimates.GAP) - name_width(console, names)
    return min((estimates.tables(run, names, room, interval) for interval in (True, False)), key=len)


def _show_parameters(console: Console, run: RunRecord) -> None:
    names = every = list(run.truth["parameters"])
    if not every:
        return
    if run.fits:
        most = MOST_LINES // max(1, len(_tables(console, run, every)))
        names = selection.chosen(run, max(most, FEWEST_PARAMETERS))
    for groups in _tables(console, run, names):
        console.print()
        show_numbers(console, names, groups)
    if note := selection.choice_note(len(names), len(every)):
        say(console, f"{note} The report and --json have the rest.", "dim")


def show_scoreboard(runs: Sequence[RunRecord]) -> None:
    """A line for each model and verdict, since a grid of all the methods would not fit."""
    console = fresh_console()
    rows: list[tuple[Text, Text, Text, str]] = []
    for run in runs:
        lead = plain(run.problem.model.name, "bold"), plain(run.truth["grade"], "dim")
        for word in wording.VERDICTS:
            if methods := [name for name, fit in run.fits.items() if fit.verdict == word]:
                rows.append((*lead, verdict(word), ", ".join(methods)))
                lead = Text(), Text()
        if not run.fits:
            rows.append((*lead, Text("-"), ""))
    show_rows(console, rows, ("model", "reference", "verdict", "methods"))
    for run in runs:
        if others := [fit for fit in run.fits.values() if fit.verdict not in ("agrees", "approximate")]:
            heading(console, run.problem.model.name)
            show_rows(console, [(fit.method, verdict(fit.verdict), fit.reason) for fit in others])
    console.print()
    console.print(plain(wording.tally(fit for run in runs for fit in run.fits.values()), "bold"))
