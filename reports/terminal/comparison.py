"""A comparison of models in the terminal."""

from bayeszoo.reports.pages.brief import paragraphs
from bayeszoo.reports.pages.comparison import HOW_TO_READ, ScoreRows, columns, headline, remarks
from bayeszoo.reports.pages.estimates import ColumnGroup
from bayeszoo.reports.terminal.console import Terminal


def show_comparison(rows: ScoreRows) -> None:
    terminal, scores = Terminal(), columns(rows)
    terminal.heading(f"Comparison on {rows[0]['n']:,} rows")
    room = terminal.width - 3 - sum(2 + max(map(len, [name, *cells])) for name, cells in scores.items())
    if max(len(row["label"]) for row in rows) > max(10, min(room, terminal.width // 3)):
        terminal.show_rows([(f"model {place}", row["label"]) for place, row in enumerate(rows, 1)])
        rows = [{**row, "label": f"model {place}"} for place, row in enumerate(rows, 1)]
    if scores:
        terminal.show_numbers([row["label"] for row in rows], [ColumnGroup("", scores)])
    for paragraph in ([headline(rows)], [HOW_TO_READ, *remarks(rows)]):
        terminal.print()
        terminal.show_blocks(paragraphs(paragraph))
