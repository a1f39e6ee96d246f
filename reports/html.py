"""A run's report and the zoo's index, as self-contained pages."""

from collections.abc import Sequence
from pathlib import Path

from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.pages.outline import outline
from bayeszoo.reports.pages.scoreboard import scoreboard
from bayeszoo.reports.render.html import write_page


def write_report(run: RunRecord, path: Path) -> None:
    write_page(outline(run), path)


def write_index(runs: Sequence[RunRecord], path: Path) -> None:
    """Each run's report is expected at `<model>/report.html` beside it."""
    write_page(scoreboard(runs), path)
