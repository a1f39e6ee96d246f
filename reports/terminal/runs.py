"""Runs in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import selection
from bayeszoo.reports.pages import brief, estimates, findings, wording
from bayeszoo.reports.terminal.console import Terminal, plain, verdict

# How many lines of numbers a run may print, and how few parameters a table may have.
MOST_LINES = 60
FEWEST_PARAMETERS = 10


def show_run(run: RunRecord) -> None:
    terminal = Terminal()
    terminal.print(plain(brief.title(run), "bold"))
    terminal.show_blocks(brief.above(run))
    if brief.has_table(run):
        _show_parameters(terminal, run)
    terminal.show_blocks(brief.below(run))
    terminal.print()


def _tables(terminal: Terminal, run: RunRecord, names: list[str]) -> list[list[estimates.ColumnGroup]]:
    """With intervals, unless the findings have given them and they would take another table."""
    room = terminal.width - len(estimates.GAP) - terminal.name_width(names)
    choices = (True, False) if findings.lead(run) else (True,)
    return min((estimates.tables(run, names, room, interval) for interval in choices), key=len)


def _show_parameters(terminal: Terminal, run: RunRecord) -> None:
    if not (every := list(run.truth["parameters"])):
        return
    names = selection.chosen(run, len(every))
    if run.fits:
        most = MOST_LINES // (1 + findings.lead(run)) // max(1, len(_tables(terminal, run, names)))
        names = selection.chosen(run, max(most, FEWEST_PARAMETERS))
    for groups in _tables(terminal, run, names):
        terminal.print()
        terminal.show_numbers(names, groups)
    if note := selection.choice_note(len(names), len(every)):
        terminal.say(f"{note} The report and --json have the rest.", "dim")


def show_scoreboard(runs: Sequence[RunRecord]) -> None:
    """A line for each model and verdict, since a grid of all the methods would not fit."""
    terminal = Terminal()
    rows: list[tuple[Text, Text, Text, str]] = []
    for run in runs:
        lead = plain(run.problem.model.name, "bold"), plain(run.truth["grade"], "dim")
        for word in wording.VERDICTS:
            if methods := [name for name, fit in run.fits.items() if fit.verdict == word]:
                rows.append((*lead, verdict(word), ", ".join(methods)))
                lead = Text(), Text()
        if not run.fits:
            rows.append((*lead, Text("-"), ""))
    terminal.show_rows(rows, ("model", "reference", "verdict", "methods"))
    for run in runs:
        if others := [fit for fit in run.fits.values() if fit.verdict not in ("agrees", "approximate")]:
            terminal.heading(run.problem.model.name)
            terminal.show_rows([(fit.method, verdict(fit.verdict), fit.reason) for fit in others])
    terminal.print()
    terminal.print(plain(wording.tally(fit for run in runs for fit in run.fits.values()), "bold"))
