"""A comparison of models in the terminal."""

from bayeszoo.reports.pages.brief import paragraphs
from bayeszoo.reports.pages.comparison import HOW_TO_READ, Rows, columns, headline, remarks
from bayeszoo.reports.pages.estimates import ColumnGroup
from bayeszoo.reports.terminal.console import fresh_console, heading, show_blocks, show_numbers, show_rows


def show_comparison(rows: Rows) -> None:
    console, scores = fresh_console(), columns(rows)
    heading(console, f"Comparison on {rows[0]['n']:,} rows")
    room = console.width - 3 - sum(2 + max(map(len, [name, *cells])) for name, cells in scores.items())
    if max(len(row["label"]) for row in rows) > max(10, min(room, console.width // 3)):
        show_rows(console, [(f"model {place}", row["label"]) for place, row in enumerate(rows, 1)])
        rows = [{**row, "label": f"model {place}"} for place, row in enumerate(rows, 1)]
    if scores:
        show_numbers(console, [row["label"] for row in rows], [ColumnGroup("", scores)])
    for paragraph in ([headline(rows)], [HOW_TO_READ, *remarks(rows)]):
        console.print()
        show_blocks(console, paragraphs(paragraph))
