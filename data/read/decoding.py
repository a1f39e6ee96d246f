"""From a text file's bytes, in whatever encoding, to UTF-8 with plain line ends."""

from __future__ import annotations

import codecs
import re

from bayeszoo.data.errors import InputError

_BY_MARK = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SNIFFED_BYTES = 2**16


def to_utf8(content: bytes, name: str, encoding: str | None, lines_above: int = 0) -> tuple[bytes, list[str]]:
    """The text, and a note if its encoding was a guess."""
    notes = []
    encoding = encoding or evident_encoding(content[:_SNIFFED_BYTES])
    if encoding is None and _is_binary(content[:_SNIFFED_BYTES]):
        raise InputError(
            f"{name} is not a table that can be read: it is not text, a workbook or Parquet. Save it as CSV, "
            "or pass --encoding if it is text."
        )
    if encoding is not None or not content.isascii():
        try:
            content = content.decode(encoding or "utf-8").encode()
        except UnicodeError as error:
            fault = getattr(error, "start", 0)
            if encoding is not None:
                line = lines_above + content.count(b"\n", 0, fault) + 1
                raise InputError(
                    f"{name}, line {line}: the text is not valid {encoding}. Pass the right --encoding."
                ) from None
            guess = _windows_encoding(content[fault : fault + _SNIFFED_BYTES])
            content = content.decode(guess, errors="backslashreplace").encode()
            notes.append(f"{name} is not UTF-8, and is read as {guess}; if letters look wrong, pass --encoding.")
    content = content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, notes


def evident_encoding(start: bytes) -> str | None:
    for mark, encoding in _BY_MARK:
        if start.startswith(mark):
            return encoding
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(start: bytes) -> bool:
    return len(re.findall(rb"[\x00-\x08\x0e-\x19]", start)) > max(1, len(start) / 100)


def _windows_encoding(start: bytes) -> str:
    """Western words have an accent here and there; Cyrillic ones are high bytes throughout."""
    in_words = sum(map(len, re.findall(rb"[\xc0-\xff]{3,}", start)))
    return "cp1251" if 2 * in_words > len(re.findall(rb"[\x80-\xff]", start)) else "cp1252"
