"""Results go to standard output, and progress to standard error."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_remarks(remarks: Iterable[str]) -> None:
    """For a command whose standard output has no place for them."""
    from bayeszoo.reports.pages.remarks import labelled

    for remark in remarks:
        print(labelled(remark), file=sys.stderr)


def command_line() -> str:
    """This command, for the report, with a built-in model's script given by the model's name."""
    from bayeszoo import models

    built_in = Path(models.__file__).resolve().parent
    words = [
        Path(word).stem.replace("_", "-") if word.endswith(".py") and Path(word).resolve().parent == built_in else word
        for word in sys.argv[1:]
    ]
    return shlex.join(["bayeszoo", *words])


@contextmanager
def progress_bar(task: str) -> Iterator[Callable[[float], None]]:
    """A bar that pulses until the task first reports, as while it compiles. A log gets one line instead."""
    if not sys.stderr.isatty():
        if not task.endswith(": reference"):
            print(f"{task} ...", file=sys.stderr, flush=True)
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        handle = bar.add_task(task, total=None)
        yield lambda share: bar.update(handle, total=1, completed=min(share, 0.99))
