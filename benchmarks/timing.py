"""Times whole processes, with their peak memory, and words the rows of the table."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LONG = 60  # seconds; a run this long is made twice, and the faster counts

type Command = Sequence[object]  # what follows `python`


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output.splitlines()[-1])

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def bayeszoo(*arguments: object) -> Command:
    return "-m", "bayeszoo", *arguments


def once(command: Command, cold: bool = False) -> Timing:
    """A cold run has empty PyTensor and Numba caches."""
    with tempfile.TemporaryDirectory() as scratch:
        empty = {"PYTENSOR_FLAGS": f"base_compiledir={scratch}", "NUMBA_CACHE_DIR": scratch} if cold else {}
        words = [sys.executable, "-S", HERE / "launcher.py", *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True, env=os.environ | empty)
    if done.returncode:  # which includes any verdict of disagrees or inconclusive
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return Timing(seconds, megabytes, done.stdout)


def race(*commands: Command, repeats: int = 3) -> list[Timing]:
    """The middle run of each, which is not a first one that compiled. They take turns, to share the machine's moods."""
    runs = [[once(command)] for command in commands]
    for _ in range(repeats - 1):
        for command, own in zip(commands, runs, strict=True):
            if len(own) < 2 or own[-1].seconds < LONG:
                own.append(once(command))
    return [sorted(own, key=lambda run: run.seconds)[(len(own) - 1) // 2] for own in runs]


def row(work: str, first: object, second: object, ratio: float, most: float = 0, least: float = 0) -> str:
    goal = f"≤ {most:,g}" if most else f"≥ {least:,g}" if least else ""
    met = ratio <= most if most else ratio >= least
    shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    return f"| {work} | {first} | {second} | {shown} | {goal and goal + (': met' if met else ': MISSED')} |"


def timed(work: str, ours: Timing, theirs: Timing, most: float = 0) -> str:
    return row(work, ours, theirs, ours.seconds / theirs.seconds, most)
