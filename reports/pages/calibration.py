"""The result of simulation-based calibration: its verdict and rank plots."""

from pathlib import Path

import numpy as np
from scipy import special

from bayeszoo.inference.calibration import KEPT, Calibration
from bayeszoo.reports.document import Block, Code, Document, Paragraph, Plate, Section, Span, Table
from bayeszoo.reports.plots.palette import PALE, Look, look
from bayeszoo.reports.render.html import write_page
from bayeszoo.reports.terminal import console

BINS = 10
MOST_PLOTS = 24
_HEADER = ("Check", "Result", "Worst", "Limit", "What was seen")
_MEANING = (
    "The mean and the spread of the ranks are held against those of even ones, in standard errors. "
    "Uniformity is the largest gap between the share of ranks below any point and the share that is due."
)


def _about(found: Calibration) -> str:
    lost = f", and {len(found.failures)} lost" if found.failures else ""
    return f"{len(found.ranks)} data sets of {len(found.problem.data):,} rows drawn from the prior{lost}"


def _rows(found: Calibration) -> list[list[str]]:
    return [
        [
            check.name,
            "passed" if check.passed else "FAILED",
            f"{check.value:.3g}",
            f"{check.limit:.3g}",
            check.detail,
        ]
        for check in found.checks
    ]


def show_calibration(found: Calibration) -> None:
    screen = console.fresh_console()
    console.heading(screen, f"{found.problem.model.name}: {_about(found)}")
    console.show_rows(screen, [[found.method, console.verdict(found.verdict), found.reason]])
    screen.print()
    console.show_rows(screen, _rows(found), _HEADER)


def write_calibration(found: Calibration, path: Path, command: str) -> None:
    verdict = (Span(found.method, "method"), " ", Span(found.verdict, "verdict"), f" {found.reason}")
    blocks: list[Block] = [
        Paragraph(verdict, "lead"),
        Section("Ranks", [_rank_plots(found)] if len(found.ranks) else []),
        Section("Checks", [Paragraph(_MEANING, "quiet"), Table(_HEADER, _rows(found))] if found.checks else []),
        Section("To repeat it", [Code(command)]),
    ]
    write_page(Document(f"Calibration of {found.method} on {found.problem.model.name}", _about(found), blocks), path)


def _rank_plots(found: Calibration) -> Plate:
    from bayeszoo.reports.plots import figures

    count = len(found.ranks)
    heights = np.array([np.bincount(ranks * BINS // (KEPT + 1), minlength=BINS) for ranks in found.ranks.T])
    low, high = np.searchsorted(special.bdtr(np.arange(count + 1), count, 1 / BINS), [0.005, 0.995])
    panels, shown = [], look(found.method)
    with figures.styled():
        for index in np.sort(np.argsort(-heights.var(axis=1))[:MOST_PLOTS]):
            axes = figures.panel(found.names[index], "rank of the truth", "", figures.TILE)
            axes.axhspan(low, high, color=PALE, linewidth=0)
            axes.stairs(heights[index], np.linspace(0, KEPT + 1, BINS + 1), color=shown.color, linewidth=1.6)
            axes.set_ylim(bottom=0)
            panels.append(axes)
        caption = (
            f"Where the true value fell among {KEPT} draws of each fit. A right method gives a flat line. "
            "A U means fits too narrow, a hump too wide, and a slope a bias."
        )
        caption += f" These are the {MOST_PLOTS} least flat." if len(found.names) > MOST_PLOTS else ""
        key = [
            figures.swatch("data sets", Look(shown.color)),
            figures.swatch("99% of flat ones", Look(PALE), "area"),
        ]
        return figures.plate("Rank plots", caption, panels, key)
