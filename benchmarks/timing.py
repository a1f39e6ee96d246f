"""Times whole processes, with their peak memory, and words the rows of the table."""

import json
import os
import resource
import signal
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
    cpu: float  # seconds, summed over the cores
    finished: bool = True

    @property
    def json(self) -> Any:
        return json.loads(self.output.splitlines()[-1])

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def bayeszoo(*arguments: object) -> Command:
    return "-m", "bayeszoo", *arguments


def once(
    command: Command, cold: bool = False, most_cpu: int = 0, source: Path | None = None, any_verdict: bool = False
) -> Timing:
    """A cold run has empty PyTensor and Numba caches. `source` is another version of bayeszoo to run."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (most_cpu, most_cpu))

    with tempfile.TemporaryDirectory() as scratch:
        empty = {"PYTENSOR_FLAGS": f"base_compiledir={scratch}", "NUMBA_CACHE_DIR": scratch} if cold else {}
        env = os.environ | empty | ({"PYTHONPATH": str(source)} if source else {})
        words = [sys.executable, "-S", HERE / "launcher.py", *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True, env=env, preexec_fn=limit if most_cpu else None)
    seconds, megabytes, cpu = map(float, done.stderr.split()[-3:])
    stopped = done.returncode == -signal.SIGKILL % 256 and 0 < most_cpu < 1.1 * cpu  # the limit counts ticks
    judged = any_verdict and done.stdout.startswith("{")
    if done.returncode and not (stopped or judged):  # which includes a verdict of disagrees or inconclusive
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
    return Timing(seconds, megabytes, done.stdout, cpu, not stopped)


def race(*commands: Command, repeats: int = 3, any_verdict: bool = False) -> list[Timing]:
    """The middle run of each, which is not a first one that compiled. They take turns, to share the machine's moods."""
    runs = [[once(command, any_verdict=any_verdict)] for command in commands]
    for _ in range(repeats - 1):
        for command, own in zip(commands, runs, strict=True):
            if len(own) < 2 or own[-1].seconds < LONG:
                own.append(once(command, any_verdict=any_verdict))
    return [sorted(own, key=lambda run: run.seconds)[(len(own) - 1) // 2] for own in runs]


def row(work: str, first: object, second: object, ratio: float, most: float = 0, least: float = 0) -> str:
    goal = f"≤ {most:,g}" if most else f"≥ {least:,g}" if least else ""
    met = ratio <= most if most else ratio >= least
    shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    return f"| {work} | {first} | {second} | {shown} | {goal and goal + (': met' if met else ': MISSED')} |"


def timed(work: str, ours: Timing, theirs: Timing, most: float = 0) -> str:
    return row(work, ours, theirs, ours.seconds / theirs.seconds, most)
