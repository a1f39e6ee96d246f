"""A calibration in the terminal."""

from bayeszoo.inference.calibration import Calibration
from bayeszoo.reports.pages import calibration
from bayeszoo.reports.terminal.console import Terminal, verdict


def show_calibration(found: Calibration) -> None:
    terminal = Terminal()
    terminal.heading(f"{found.problem.model.name}: {calibration.about(found)}")
    terminal.show_rows([[found.method, verdict(found.verdict), found.reason]])
    terminal.print()
    terminal.show_blocks([calibration.checks(found)])
