"""Runs in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from bayeszoo.inference.fit import Fit
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import parameters, wording
from bayeszoo.reports.console import (
    fresh_console,
    heading,
    name_width,
    plain,
    say,
    show_numbers,
    show_rows,
    verdict,
)

# How many lines of numbers a run may print, and how few parameters a table may have.
MOST_LINES = 60
FEWEST_PARAMETERS = 10


def show_run(run: RunRecord) -> None:
    console, model, data = fresh_console(), run.problem.model, run.problem.data
    console.print(plain(f"{model.name}: {model.title} (PRML {model.section})", "bold"))
    for line in (wording.data_line(data), *data.notes):
        say(console, line)
    _warn(console, data.warnings)
    for title, prior in (("Priors", True), ("Other settings", False)):
        if rows := wording.settings_in_force(run, prior):
            heading(console, title)
            show_rows(console, [(f"{name} = {value}", f"{what} ({why})") for name, value, what, why in rows])
    heading(console, "Posterior")
    notes, doubts = wording.reference_notes(run.truth)
    for line in notes:
        say(console, line)
    _warn(console, doubts)
    _show_parameters(console, run)
    if evidences := wording.evidences(run):
        heading(console, "Log evidence")
        show_rows(console, evidences)
    if run.fits:
        heading(console, "Verdicts")
        show_rows(console, [(name, verdict(fit.verdict), _explained(fit)) for name, fit in run.fits.items()])
    if warnings := run.suitability.get("warnings"):
        heading(console, "Does the model suit the data?")
        _warn(console, warnings)
    console.print()


def _warn(console: Console, warnings: Sequence[str]) -> None:
    show_rows(console, [(plain("Warning:", "bold yellow"), warning) for warning in warnings])


def _explained(fit: Fit) -> Text:
    return Text("\n").join([plain(fit.reason), *(plain(line, "dim") for line in wording.remarks(fit))])


def _tables(console: Console, run: RunRecord, names: list[str]) -> list[list[parameters.Group]]:
    """With intervals, unless they would take another table."""
    room = console.width - len(parameters.GAP) - name_width(console, names)
    return min((parameters.tables(run, names, room, interval) for interval in (True, False)), key=len)


def _show_parameters(console: Console, run: RunRecord) -> None:
    names = every = list(run.truth["parameters"])
    if not every:
        return
    if run.fits:
        most = MOST_LINES // max(1, len(_tables(console, run, every)))
        names = parameters.chosen(run, max(most, FEWEST_PARAMETERS))
    for groups in _tables(console, run, names):
        console.print()
        show_numbers(console, names, groups)
    if note := parameters.choice_note(len(names), len(every)):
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
