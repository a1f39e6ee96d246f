"""What a run's report says, and in what order."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bayeszoo.inference.engines import every_engine
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import parameters, plot_data, plot_marginals, plot_progress, suitability, wording
from bayeszoo.reports.document import (
    Block,
    Code,
    Document,
    Maths,
    Paragraph,
    Section,
    Span,
    Table,
    Words,
    attempt,
)
from bayeszoo.reports.figures import plate, styled
from bayeszoo.reports.glossary import explained
from bayeszoo.reports.text import counted, number

MOST_ROWS = 20  # of the parameters' table, before the rest are folded away
MOST_FOLDED = 1000
LETTERS = 108  # across a table that still fits on paper


def outline(run: RunRecord) -> Document:
    model = run.problem.model
    with styled():
        sections = [
            Section("Verdict", [*_verdict(run)]),
            Section("Data and predictions", [*_data(run), *attempt("the predictions", plot_data.predictions, run)]),
            Section("Posterior", [*_posterior(run)]),
            Section("Does the model suit the data?", attempt("these checks", _suitability, run)),
            Section("Checks on the fits", [*_fits(run)]),
            Section("Model and priors", [*_model(run)]),
            Section("Reproduce", [*_reproduce(run)]),
        ]
    subtitle = f"bayeszoo {model.name} · PRML {model.section} · {counted(run.problem.data.count, 'row')}"
    return Document(model.title, subtitle, sections)


def _verdict(run: RunRecord) -> Iterator[Block]:
    yield Paragraph(wording.headline(run), "lead")
    for warning in (*run.suitability.get("warnings", ()), *run.problem.data.warnings):
        yield Paragraph(warning, "warning")
    yield Paragraph(" ".join([wording.reference_line(run.truth), *run.truth["notes"]]))
    rows: list[Sequence[Words]] = []
    for name, fit in run.fits.items():
        title = every_engine()[name].title if name in every_engine() else ""
        remarks = Span(" ".join(wording.remarks(fit)), "quiet")
        rows.append(
            [
                Span(name, "method"),
                Span(fit.verdict, "verdict"),
                (f"{fit.reason} ", remarks),
                Span(title, "quiet"),
            ]
        )
    yield Table([], rows)
    if run.fits and run.truth["grade"] != "none":
        yield Paragraph(
            "A verdict says whether a method computed this model's posterior correctly, by holding it "
            "against a reference worked out separately. It does not say that the model suits the data.",
            "quiet",
        )


def _data(run: RunRecord) -> Iterator[Block]:
    data = run.problem.data
    yield Paragraph(wording.data_line(data))
    yield from (Paragraph(note, "quiet") for note in data.notes)


def _numbers(run: RunRecord, names: Sequence[str]) -> Iterator[Block]:
    room = LETTERS - min(max(map(len, ["parameter", *names])), LETTERS // 3)
    for groups in parameters.tables(run, names, room, interval=True):
        columns = [column for group in groups for column in group.columns.items()]
        rows = [[name, *(cells[index] for _, cells in columns)] for index, name in enumerate(names)]
        titles = [(Span(group.source, "method"), len(group.columns)) for group in groups]
        yield Table(["parameter", *(heading for heading, _ in columns)], rows, "numbers", [("", 1), *titles])


def _posterior(run: RunRecord) -> Iterator[Block]:
    yield from attempt("the densities", plot_marginals.densities, run)
    yield from attempt("the errors", plot_marginals.errors, run)
    names, total = parameters.chosen(run, MOST_ROWS), len(run.truth["parameters"])
    if tables := [*_numbers(run, names)]:
        meaning = "Given the model, a parameter lies between its 5% and 95% points with probability 0.9."
        yield Section(
            "Estimates",
            [Paragraph(f"{meaning} {parameters.choice_note(len(names), total)}", "quiet"), *tables],
        )
    if tables and total > len(names):
        more = parameters.chosen(run, MOST_FOLDED)
        title = f"All {total:,} parameters" if len(more) == total else f"{len(more):,} of the {total:,} parameters"
        yield Section(title, [*_numbers(run, more)], folded=True)
    if evidences := wording.evidences(run):
        meaning = "How probable the model makes the data. Among models of the same rows, higher is better."
        table = Table([], [[Span(source, "method"), value, kind] for source, value, kind in evidences], "numbers")
        yield Section("Log evidence", [Paragraph(meaning, "quiet"), table])


def _against_limit(check: Mapping[str, Any]) -> Words:
    value, limit = check["value"], check["limit"]
    side = "limit"
    if value is not None and limit is not None and abs(value - limit) > 0:
        side = "at most" if (value < limit) == check["passed"] else "at least"
    return f"{number(value)} ", Span(f"{side} {number(limit)}".replace(" ", "\N{NO-BREAK SPACE}"), "quiet")


def _checks(checks: Sequence[Mapping[str, Any]], kind: str = "", failure: str = "fails") -> Table:
    rows: list[Sequence[Words]] = []
    for check in checks:
        title, meaning = explained(check["name"], kind)
        seen = check["detail"][:1].upper() + check["detail"][1:].rstrip(".") + ". "
        result = Span("holds" if check["passed"] else failure, "verdict")
        figures = _against_limit(check)
        rows.append([title, result, figures, (seen, Span(meaning, "quiet"))])
    return Table(["check", "result", "worst value", "what was seen"], rows)


def _suitability(run: RunRecord) -> Iterator[Block]:
    if not run.suitability:
        return
    warnings, checks = run.suitability.get("warnings", ()), run.suitability.get("checks", ())
    yield from (Paragraph(warning, "warning") for warning in warnings)
    if checks and not warnings:
        yield Paragraph("These checks found no sign that it does not.")
    yield from (Paragraph(note, "quiet") for note in run.suitability.get("notes", ()))
    title = f"{sum(check['passed'] for check in checks)} of {counted(len(checks), 'check')} held"
    yield Section(title, [_checks(checks)], folded=True)
    for title, caption, figure in suitability.figures(run):
        yield plate(title, caption, [figure])


def _fit_checks(fit: Fit, title: str) -> Section:
    held, kind = sum(check.passed for check in fit.checks), fit.estimate.kind if fit.estimate else ""
    table = _checks([*map(asdict, fit.checks)], kind, "differs" if fit.verdict == "approximate" else "fails")
    title += f": {held} of {counted(len(fit.checks), 'check')} held"
    return Section(title, [table] if fit.checks else [], folded=fit.verdict not in ("disagrees", "inconclusive"))


def _fits(run: RunRecord) -> Iterator[Block]:
    for name, fit in run.fits.items():
        yield _fit_checks(fit, name)
        if fit.first_try is not None:
            first = _fit_checks(fit.first_try, f"{name}, first try")
            yield Section(first.title, first.blocks, folded=True)
    for name, fit in run.fits.items():
        yield Section(f"The chains of {name}", attempt(f"the chains of {name}", plot_progress.chains, run, fit))
    steps = [attempt(f"the steps of {name}", plot_progress.histories, run, fit) for name, fit in run.fits.items()]
    yield Section("Step by step", [block for blocks in steps for block in blocks])


def _model(run: RunRecord) -> Iterator[Block]:
    model = run.problem.model
    yield Maths(model.maths)
    yield Paragraph(model.remarks)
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


def _reproduce(run: RunRecord) -> Iterator[Block]:
    yield Code(wording.command(run))
    if not run.command:
        yield Paragraph("This run was made from Python; the command is its equivalent.", "quiet")
    times = ", ".join(f"{name} {fit.seconds:.1f} s" for name, fit in run.fits.items() if fit.estimate is not None)
    rows: list[Sequence[Words]] = [
        ["Seed", str(run.problem.seed)],
        ["Data's hash", Span(run.problem.data.digest()[:16], "code")],
        ["Time", f"{run.seconds:.1f} s" + f" ({times})" * bool(times)],
        ["Versions", ", ".join(f"{name} {version}" for name, version in run.versions.items())],
    ]
    yield Table([], rows)
