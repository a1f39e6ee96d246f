"""A run's report and the zoo's index, as self-contained pages."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from bayeszoo.inference.record import RunRecord


def _write(path: Path, body: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(f'<!doctype html><meta charset="utf-8">{body}', encoding="utf-8")
    draft.replace(path)


def write_report(run: RunRecord, path: Path) -> None:
    rows = (escape(f"{fit.method} {fit.verdict}: {fit.reason}") for fit in run.fits.values())
    _write(path, f"<h1>{escape(run.problem.model.title)}</h1>" + "".join(f"<p>{row}</p>" for row in rows))


def write_index(runs: Sequence[RunRecord], path: Path) -> None:
    rows = []
    for run in runs:
        name = escape(run.problem.model.name)
        cells = (f'<td><a href="{name}/report.html">{m}: {f.verdict}</a></td>' for m, f in run.fits.items())
        rows.append(f"<tr><th>{name}</th>{''.join(cells)}</tr>")
    _write(path, f"<table>{''.join(rows)}</table>")
