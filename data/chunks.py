"""A large CSV or Parquet table as a series of small ones."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bayeszoo.data import limits
from bayeszoo.data.decoding import evident_encoding
from bayeszoo.data.delimited import read_blocks
from bayeszoo.data.errors import InputError
from bayeszoo.data.reading import Reading
from bayeszoo.data.sources import PARQUET_MARK, WORKBOOK_MARKS
from bayeszoo.data.table import Table

type Part = Callable[[], Iterator[Table]]  # reads one file from its start; it can be sent to a worker

BLOCK_BYTES = 2**24
_GZIP_RATIO = 4  # a guess on the high side for numbers, which pack by about 2.5


def parts_of(source: Any, reading: Reading, least_cells: int) -> list[Part]:
    """None unless `source` is a large enough file or folder, of a kind that can be cut."""
    if not isinstance(source, str | os.PathLike) or source == "-" or reading.sheet is not None:
        return []
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on ~name)
    try:
        if path.is_dir():
            return _parquet_parts(path, least_cells)
        if not path.is_file():
            return []
        with _opened(path) as file:
            start, packed = file.read(2**16), isinstance(file, gzip.GzipFile)
    except (OSError, EOFError, zlib.error):
        return []  # reading it whole says what is wrong
    if start.startswith(PARQUET_MARK):
        return [] if packed else _parquet_parts(path, least_cells)
    encoding = reading.encoding or evident_encoding(start) or "utf-8"
    if start.startswith(WORKBOOK_MARKS) or b"\n" not in start or not "a\n".encode(encoding).endswith(b"a\n"):
        return []
    size = path.stat().st_size * (_GZIP_RATIO if packed else 1)
    cells = size * len(re.findall(rb"[,;\t|\n]| +", start)) / len(start)
    large = cells >= least_cells or size >= least_cells * limits.BYTES_A_CELL
    return [partial(_delimited, path, reading)] if large else []


def _parquet_parts(path: Path, least_cells: int) -> list[Part]:
    from bayeszoo.data import parquet

    path = path.resolve()
    files = parquet.files_in(path) if path.is_dir() else [path]
    rows, width = parquet.shape_of(files)
    return [partial(parquet.batches, file, path) for file in files] if rows * width >= least_cells else []


def _delimited(path: Path, reading: Reading) -> Iterator[Table]:
    name = os.fsencode(path.name).decode(errors="replace")
    try:
        with _opened(path) as file:
            yield from read_blocks(_blocks(file), name, reading)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} to its end: {error}.") from None


def _opened(path: Path) -> Any:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


def _blocks(file: Any) -> Iterator[tuple[bytes, bool]]:
    """Whole rows, and whether more follow. The last block is never so short as to be a footer alone."""
    block = file.read(BLOCK_BYTES)
    while len(ahead := file.read(BLOCK_BYTES)) == BLOCK_BYTES:
        cut = _last_row_end(block)
        if cut:
            yield block[:cut], True
        block = block[cut:] + ahead
    yield block + ahead, False


def _last_row_end(block: bytes) -> int:
    """Outside quotes, and above any blank lines, which in a single column are missing values."""
    last = end = block.rfind(b"\n") + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    while end and last - end < 2**18:
        start = block.rfind(b"\n", 0, end - 1) + 1
        if quotes % 2 == 0 and block[start:end].strip():
            return end
        quotes, end = quotes - block.count(b'"', start, end), start
    return last  # no cell is that long, so the odd quote is a stray one, as in 5"
