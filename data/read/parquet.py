"""A Parquet file, or a folder of them whose subfolders may be named column=value."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from bayeszoo.data import limits
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.arrow import string
from bayeszoo.data.read.memory import table_of
from bayeszoo.data.read.stacking import stacked
from bayeszoo.data.read.table import Column, Table, tidy

BATCH_CELLS = 2**21


def read_parquet(content: bytes, name: str) -> Table:
    with _opened(pa.BufferReader(content), name) as file:
        limits.check_shape(name, file.metadata.num_rows, file.metadata.num_columns)
        return _table(file.read(), name)


def read_folder(folder: Path) -> Table:
    files = files_in(folder)
    rows, width = shape_of(files)
    limits.check_shape(folder.name, rows, width)
    return stacked((table for file in files for table in batches(file, folder)), room=rows)


def files_in(folder: Path) -> list[Path]:
    """Those that have rows. Writers mark their own bookkeeping with a leading _ or dot."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in (".parquet", ".parq", ".pq") and file.is_file()
        if not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(
            f"{folder} is a folder. Name a table: a CSV, xlsx or Parquet file, or a folder of .parquet files."
        )
    if not (files := [file for file in files if shape_of([file])[0]]):
        raise InputError(f"The Parquet files in {folder} have no rows of data.")
    return files


def shape_of(files: list[Path]) -> tuple[int, int]:
    rows = width = 0
    for path in files:
        with _opened(path, str(path)) as file:
            rows, width = rows + file.metadata.num_rows, max(width, file.metadata.num_columns)
    return rows, width


def batches(path: Path, table: Path) -> Iterator[Table]:
    """The rows of one file of `table`, which is that file or a folder, a bounded number at a time."""
    inner = path.relative_to(table)
    keys = [part.split("=", 1) for part in inner.parts[:-1] if "=" in part]
    within, start = f" of {inner}" if inner.parts else "", 0
    with _opened(path, str(path)) as file:
        size = max(1, BATCH_CELLS // max(file.metadata.num_columns, 1))
        for batch in file.iter_batches(size):
            rows = _table(batch, table.name)
            named = [
                Column(name, _repeated(value, rows.rows))
                for key, value in keys
                if (name := tidy(unquote(key))) not in rows.names
            ]
            yield replace(rows, columns=(*rows.columns, *named), place=partial(_place, start, within))
            start += rows.rows


def _place(start: int, within: str, row: int) -> str:
    return f"row {start + row + 1}{within}"


def _repeated(value: str, rows: int) -> Any:
    text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value).strip()
    return pa.repeat(string(text), rows)


def _table(rows: Any, name: str) -> Table:
    frame = rows.to_pandas(split_blocks=True)
    if any(frame.index.names):  # a named index is a column, as it would be in a CSV
        frame = frame.reset_index(allow_duplicates=True)
    return replace(table_of(frame, name), index=None)  # a file's rows have no labels


@contextmanager
def _opened(source: Any, name: str) -> Iterator[Any]:
    try:
        with parquet.ParquetFile(source, buffer_size=2**16, pre_buffer=False) as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {name}. On a cluster, each worker needs it at that path.") from None
    except PermissionError:
        raise InputError(f"Cannot read {name}: permission denied.") from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Save it again.") from None
