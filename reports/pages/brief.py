"""What the terminal and a notebook say of a run, around its table of each method's numbers."""

from collections.abc import Iterable, Sequence

from bayeszoo.data.errors import Caution
from bayeszoo.inference.findings.finding import Posterior
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Block, Paragraph, Section, Span, Table, Words
from bayeszoo.reports.pages import findings, priors, remarks, wording


def title(run: RunRecord) -> str:
    model = run.problem.model
    return f"{model.name}: {model.title}" + f" (PRML {model.section})" * bool(model.section)


def has_table(run: RunRecord) -> bool:
    """With no method to compare, it would only repeat the findings."""
    return bool(run.fits) or not findings.lead(run)


def above(run: RunRecord) -> list[Block]:
    data, on_reference = run.problem.data, [wording.grade_line(run), *remarks.of_reference(run.truth["notes"])]
    on_data = [wording.observed_line(data) if run.problem.model.is_own else wording.data_line(data)]
    settings = [Section("Priors", [_settings(run, prior=True)]), Section("Other settings", [_settings(run, False)])]
    if not findings.lead(run):
        return [*paragraphs(on_data + remarks.of_data(data)), *settings, Section("Posterior", paragraphs(on_reference))]
    posterior = Posterior.of(run)
    return [
        *paragraphs(on_data + remarks.notes(data.notes)),
        *([*findings.tables(run, posterior, in_words=False), *findings.extremes(posterior)] if posterior else []),
        Section("Verdict", paragraphs([findings.verdict(run), *remarks.warnings(run)])),
        *settings,
        Section("Methods compared" if run.fits else "Posterior", paragraphs(remarks.notes(on_reference))),
    ]


def below(run: RunRecord) -> list[Block]:
    verdicts: list[Sequence[Words]] = [
        (name, Span(fit.verdict, "verdict"), (fit.reason, *(Span(f"\n{it}", "quiet") for it in wording.remarks(fit))))
        for name, fit in run.fits.items()
    ]
    unsaid = [] if findings.lead(run) else remarks.of_suitability(run.suitability)
    return [
        Section("Log evidence", [Table([], wording.evidences(run))]),
        Section("Verdicts", [Table([], verdicts)]),
        Section("Does the model suit the data?", paragraphs(unsaid)),
    ]


def paragraphs(said: Iterable[str]) -> list[Block]:
    return [Paragraph(text, "warning" if isinstance(text, Caution) else "") for text in said]


def _settings(run: RunRecord, prior: bool) -> Table:
    rows = priors.in_force(run, prior)
    return Table([], [(statement, f"{what} ({why})".lstrip()) for statement, what, why in rows])
