"""A large CSV or Parquet table as a series of small ones."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bayeszoo.data import limits
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.delimited import read_delimited
from bayeszoo.data.read.options import Reading
from bayeszoo.data.read.sources import GZIP_MARK, PARQUET_MARK, WORKBOOK_MARKS, name_of, path_of
from bayeszoo.data.read.table import RawTable

type Part = Callable[[], Iterator[RawTable]]  # reads one file from its start; it can be sent to a worker
type Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_GZIP_RATIO = 4  # a guess on the high side for numbers, which pack by about 2.5


def parts_of(source: Any, reading: Reading, least_cells: int) -> list[Part]:
    """Empty unless `source` is a large enough file or folder, of a kind that can be cut."""
    if not isinstance(source, str | os.PathLike) or source == "-" or reading.sheet is not None:
        return []
    path = path_of(source)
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
    if not start or start.startswith(WORKBOOK_MARKS):
        return []
    size = path.stat().st_size * (_GZIP_RATIO if packed else 1)
    cells = size * len(re.findall(rb"[,;\t|\n]| +", start)) / len(start)
    large = cells >= least_cells or size >= least_cells * limits.BYTES_A_CELL
    return [partial(_delimited, path, reading)] if large else []


def _parquet_parts(path: Path, least_cells: int) -> list[Part]:
    from bayeszoo.data.read import parquet

    path = path.resolve()
    files = parquet.parts_in(path) if path.is_dir() else {path: {}}
    rows, width = parquet.shape_of(files)
    return [partial(parquet.batches, *part, path) for part in files.items()] if rows * width >= least_cells else []


def _delimited(path: Path, reading: Reading) -> Iterator[RawTable]:
    try:
        with _opened(path) as file:
            yield from read_delimited(file, name_of(path), reading)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} to its end: {error}.") from None


def _opened(path: Path) -> Any:
    with path.open("rb") as file:
        packed = file.read(2) == GZIP_MARK
    return gzip.open(path) if packed else path.open("rb")
