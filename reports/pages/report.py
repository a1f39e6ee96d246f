"""What a run's report says, and in what order."""

import inspect
from collections.abc import Iterator, Sequence

from bayeszoo.data.errors import Caution
from bayeszoo.inference.engines import every_engine
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import selection
from bayeszoo.reports.document import Block, Code, Document, Maths, Paragraph, Section, Span, Table, Words, attempt
from bayeszoo.reports.pages import checks, estimates, remarks, wording
from bayeszoo.reports.plots import marginals, predictions
from bayeszoo.reports.plots.figures import styled
from bayeszoo.reports.text import counted

MOST_ROWS = 20  # of the parameters' table, before the rest are folded away
MOST_FOLDED = 1000
LETTERS = 108  # across a table that still fits on paper


@styled()
def report(run: RunRecord) -> Document:
    model = run.problem.model
    if model.is_own:
        return _of_own_model(run)
    sections = [
        Section("Verdict", [*_verdict(run)]),
        Section("Data and predictions", [*_data(run)]),
        Section("Posterior", [*_posterior(run)]),
        Section("Does the model suit the data?", attempt("these checks", checks.of_model, run)),
        Section("Checks on the fits", [*checks.of_fits(run)]),
        Section("Model and priors", [*_model(run)]),
        Section("Reproduce", [*_reproduce(run)]),
    ]
    size = counted(run.problem.data.count, "row").replace(" ", "\N{NO-BREAK SPACE}")
    subtitle = f"bayeszoo {model.name} · PRML {model.section} · {size}"
    return Document(model.title, subtitle, sections)


def _of_own_model(run: RunRecord) -> Document:
    """It has no table, so nothing is predicted and nothing is said of how it suits the data."""
    model = run.problem.model
    sections = [
        Section("Verdict", [*_verdict(run)]),
        Section("Posterior", [*_posterior(run)]),
        Section("Checks on the fits", [*checks.of_fits(run)]),
        Section("Model", [Paragraph(wording.observed_line(run.problem.data)), Code("\n".join(model.maths))]),
        Section("Reproduce", [*_reproduce(run)]),
    ]
    return Document(model.title, f"bayeszoo {model.name}", sections)


def _verdict(run: RunRecord) -> Iterator[Block]:
    yield Paragraph(wording.headline(run), "lead")
    said = [*remarks.of_answer(run), *map(Caution, run.problem.data.warnings)]
    yield from (Paragraph(text, "warning") for text in said if isinstance(text, Caution))
    yield Paragraph(" ".join([wording.grade_line(run), *(text for text in said if not isinstance(text, Caution))]))
    rows: list[Sequence[Words]] = []
    for name, fit in run.fits.items():
        title = every_engine()[name].title if name in every_engine() else ""
        further = Span(" ".join(wording.remarks(fit)), "quiet")
        named = (Span(name, "method"), " ", Span(title, "quiet"))
        rows.append([named, Span(fit.verdict, "verdict"), (f"{fit.reason} ", further)])
    yield Table([], rows)
    if run.fits and run.truth["grade"] != "none":
        yield Paragraph(
            "A verdict says whether a method computed this model's posterior correctly, by holding it "
            "against a reference worked out separately. It does not say that the model suits the data.",
            "quiet",
        )
    if any(map(wording.only_confirmed, run.fits.values())):
        yield Paragraph(
            "A method that is confirmed by the PyMC model maximises the likelihood or the evidence, and has done so. "
            "That is a different question from the posterior, so its answer may be far from the reference's.",
            "quiet",
        )


def _data(run: RunRecord) -> Iterator[Block]:
    yield Paragraph(wording.data_line(run.problem.data))
    yield from (Paragraph(note, "quiet") for note in run.problem.data.notes)
    yield from attempt("the predictions", predictions.predictions, run)


def _numbers(run: RunRecord, names: Sequence[str]) -> Iterator[Block]:
    room = LETTERS - min(max(map(len, ["parameter", *names])), LETTERS // 3)
    for groups in estimates.tables(run, names, room, interval=True):
        columns = [column for group in groups for column in group.columns.items()]
        rows = [[name, *(cells[index] for _, cells in columns)] for index, name in enumerate(names)]
        titles = [(Span(group.source, "method"), len(group.columns)) for group in groups]
        yield Table(["parameter", *(heading for heading, _ in columns)], rows, "numbers", [("", 1), *titles])


def _posterior(run: RunRecord) -> Iterator[Block]:
    yield from attempt("the densities", marginals.densities, run)
    yield from attempt("the errors", marginals.errors, run)
    names, total = selection.chosen(run, MOST_ROWS), len(run.truth["parameters"])
    if tables := [*_numbers(run, names)]:
        meaning = "Given the model, a parameter lies between its 5% and 95% points with probability 0.9."
        note = Paragraph(f"{meaning} {selection.choice_note(len(names), total)}", "quiet")
        yield Section("Estimates", [note, tables[0], Section("By the other methods", tables[1:], folded=True)])
    if tables and total > len(names):
        more = selection.chosen(run, MOST_FOLDED)
        title = f"All {total:,} parameters" if len(more) == total else f"{len(more):,} of the {total:,} parameters"
        yield Section(title, [*_numbers(run, more)], folded=True)
    if evidences := wording.evidences(run):
        meaning = "How probable the model makes the data. Among models of the same rows, higher is better."
        table = Table([], [[Span(source, "method"), f"{value} ({kind})"] for source, value, kind in evidences])
        yield Section("Log evidence", [Paragraph(meaning, "quiet"), table])


def _model(run: RunRecord) -> Iterator[Block]:
    model = run.problem.model
    yield Maths(model.maths)
    parts = enumerate(model.remarks.split("`"))
    yield Paragraph(tuple(Span(part, "code" if index % 2 else "") for index, part in parts if part))
    for title, prior in (("Priors", True), ("Other settings", False)):
        rows: list[Sequence[Words]] = [
            [Span(f"{name} = {value}", "code"), what, Span(why, "quiet")]
            for name, value, what, why in wording.settings_in_force(run, prior)
        ]
        yield Section(title, [Table(["value", "meaning", "where it came from"], rows)])
    try:
        yield Section("The model in PyMC", [Code(inspect.getsource(model.build).rstrip())], folded=True)
    except (OSError, TypeError):  # defined at a prompt
        return


def _seconds(value: float) -> str:
    return f"{value:.1f}\N{NO-BREAK SPACE}s"


def _reproduce(run: RunRecord) -> Iterator[Block]:
    yield Code(run.command) if run.command else Paragraph("No command makes this run: it came from Python.", "quiet")
    times = ", ".join(f"{name} {_seconds(fit.seconds)}" for name, fit in run.fits.items() if fit.estimate is not None)
    rows: list[Sequence[Words]] = [
        ["Seed", str(run.problem.seed)],
        ["Data's hash", Span(run.problem.data.digest()[:16], "code")],
        ["Time", _seconds(run.seconds) + f" ({times})" * bool(times)],
        ["Versions", ", ".join(f"{name} {version}" for name, version in run.versions.items())],
    ]
    yield Table([], rows)
