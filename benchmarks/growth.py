"""Time and memory at ten times the rows, beside what the mathematics needs. Each case yields rows of the table."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import tables
from against_peers import RVM, fit, peer
from timing import Command, Timing, once, race, row

HEADINGS = ("Work", "Larger", "Smaller", "Growth", "The maths needs")
SLACK = 1.5  # for the processor's caches, and the timer's noise
LAWS = {1: "constant", 10: "linear", 100: "quadratic", 1000: "cubic"}


def _growth(work: str, larger: float, smaller: float, unit: str, needs: int) -> str:
    first, second = (f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}" for value in (larger, smaller))
    return row(f"{work} ({LAWS[needs]})", first, second, larger / smaller, needs * SLACK)


def _tenfold(
    work: str, command: Callable[[Path], Command], table: Callable[[int], Path], rows: int, time: int, memory: int
) -> tuple[list[str], Timing, Timing]:
    """The smaller run is a median, and leaves the caches warm for the one larger run."""
    (small,), large = race(command(table(rows))), once(command(table(10 * rows)))
    work = f"{work}, {rows:,} to {10 * rows:,} rows"
    lines = [
        _growth(f"{work}: time", large.seconds, small.seconds, "s", time),
        _growth("Its memory", large.megabytes, small.megabytes, "MB", memory),
    ]
    return lines, small, large


def regression_growth() -> Iterator[str]:
    nuts, exact = (partial(fit, "linear-regression", method=method) for method in ("nuts", "exact"))
    lines, small, _ = _tenfold("NUTS regression", nuts, tables.regression, 100_000, time=10, memory=10)
    yield from lines
    largest = once(nuts(tables.regression(10_000_000)))
    first, last = (run.json["fits"]["nuts"]["sampling_seconds"] for run in (small, largest))
    yield _growth("Its sampling, 100,000 to 10,000,000 rows", last, first, "s", 1)
    yield row("Its memory at 10,000,000 rows, against 1 GB", largest, "1,000 MB", largest.megabytes / 1000, 1)
    yield from _tenfold("Exact regression", exact, tables.regression, 1_000_000, time=10, memory=1)[0]


def mixture_growth() -> Iterator[str]:
    lines, small, large = _tenfold("Mixture", partial(peer, "our_mixtures"), tables.clusters, 200_000, 10, 10)
    yield from lines
    for method in ("em", "vb"):
        yield _growth(f"One {method.upper()} iteration of it", large.json[method], small.json[method], "s", 10)


def kernel_growth() -> Iterator[str]:
    def exact(model: str, *more: str) -> Callable[[Path], Command]:
        return lambda table: fit(model, table, "exact", *more)

    yield from _tenfold("GP with fitted scales", exact("gp-regression"), tables.curve, 1000, 1000, 100)[0]
    yield from _tenfold("Inducing-point GP", exact("gp-sparse"), tables.curve, 20_000, 10, 10)[0]
    yield from _tenfold("RVM", exact("rvm", *RVM), tables.curve, 2000, 100, 100)[0]


CASES = (regression_growth, mixture_growth, kernel_growth)
