"""Cuts a text file between its rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

from bayeszoo.data.read.decoding import evident_encoding

BLOCK_BYTES = 2**23
_LONGEST_CELL = 2**18


def can_cut(start: bytes, encoding: str | None) -> bool:
    """Whether a file that starts so ends its lines with the byte for a line feed."""
    return b"\n" in start and "a\n".encode(encoding or evident_encoding(start) or "utf-8").endswith(b"a\n")


def blocks_of(file: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Whole rows, and whether more follow. The last block is never so short as to be a footer alone."""
    block = _block(file)
    while len(ahead := _block(file)) >= BLOCK_BYTES:
        yield block, True
        block = ahead
    yield block + ahead, False


def _block(file: IO[bytes]) -> bytes:
    """It ends outside quotes, and not on a blank line, which in a single column is a missing value."""
    lines = [file.read(BLOCK_BYTES), file.readline()]
    quotes, extra = sum(text.count(b'"') for text in lines if b'"' in text), 0
    # No cell is that long, so by then an odd quote is a stray one, as in 5".
    while lines[-1] and extra < _LONGEST_CELL and (quotes % 2 or not lines[-1].strip()):
        lines.append(file.readline())
        quotes, extra = quotes + lines[-1].count(b'"'), extra + len(lines[-1])
    return b"".join(lines)
