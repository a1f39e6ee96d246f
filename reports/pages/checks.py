"""A report's two sections of checks: on the model against the data, and on each fit against the reference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bayeszoo.inference.fit import Fit
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Block, Paragraph, Section, Span, Table, Words, attempt
from bayeszoo.reports.pages.glossary import explained
from bayeszoo.reports.plots import chains, steps, suitability
from bayeszoo.reports.plots.figures import plate
from bayeszoo.reports.text import capitalised, counted, number


def _against_limit(check: Mapping[str, Any]) -> Words:
    value, limit = check["value"], check["limit"]
    side = "limit"
    if value is not None and limit is not None and abs(value - limit) > 0:
        side = "at most" if (value < limit) == check["passed"] else "at least"
    return f"{number(value)} ", Span(f"{side} {number(limit)}".replace(" ", "\N{NO-BREAK SPACE}"), "quiet")


def _table(checks: Sequence[Mapping[str, Any]], kind: str = "", failure: str = "fails") -> Table:
    rows: list[Sequence[Words]] = []
    for check in checks:
        title, meaning = explained(check["name"], kind)
        seen = capitalised(check["detail"]).rstrip(".") + ". "
        result = Span("holds" if check["passed"] else failure, "verdict")
        rows.append([title, result, _against_limit(check), (seen, Span(meaning, "quiet"))])
    return Table(["check", "result", "worst value", "what was seen"], rows)


def of_model(run: RunRecord) -> Iterator[Block]:
    if not run.suitability:
        return
    warnings, checks = run.suitability.get("warnings", ()), run.suitability.get("checks", ())
    yield from (Paragraph(warning, "warning") for warning in warnings)
    if checks and not warnings:
        yield Paragraph("No check found a fault. That is not proof that the model is right.")
    yield from (Paragraph(note, "quiet") for note in run.suitability.get("notes", ()))
    title = f"{sum(check['passed'] for check in checks)} of {counted(len(checks), 'check')} held"
    yield Section(title, [_table(checks)], folded=True)
    for title, caption, axes in suitability.figures(run):
        yield plate(title, caption, [axes])


def _fit_checks(fit: Fit, title: str) -> Section:
    held, kind = sum(check.passed for check in fit.checks), fit.estimate.kind if fit.estimate else ""
    table = _table([*map(asdict, fit.checks)], kind, "differs" if fit.verdict == "approximate" else "fails")
    title += f": {held} of {counted(len(fit.checks), 'check')} held"
    return Section(title, [table] if fit.checks else [], folded=fit.verdict not in ("disagrees", "inconclusive"))


def of_fits(run: RunRecord) -> Iterator[Block]:
    if any(fit.checks for fit in run.fits.values()):
        yield Paragraph("What each verdict rests on, check by check.", "quiet")
    for name, fit in run.fits.items():
        yield _fit_checks(fit, name)
        if fit.first_try is not None:
            first = _fit_checks(fit.first_try, f"{name}, first try")
            yield Section(first.title, first.blocks, folded=True)
    for name, fit in run.fits.items():
        yield Section(f"The chains of {name}", attempt(f"the chains of {name}", chains.chains, run, fit))
    yield from attempt("the steps", steps.histories, run)
