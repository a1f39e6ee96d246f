"""Times whole processes, with their peak memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LONG = 30  # seconds; a run this long is not repeated, as its warm-up is lost in it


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


def once(*arguments: object, cold: bool = False) -> Timing:
    """Of `python arguments`. A cold run has empty PyTensor and Numba caches."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        empty = {"PYTENSOR_FLAGS": f"base_compiledir={scratch}", "NUMBA_CACHE_DIR": scratch} if cold else {}
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=os.environ | empty,
        )
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:  # which includes any verdict of disagrees or inconclusive
            errors.seek(0)
            raise RuntimeError(f"{arguments} failed:\n{output[-2000:]}\n{errors.read()[-2000:]}")
    return Timing(seconds, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024), output)


def median(repeats: int, *arguments: object) -> Timing:
    """The middle of `repeats` runs. With three or more, a first run that had to compile is not the middle one."""
    runs = [once(*arguments)]
    while len(runs) < repeats and runs[-1].seconds < LONG * (2 if len(runs) == 1 else 1):
        runs.append(once(*arguments))
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)
