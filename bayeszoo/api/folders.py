"""Output folders that appear whole or not at all, and replace nothing but an earlier output."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from bayeszoo.data.errors import InputError


def fresh(name: str) -> Path:
    """An unused name under `runs/`."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    candidates = (Path("runs", stem + (f"-{index}" if index > 1 else "")) for index in count(1))
    return next(path for path in candidates if not path.exists())


def ensure_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_dir() and _holds_only_output(path)):
        raise InputError(
            f"{path} holds something that is not a saved run, so it is left alone. Choose another --out."
        )
    if path.resolve() == Path.cwd():
        raise InputError(
            "A run replaces its whole folder, so it cannot be the current one. Choose another --out."
        )
    parent = next(parent for parent in path.absolute().parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(
            f"Cannot write {path}: {parent} is not a folder that you can write to. Choose another --out."
        )


def _holds_only_output(folder: Path) -> bool:
    """Whether it is empty, a run, or an index of runs, with none of the user's own files."""
    entries = {entry.name for entry in folder.iterdir()}
    if "index.html" in entries:
        runs = [folder / name for name in entries - {"index.html"}]
        return bool(runs) and all((run / "run.json").is_file() and _holds_only_output(run) for run in runs)
    try:
        manifest = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        own = {
            "run.json",
            "report.html",
            "report.md",
            "data.nc",
            *(f"{method}.nc" for method in manifest["fits"]),
        }
    except (OSError, ValueError, KeyError, TypeError):
        return not entries
    return "format" in manifest and entries <= own


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a hidden folder to fill, which then takes the place of `path`."""
    ensure_replaceable(path)
    target = path.resolve()
    draft, old = (
        target.with_name(f".{target.name}.{kind}-{uuid.uuid4().hex[:8]}") for kind in ("draft", "old")
    )
    try:
        draft.mkdir(parents=True)
        yield draft
        ensure_replaceable(path)
        if target.exists():
            target.rename(old)
        draft.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from None
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
