"""What the terminal and a notebook say of a run, around its table of numbers."""

from collections.abc import Iterable, Sequence

from bayeszoo.data.errors import Caution
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Block, Paragraph, Section, Span, Table, Words
from bayeszoo.reports.pages import remarks, wording


def title(run: RunRecord) -> str:
    model = run.problem.model
    return f"{model.name}: {model.title}" + f" (PRML {model.section})" * bool(model.section)


def above(run: RunRecord) -> list[Block]:
    data = run.problem.data
    return [
        *paragraphs(
            [
                wording.observed_line(data) if run.problem.model.is_own else wording.data_line(data),
                *remarks.of_data(data),
            ]
        ),
        Section("Priors", [_settings(run, prior=True)]),
        Section("Other settings", [_settings(run, prior=False)]),
        Section("Posterior", paragraphs([wording.grade_line(run), *remarks.of_reference(run.truth["notes"])])),
    ]


def below(run: RunRecord) -> list[Block]:
    verdicts: list[Sequence[Words]] = [
        (name, Span(fit.verdict, "verdict"), (fit.reason, *(Span(f"\n{it}", "quiet") for it in wording.remarks(fit))))
        for name, fit in run.fits.items()
    ]
    return [
        Section("Log evidence", [Table([], wording.evidences(run))]),
        Section("Verdicts", [Table([], verdicts)]),
        Section("Does the model suit the data?", paragraphs(remarks.of_suitability(run.suitability))),
    ]


def paragraphs(said: Iterable[str]) -> list[Block]:
    return [Paragraph(text, "warning" if isinstance(text, Caution) else "") for text in said]


def _settings(run: RunRecord, prior: bool) -> Table:
    rows = wording.settings_in_force(run, prior)
    return Table([], [(f"{name} = {value}", f"{what} ({why})") for name, value, what, why in rows])
