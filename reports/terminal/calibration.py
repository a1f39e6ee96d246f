"""A calibration in the terminal."""

from bayeszoo.inference.calibration import Calibration
from bayeszoo.reports.pages import calibration
from bayeszoo.reports.terminal.console import fresh_console, heading, show_blocks, show_rows, verdict


def show_calibration(found: Calibration) -> None:
    console = fresh_console()
    heading(console, f"{found.problem.model.name}: {calibration.about(found)}")
    show_rows(console, [[found.method, verdict(found.verdict), found.reason]])
    console.print()
    show_blocks(console, [calibration.checks(found)])
