"""Results as Python shows them: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bayeszoo.inference.answers.intervals import ends
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import selection
from bayeszoo.reports.document import Block, Paragraph, Span
from bayeszoo.reports.pages import brief, remarks, wording

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 60


def as_text(lead: str, said: Iterable[str]) -> str:
    return "\n".join([lead, *(f"  {remarks.labelled(text)}" for text in said)])


def as_html(above: Iterable[Block], frame: str, below: Iterable[Block]) -> str:
    from bayeszoo.reports.render.html import to_fragment  # Jinja2, which a script has no need to load

    return to_fragment(above, frame, below)


def run_as_text(run: RunRecord) -> str:
    verdicts = "".join(f", {method} {fit.verdict}" for method, fit in run.fits.items())
    on_fits = [
        f"{method}: {text}"
        for method, fit in run.fits.items()
        for text in [fit.reason] * (fit.verdict != "agrees") + wording.remarks(fit)
    ]
    if (model := run.problem.model).is_own:
        return as_text(f"<Run {model.name}{verdicts}>", [*on_fits, wording.grade_line(run), *remarks.of_run(run)])
    lead = f"<Run {model.name}, {run.problem.data.count:,} rows{verdicts}>"
    return as_text(lead, [*remarks.of_run(run), *on_fits])


def run_as_html(run: RunRecord, summary: "pd.DataFrame") -> str:
    """`summary` has a row for each parameter, and a column for each source and statistic."""
    names, shown = selection.chosen(run, MOST_ROWS), ["mean", "sd", *ends(run.interval), "estimate"]
    frame = summary.loc[names, summary.columns.get_level_values(1).isin(shown)].dropna(axis=1, how="all")
    above, below = [Paragraph(Span(brief.title(run), "strong")), *brief.above(run)], brief.below(run)
    if not brief.has_table(run):
        return as_html(above, "", below)
    note = Paragraph(selection.choice_note(len(names), len(summary)), "quiet")
    return as_html(above, frame.to_html(float_format="{:.5g}".format), [note, *below])
