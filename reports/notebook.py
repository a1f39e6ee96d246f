"""Results as Python shows them: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable

from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Block, Paragraph, Span
from bayeszoo.reports.pages import brief, remarks, wording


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


def run_as_html(run: RunRecord, table: str) -> str:
    return as_html([Paragraph(Span(brief.title(run), "strong")), *brief.above(run)], table, brief.below(run))
