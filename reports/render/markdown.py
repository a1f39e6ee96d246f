"""A document as GitHub's Markdown, with its pictures in a folder beside it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from bayeszoo.data.errors import InputError
from bayeszoo.reports import document as doc
from bayeszoo.reports.render.disk import replace_file
from bayeszoo.reports.text import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|$~&#]|^[-+=](?!\d)|(?<=^\d)[.)](?!\d)|(?<=\w):(?=//|\w+:)|(?<=www)\.|@")


def write_document(document: doc.Document, path: Path) -> None:
    folder, links = path.with_name(f"{path.stem}-figures"), dict[str, str]()
    for picture in _pictures(document.blocks):
        links.setdefault(picture.svg, f"{folder.name}/{len(links) + 1}.svg")
    try:
        if links:
            folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None
    for svg, link in links.items():
        replace_file(path.parent / link, svg)
    parts = [f"# {_text(document.title)}", _text(document.subtitle), *_blocks(document.blocks, 2, links)]
    replace_file(path, "\n\n".join(filter(None, parts)) + "\n")


def _pictures(blocks: Iterable[doc.Block]) -> Iterator[doc.Picture]:
    for block in blocks:
        if isinstance(block, doc.Plate):
            yield from (*block.pictures, *block.key)
        elif isinstance(block, doc.Section):
            yield from _pictures(block.blocks)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text).replace("\n", " "))


def _span(span: doc.Span) -> str:
    text = doc.SIGNS[span.text] if span.kind == "sign" else _text(span.text)
    if span.kind in ("strong", "verdict") and text:
        text = f"**{text}**"
    return f"[{text}]({quote(span.link, safe='/#')})" if span.link else text


def _words(words: doc.Words) -> str:
    return "".join(map(_span, doc.spans(words))).strip()


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


def _table(table: doc.Table) -> str:
    header = [_words(cell) for cell in table.header] or [""] * len(table.rows[0])
    if table.groups:
        above = [_words(title) for title, span in table.groups for _ in range(span)]
        header = [f"{title} {heading}".strip() for title, heading in zip(above, header, strict=True)]
    rule = ["---", *["---:" if table.kind == "numbers" else "---"] * (len(header) - 1)]
    lines: list[Sequence[str]] = [header, rule, *([_words(cell) for cell in row] for row in table.rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _blocks(blocks: Iterable[doc.Block], level: int, links: dict[str, str]) -> Iterator[str]:
    for block in doc.shown(blocks):
        match block:
            case doc.Paragraph(words, tone):
                yield "> **Warning:** " * (tone == "warning") + _words(words)
            case doc.Code(text):
                yield _fenced(text)
            case doc.Maths(lines):
                yield _fenced("\n".join(lines))
            case doc.Table():
                yield _table(block)
            case doc.Plate(title, caption, pictures, key):
                yield f"**{_text(title)}.** {_text(caption)}"
                yield " ".join(f"![{_text(each.description)}]({quote(links[each.svg])})" for each in pictures)
                yield " ".join(f"![]({quote(links[each.svg])}) {_text(each.description)}" for each in key)
            case doc.Section(title, inner):
                yield f"{'#' * level} {_text(title)}"
                yield from _blocks(inner, level + 1, links)
