"""Ordinary tables on which version 0.1.0 was slow, beside that version and a peer. Each case yields rows of the table.

The figures are CPU seconds. The others are stopped once they have taken several times as long as this version.
"""

import subprocess
import tarfile
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from math import ceil
from pathlib import Path

import tables
from against_peers import peer
from timing import HERE, Command, Timing, bayeszoo, once, race

HEADINGS = ("Fit", "bayeszoo", "Version 0.1.0", "Ratio, and its target", "Peer")
RELEASE = "668e6fd"
PATIENCE = 1.2  # times what would meet the target


@cache
def release() -> Path:
    packed = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parent)
    with tarfile.open(fileobj=BytesIO(packed)) as archive:
        archive.extractall(RELEASE, filter="data")
    return Path(RELEASE).resolve()


def _cpu(run: Timing) -> str:
    return f"{run.cpu:.3g} s" if run.finished else f"over {run.cpu:.0f} s"


def _with_verdicts(run: Timing) -> str:
    """Those of NUTS, ADVI and MAP, or else the grade of the reference."""
    if not run.finished:
        return _cpu(run)
    verdicts = ", ".join(fit["verdict"] for fit in run.json["fits"].values()) or run.json["reference"]["grade"]
    return f"{_cpu(run)}, {run.megabytes:,.0f} MB: {verdicts}"


def _row(work: str, command: Command, name: str, other: Command, most: float = 0.2, cold: bool = False) -> str:
    if not cold and "exact" not in command:  # each version compiles the model on its example
        for source in (None, release()):
            once(bayeszoo("fit", command[3], "--draws", 100, "--json"), source=source, any_verdict=True)
    ours = once(command, cold, any_verdict=True) if cold else race(command, any_verdict=True)[0]
    limit = ceil(PATIENCE * ours.cpu / most)
    before = once(command, cold, limit, release(), any_verdict=True)
    theirs, ratio = once(other, cold, limit), ours.cpu / before.cpu
    outcome = f"{'' if before.finished else 'under '}{ratio:.2f} ≤ {most}: {'met' if ratio <= most else 'MISSED'}"
    return f"| {work} | {_with_verdicts(ours)} | {_with_verdicts(before)} | {outcome} | {name}, {_cpu(theirs)} |"


def _beside_pymc(work: str, model: str, *arguments: object, most: float = 0.2, cold: bool = False) -> str:
    """PyMC reads the data and settings from an export, so that both sides have the same prior."""
    folder = f"{model}-{len(arguments)}"
    once(bayeszoo("export", model, *arguments, "--draws", 1, "--out", folder))
    command = bayeszoo("fit", model, *arguments, "--json")
    return _row(work, command, "PyMC", (HERE / "plain_pymc.py", folder), most, cold)


def _beside_sklearn(work: str, model: str, table: Path, method: str, name: str) -> str:
    command = bayeszoo("fit", model, table, "--y", "y", "--method", method, "--json")
    return _row(work, command, "scikit-learn", peer(name, table))


def wine() -> Iterator[str]:
    yield _beside_pymc("`gaussian-mixture`, wine", "gaussian-mixture", tables.wine(), "--set", "components=3")


def processes() -> Iterator[str]:
    curve, model = tables.curve(1000), "gp-hyperparameters"
    yield _beside_pymc("`gp-regression`, 1,000 rows", "gp-regression", curve, "--y", "y")
    yield _beside_sklearn(f"`{model}`, 1,000 rows", model, curve, "nuts,advi,map", "gaussian_process")
    yield _beside_sklearn(f"`{model}`, iris, by `exact`", model, tables.iris(), "exact", "gaussian_process")


def network() -> Iterator[str]:
    yield _beside_pymc("`neural-network`, iris", "neural-network", tables.iris(), "--y", "y")


def many_inputs() -> Iterator[str]:
    yield _beside_sklearn("`lasso`, 1,000 x 499, by `exact`", "lasso", tables.wide(1000, 499), "exact", "lasso")
    work, table = "`linear-regression`, 100 x 9,999, by `exact`", tables.wide(100, 9999)
    yield _beside_sklearn(work, "linear-regression", table, "exact", "bayesian_ridge")


def first_mixture() -> Iterator[str]:
    yield _beside_pymc("The first `gaussian-mixture`, from empty caches", "gaussian-mixture", most=0.5, cold=True)


CASES = (wine, processes, network, many_inputs, first_mixture)
