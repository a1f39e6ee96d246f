"""A document as one HTML file, which needs no network, no other file and no script."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from bayeszoo.reports.document import (
    SIGNS,
    Block,
    Code,
    Document,
    Maths,
    Paragraph,
    Picture,
    Plate,
    Section,
    Span,
    Table,
    Words,
    replace_file,
    shown,
    spans,
)
from bayeszoo.reports.plots.palette import look
from bayeszoo.reports.render.maths import typeset
from bayeszoo.reports.text import printable

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
QUARTER, HALF = 240, 480  # the widest pictures, in pixels, that take such a share of the page
_FLAG = re.compile(r"--[\w-]+")  # which a line must not break within
LONG_NAME = 16  # letters, beyond which a parameter's name may break at a joint
_JOINT = re.compile(r"(?=\[)|(?<=,)")


def write_page(document: Document, path: Path) -> None:
    replace_file(path, to_html(document))


def to_html(document: Document) -> str:
    titles = [block.title for block in shown(document.blocks) if isinstance(block, Section)]
    links = "".join(f'<a href="#{anchor(title)}">{_text(title)}</a>' for title in titles)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>{_text(document.title)}</title>
<style>
{files("bayeszoo.reports").joinpath("templates/page.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<header><h1>{_text(document.title)}</h1><p class="quiet">{_text(document.subtitle)}</p>
{f"<nav>{links}</nav>" if len(titles) > 2 else ""}</header>
<main>
{_blocks(document.blocks, 2)}
</main>
</body>
</html>
"""


def fragment(blocks: Iterable[Block]) -> str:
    """To stand in another's page, under small headings."""
    return _blocks(blocks, 5)


def anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def _text(text: str) -> str:
    return escape(printable(text))


def _span(span: Span) -> str:
    html = _text(span.text)
    match span.kind:
        case "strong" | "code":
            html = f"<{span.kind}>{html}</{span.kind}>"
        case "quiet":
            html = f"<small>{html}</small>"
        case "method":
            html = f'<span class="method" style="--color:{look(span.text).color}">{html}</span>'
        case "verdict":
            html = f'<span class="verdict {anchor(span.text)}">{html}</span>'
        case "sign":
            html = f'<span class="verdict sign {html}" role="img" title="{html}">{SIGNS[span.text]}</span>'
    return f'<a href="{quote(span.link, safe="/#")}">{html}</a>' if span.link else html


def _words(words: Words) -> str:
    return "".join(map(_span, spans(words)))


def _blocks(blocks: Iterable[Block], level: int) -> str:
    parts = []
    for are_plates, run in groupby(shown(blocks), lambda block: isinstance(block, Plate)):
        html = "\n".join(_block(block, level) for block in run)
        parts.append(f'<div class="plates">{html}</div>' if are_plates else html)
    return "\n".join(parts)


def _block(block: Block, level: int) -> str:
    match block:
        case Paragraph(words, tone):
            return f'<p class="{tone}">{_words(words)}</p>'
        case Code(text):
            return f"<pre>{_FLAG.sub(r'<span>\g<0></span>', _text(text))}</pre>"
        case Maths(lines):
            return f'<div class="maths">{"".join(f"<p>{typeset(printable(line))}</p>" for line in lines)}</div>'
        case Table():
            return _table(block)
        case Plate():
            return _plate(block)
        case Section(title, blocks, folded):
            place, inner = f' id="{anchor(title)}"' if level == 2 else "", _blocks(blocks, level + 1)
            if folded:
                return f"<details{place}><summary>{_text(title)}</summary>\n{inner}</details>"
            return f"<section{place}><h{level}>{_text(title)}</h{level}>\n{inner}</section>"


def _table(table: Table) -> str:
    def row(cells: Sequence[Words]) -> str:
        rest = "".join(f"<td>{_words(cell)}</td>" for cell in cells[1:])
        name = _words(cells[0])
        if isinstance(cells[0], str) and len(cells[0]) > LONG_NAME:
            name = _JOINT.sub("<wbr>", name)
        return f'<tr><th scope="row">{name}</th>{rest}</tr>'

    above = "".join(f'<th colspan="{span}"><div>{_words(title)}</div></th>' for title, span in table.groups)
    header = "".join(f'<th scope="col">{_words(cell)}</th>' for cell in table.header)
    head = (f'<tr class="groups">{above}</tr>' if above else "") + (f"<tr>{header}</tr>" if header else "")
    body = "\n".join(map(row, table.rows))
    inner = f"<thead>{head}</thead><tbody>\n{body}</tbody>"
    return f'<div class="scroll"><table class="{table.kind}">{inner}</table></div>'


def _image(picture: Picture, alt: str, kind: str) -> str:
    source = "data:image/svg+xml;base64," + b64encode(picture.svg.encode()).decode()
    size = f'width="{picture.width}" height="{picture.height}"'
    return f'<img class="{kind}" alt="{_text(alt)}" {size} src="{source}">'


def _plate(plate: Plate) -> str:
    def share(width: int) -> str:
        return "quarter" if width <= QUARTER else "half" if width <= HALF else "whole"

    images = "".join(_image(each, each.description, share(each.width)) for each in plate.pictures)
    key = "".join(f"<li>{_image(each, '', 'swatch')}{_text(each.description)}</li>" for each in plate.key)
    narrow = sum(each.width for each in plate.pictures) <= HALF
    return (
        f'<figure class="{"narrow" if narrow else "wide"}">'
        f"<figcaption><strong>{_text(plate.title)}</strong> {_text(plate.caption)}</figcaption>"
        f'<div class="drawn"><div class="pictures">{images}</div>{key and f"<ul>{key}</ul>"}</div></figure>'
    )
