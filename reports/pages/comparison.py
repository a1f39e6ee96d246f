"""A comparison of models: its table, what its figures are, and its plot."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayeszoo.data.errors import Caution, InputError
from bayeszoo.reports.text import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type Rows = Sequence[Mapping[str, Any]]

FORMATS = ("html", "svg", "png", "pdf")
HOW_TO_READ = (
    "Higher is better for log evidence, LOO and K-fold, which are log probabilities; lower for AIC and BIC. "
    "Probabilities take the models as equally likely beforehand. The Bayes factor is against the best "
    "model, and se is that of the difference from the best LOO."
)
_SCORES = {  # each one's key, the factor that makes it a log probability, and its error's key
    "evidence": ("log_bayes_factor", 1.0, "log_evidence_error"),
    "LOO": ("loo", 1.0, "loo_difference_se"),
    "K-fold": ("kfold", 1.0, ""),
    "-AIC/2": ("aic", -0.5, ""),
    "-BIC/2": ("bic", -0.5, ""),
}
_MARKS = {"estimate": "~", "approximation": "≈", "bound": "≥"}
_UNLIKE = (
    "There is no probability, since evidences compare only if the same settings were fitted in each, or none. "
    "Go by K-fold, or give the settings that were fitted."
)
_KINDS = {
    "estimate": "~ The log evidence is a Monte Carlo estimate, by {by}.",
    "approximation": "≈ The log evidence is only an approximation, by {by}, and so is the probability.",
    "bound": "≥ The log evidence is only a lower bound, by {by}, so the probability is rough.",
    "numerical": "The log evidence is by quadrature.",
}


def columns(rows: Rows) -> dict[str, list[str]]:
    """By heading, without those that no model has."""

    def cells(key: str, spec: str) -> list[str]:
        return [
            "-" if row[key] is None else _MARKS.get(row.get(f"{key}_is") or "", "") + _number(row[key], spec)
            for row in rows
        ]

    evidences = zip(rows, cells("log_evidence", ".2f"), strict=True)
    found = {"log evidence": ["*" * (text != "-" and bool(row["maximised"])) + text for row, text in evidences]}
    if any(row["log_evidence_is"] == "estimate" for row in rows):
        found["error"] = cells("log_evidence_error", ".2f")
    found |= {"prob.": cells("probability", ".3f"), "factor": cells("bayes_factor", ".2g")}
    found |= {
        "LOO": cells("loo", ".1f"),
        "se": cells("loo_difference_se", ".1f"),
        "K-fold": cells("kfold", ".1f"),
    }
    found |= {"AIC": cells("aic", ".1f"), "BIC": cells("bic", ".1f")}
    return {heading: texts for heading, texts in found.items() if set(texts) != {"-"}}


def _number(value: float, spec: str) -> str:
    return format(value, spec if abs(value) < 1e9 else ".4g")


def remarks(rows: Rows) -> list[str]:
    """Each once, with the models that it is about."""
    about: dict[str, list[str]] = {}
    for row in rows:
        said = [_KINDS.get(row["log_evidence_is"], "").format(by=row["log_evidence_by"]), *row["notes"]]
        if row["loo_is"] == "estimate":
            said.append("~ LOO is estimated from draws.")
        if row["log_evidence"] is not None and row["maximised"]:
            said.append(f"* The log evidence takes the fitted {listed(list(row['maximised']))} as known.")
        if row["log_evidence"] is not None and row["probability"] is None:
            said.append(_UNLIKE)
        if row["chosen_from_data"]:
            said.append(
                f"Chosen from the data: {', '.join(row['chosen_from_data'])}. That flatters the evidence "
                "and LOO; K-fold chooses again in each fold."
            )
        for text in filter(None, said):
            about.setdefault(text, []).append(row["label"])
    return [
        text
        if len(labels) == len(rows)
        else (Caution if isinstance(text, Caution) else str)(f"{text} ({'; '.join(labels)})")
        for text, labels in about.items()
    ]


def headline(rows: Rows) -> str:
    favoured: dict[str, list[str]] = {}
    alike = len({tuple(row["maximised"].items()) for row in rows}) == 1
    for key, name in (("log_bayes_factor", "evidence"), ("loo", "LOO"), ("kfold", "K-fold")):
        if key == "loo" and not alike and all(row["kfold"] is not None for row in rows):
            continue  # LOO favours whichever fitted most settings to the rows
        if len(known := [row for row in rows if row[key] is not None]) > 1:
            which = "are alike" if name == "evidence" and not alike else "have it"
            among = "" if len(known) == len(rows) else f" (of the {len(known)} that {which})"
            favoured.setdefault(max(known, key=lambda row: row[key])["label"], []).append(name + among)
    return " ".join(f"Best by {' and '.join(names)}: {label}." for label, names in favoured.items())


def show(rows: Rows) -> None:
    from bayeszoo.reports.pages.brief import paragraphs
    from bayeszoo.reports.pages.parameters import Group
    from bayeszoo.reports.terminal.console import fresh_console, heading, show_blocks, show_numbers, show_rows

    console, found = fresh_console(), columns(rows)
    heading(console, f"Comparison on {rows[0]['n']:,} rows")
    room = console.width - 3 - sum(2 + max(map(len, [name, *cells])) for name, cells in found.items())
    if max(len(row["label"]) for row in rows) > max(10, min(room, console.width // 3)):
        show_rows(console, [(f"model {place}", row["label"]) for place, row in enumerate(rows, 1)])
        rows = [{**row, "label": f"model {place}"} for place, row in enumerate(rows, 1)]
    if found:
        show_numbers(console, [row["label"] for row in rows], [Group("", found)])
    for paragraph in ([headline(rows)], [HOW_TO_READ, *remarks(rows)]):
        console.print()
        show_blocks(console, paragraphs(paragraph))


def figure(rows: Rows) -> Figure:
    from bayeszoo.reports.plots.figures import laid_out, styled

    with styled():
        axes = _scores(rows, width=7)
        if axes.containers:
            axes.legend(loc="lower right", bbox_to_anchor=(1, 0.99), ncols=5, columnspacing=1, handletextpad=0.1)
        return laid_out(axes)


def _scores(rows: Rows, width: float) -> Axes:
    """Each score as a log probability less the best model's, so that they share one axis."""
    from bayeszoo.reports.plots.figures import label, panel
    from bayeszoo.reports.plots.palette import PALE, series

    axes, lowest = panel(" ", "log score less the best model's", size=(width, 1.1 + 0.4 * len(rows))), 0.0
    for index, (name, (key, factor, error)) in enumerate(_SCORES.items()):
        if not (known := [(place, row) for place, row in enumerate(rows) if row[key] is not None]):
            continue
        values = [factor * row[key] for _, row in known]
        gaps, look = [value - max(values) for value in values], series(index)
        heights, bars = [place + 0.14 * (index - 2) for place, _ in known], [row.get(error) or 0.0 for _, row in known]
        axes.errorbar(gaps, heights, xerr=bars, fmt=look.marker, color=look.color, ms=4, linewidth=0.8, label=name)
        lowest = min(lowest, *gaps)
    if lowest < -40:  # one hopeless model must not hide the differences among the others
        axes.set_xscale("symlog", linthresh=10, linscale=2)
        axes.set_xlim(1.5 * lowest, 1)
    for place in range(0, len(rows), 2):
        axes.axhspan(place - 0.5, place + 0.5, color=PALE, alpha=0.5, linewidth=0, zorder=0)
    axes.set_yticks(range(len(rows)), [label(row["label"], int(5.5 * width)) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_label("Each score of each model")
    return axes


def format_of(path: Path) -> str:
    if (kind := path.suffix[1:].lower()) not in FORMATS:
        raise InputError(f"The name of a comparison's file must end in .{', .'.join(FORMATS)}; got {path}.")
    return kind


def rendered(rows: Rows, kind: str) -> bytes:
    from bayeszoo.reports.document import Block, Document, Paragraph, Table
    from bayeszoo.reports.pages.brief import paragraphs
    from bayeszoo.reports.plots.figures import LARGE, plate, styled, swatch
    from bayeszoo.reports.plots.palette import series
    from bayeszoo.reports.render.html import to_html

    found, stream = columns(rows), io.BytesIO()
    with styled():
        if kind != "html":
            figure(rows).savefig(stream, format=kind, dpi=150)
            return stream.getvalue()
        axes = _scores(rows, LARGE[0])
        key = [swatch(name, series([*_SCORES].index(name)), "mark") for name in axes.get_legend_handles_labels()[1]]
        picture = plate("Scores", "Further right is better. Bars are one standard error.", [axes], key)
    table = Table(["", *found], list(zip([row["label"] for row in rows], *found.values(), strict=True)), "numbers")
    blocks: list[Block] = [Paragraph(headline(rows), "lead"), table, Paragraph(HOW_TO_READ, "quiet"), picture]
    page = Document("Comparison", f"{rows[0]['n']:,} rows", [*blocks, *paragraphs(remarks(rows))])
    return to_html(page).encode()
