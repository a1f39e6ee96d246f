"""Time and memory at ten times the rows, beside what the mathematics needs. Each case yields rows of the table."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import tables
from against_peers import RVM, fit, peer
from timing import Command, once, race, row

HEADINGS = ("Work", "Larger", "Smaller", "Growth", "The maths allows")
SLACK = 1.5  # for the processor's caches, and the timer's noise
LAWS = {1: "constant", 10: "linear", 100: "quadratic", 1000: "cubic"}
FEW = 200  # rows: what such a run costs does not grow, and would hide what does


def growth(work: str, larger: float, smaller: float, unit: str, needs: int, fixed: float = 0) -> str:
    first, second = (f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}" for value in (larger, smaller))
    allowed = SLACK * (fixed + needs * max(smaller - fixed, 0)) / smaller
    return row(f"{work}, {LAWS[needs]}", first, second, larger / smaller, float(f"{allowed:.2g}"))


def _tenfold(
    work: str,
    command: Callable[[Path], Command],
    table: Callable[[int], Path],
    check: Callable[[Any], None],
    rows: int,
    time: int,
    memory: int,
) -> Iterator[str]:
    few, small, large = race(*(command(table(count)) for count in (FEW, rows, 10 * rows)))
    check(small.json)
    check(large.json)
    yield growth(f"{work}, {rows:,} to {10 * rows:,} rows: time", large.seconds, small.seconds, "s", time, few.seconds)
    yield growth("Its memory", large.megabytes, small.megabytes, "MB", memory, few.megabytes)


def regression_growth() -> Iterator[str]:
    nuts, exact = (partial(fit, "linear-regression", method=method) for method in ("nuts", "exact"))
    yield from _tenfold("Exact regression", exact, tables.regression, tables.check_regression, 1_000_000, 10, 1)
    yield from _tenfold("NUTS regression", nuts, tables.regression, tables.check_regression, 100_000, 10, 10)
    turns = [[once(nuts(tables.regression(rows))) for rows in (10_000_000, 100_000)] for _ in range(5)]
    last, first = (
        median(run.json["fits"]["nuts"]["sampling_seconds"] for run in side) for side in zip(*turns, strict=True)
    )
    yield growth("Its sampling, 100,000 to 10,000,000 rows", last, first, "s", 1)
    largest = max((run for run, _ in turns), key=lambda run: run.megabytes)
    tables.check_regression(largest.json)
    yield row("Its memory at 10,000,000 rows, against 1 GB", largest, "1,000 MB", largest.megabytes / 1000, 1)


def mixture_growth() -> Iterator[str]:
    work, ours = "Mixture, 21 iterations of EM and of VB", partial(peer, "our_mixtures")
    yield from _tenfold(work, ours, tables.clusters, tables.check_clusters, 200_000, 10, 10)


def kernel_growth() -> Iterator[str]:
    def exact(model: str, *more: str) -> Callable[[Path], Command]:
        return lambda table: fit(model, table, "exact", *more)

    on_curve = (tables.curve, tables.check_curve)
    yield from _tenfold("GP with fitted scales", exact("gp-regression"), *on_curve, 1000, 1000, 100)
    yield from _tenfold("Inducing-point GP", exact("gp-sparse"), *on_curve, 100_000, 10, 10)
    yield from _tenfold("RVM", exact("rvm", *RVM), *on_curve, 2000, 100, 100)


CASES = (regression_growth, mixture_growth, kernel_growth)
