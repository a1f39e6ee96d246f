"""A check of a user's own model beside the `pm.sample` that it checks. Each case yields rows of the table."""

import runpy
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import tables
from timing import HERE, Timing, once, row

HEADINGS = ("Model", "The check", "pm.sample", "Ratio", "Target")
PUBLISHED = HERE.parents[1] / "shared/reference"  # the tables, which are not the project's to bundle


def _sampled_and_checked(name: str, table: Path) -> tuple[Timing, Timing]:
    """Each from empty caches. A check counts only if it found a reference."""
    sampled, checked = (
        once((HERE / "sample_or_check.py", call, name, table), cold=True) for call in ("sample", "check")
    )
    assert checked.json["reference"]["grade"] != "none", checked.json["reference"]["method"]
    return sampled, checked


def _beside(work: str, sampled: Timing, checked: Timing) -> str:
    ours, theirs = checked.json["seconds"], sampled.json["seconds"]
    return row(work, f"{ours:.3g} s", f"{theirs:.3g} s, {checked.json['verdict']}", ours / theirs)


def published() -> Iterator[str]:
    if not PUBLISHED.is_dir():
        yield "| The published tables are not beside the project | | | | |"
        return
    seconds = []
    for name in runpy.run_path(str(HERE.parent / "tests/automatic/published_models.py"))["NAMES"]:
        runs = _sampled_and_checked(name, PUBLISHED / name.removesuffix("_noncentred") / "data.csv")
        seconds.append([run.json["seconds"] for run in runs])
        yield _beside(f"`{name}`", *runs)
    theirs, ours = map(geometric_mean, zip(*seconds, strict=True))
    yield row("Their geometric mean", f"{ours:.3g} s", f"{theirs:.3g} s", ours / theirs, 1)


def groups() -> Iterator[str]:
    sampled, checked = _sampled_and_checked("varying_intercepts", tables.groups(5000))
    tables.check_groups(checked.json)
    yield _beside("Varying intercepts, 5,000 groups of 5 rows", sampled, checked)
    yield row("Its check's memory, against 2 GB", f"{checked.megabytes:,.0f} MB", "", checked.megabytes / 2000, 1)


CASES = (published, groups)
