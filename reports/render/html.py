"""A document as one HTML file, which needs no network, no other file and no script. The markup is in `templates/`."""

import re
from base64 import b64encode
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from bayeszoo.reports.document import SIGNS, Block, Document, Section, Words, shown, spans
from bayeszoo.reports.palette import look
from bayeszoo.reports.render.disk import replace_file
from bayeszoo.reports.render.maths import typeset
from bayeszoo.reports.templates import render

LONG_NAME = 16  # letters, beyond which a parameter's name may break before its indices or between them


def _breakable(name: Words) -> list[Words]:
    return [*re.split(r"(?=\[)|(?<=,)", name)] if isinstance(name, str) and len(name) > LONG_NAME else [name]


_HELPERS = {
    "anchor": lambda title: re.sub(r"\W+", "-", title.lower()).strip("-"),
    "breakable": _breakable,
    "by_kind": lambda blocks: groupby(shown(blocks), lambda block: type(block).__name__),
    "data_url": lambda picture: "data:image/svg+xml;base64," + b64encode(picture.svg.encode()).decode(),
    "flags": re.compile(r"(?s)(?=.)(.*?)(--[\w-]+|\Z)").findall,  # each with the text before it: no line breaks in one
    "look": look,
    "quote": quote,
    "SIGNS": SIGNS,
    "spans": spans,
    "typeset": typeset,
}


def to_html(document: Document) -> str:
    titles = [block.title for block in shown(document.blocks) if isinstance(block, Section)]
    return render("page.html", document=document, titles=titles, **_HELPERS)


def write_page(document: Document, path: Path) -> None:
    replace_file(path, to_html(document))


def to_fragment(above: Iterable[Block], frame: str, below: Iterable[Block]) -> str:
    """For a notebook. `frame` is from `DataFrame.to_html`, which has escaped it."""
    return render("notebook.html", above=above, frame=frame, below=below, **_HELPERS)
