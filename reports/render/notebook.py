"""Results as Python shows them: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable

from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Block, Paragraph, Span
from bayeszoo.reports.pages import brief, remarks, wording
from bayeszoo.reports.render.html import fragment

_STYLE = (
    "<style>.bayeszoo .warning::before{content:'Warning: ';font-weight:bold;color:#b35c00}"
    ".bayeszoo .words :is(th,td){text-align:left;white-space:pre-line}</style>"
)


def as_text(lead: str, said: Iterable[str]) -> str:
    return "\n".join([lead, *(f"  {remarks.labelled(text)}" for text in said)])


def as_html(above: Iterable[Block], table: str, below: Iterable[Block]) -> str:
    """`table` is HTML already. The classes keep a notebook from reading users' dollar signs as mathematics."""
    content = f"{_STYLE}{fragment(above)}\n{table}\n{fragment(below)}"
    return f'<div class="bayeszoo tex2jax_ignore mathjax_ignore">{content}</div>'


def run_as_text(run: RunRecord) -> str:
    verdicts = "".join(f", {method} {fit.verdict}" for method, fit in run.fits.items())
    on_fits = [
        f"{method}: {text}"
        for method, fit in run.fits.items()
        for text in [fit.reason] * (fit.verdict != "agrees") + wording.remarks(fit)
    ]
    lead = f"<Run {run.problem.model.name}, {run.problem.data.count:,} rows{verdicts}>"
    return as_text(lead, [*remarks.of_run(run), *on_fits])


def run_as_html(run: RunRecord, table: str) -> str:
    return as_html([Paragraph(Span(brief.title(run), "strong")), *brief.above(run)], table, brief.below(run))
