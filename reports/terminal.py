"""Runs in the terminal."""

from collections.abc import Sequence

from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.text import number


def show_run(run: RunRecord) -> None:
    for name, row in list(run.truth["parameters"].items())[:30]:
        print(name, number(row["mean"], row["sd"]), number(row["sd"]))
    show_scoreboard([run])


def show_scoreboard(runs: Sequence[RunRecord]) -> None:
    for run in runs:
        for fit in run.fits.values():
            print(f"{run.problem.model.name} {fit.method} {fit.verdict} ({fit.seconds:.1f} s): {fit.reason}")
