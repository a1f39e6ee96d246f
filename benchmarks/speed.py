"""bayeszoo beside its peers, in one run: whole processes, medians, peak memory. Run it on an idle machine.

python benchmarks/speed.py [--repeats 3] [CASE...]

A run of ours counts only if it exits 0, so with no verdict of disagrees or inconclusive, and where there is no
verdict it must match the peer's answer.
"""

import argparse
import compileall
import contextlib
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from statistics import geometric_mean

import numpy as np
import tables
from timing import HERE, Timing, median, once

import bayeszoo as bz

CORE = (
    *("beta-bernoulli", "dirichlet-categorical", "gaussian-mean", "gaussian-precision", "normal-gamma"),
    *("curve-fitting", "linear-regression", "gp-regression", "gaussian-mixture"),
)
NUTS, EXACT = ("--method", "nuts", "--json"), ("--method", "exact", "--json")
ASKED = argparse.Namespace(repeats=3)


def row(work: str, ours: object, peer: object, ratio: float, target: float | None = None) -> str:
    """A target above 2 is a floor, and any other a ceiling."""
    if target is None:
        return f"| {work} | {ours} | {peer} | {ratio:.2g} | |"
    met = ratio >= target if target > 2 else ratio <= target
    goal = f"{'≥' if target > 2 else '≤'} {target:g}: {'met' if met else 'MISSED'}"
    return f"| {work} | {ours} | {peer} | {ratio:.3g} | {goal} |"


def timed(work: str, mine: Timing, theirs: Timing, target: float | None = None) -> str:
    return row(work, mine, theirs, mine.seconds / theirs.seconds, target)


@cache
def ours(*arguments: object) -> Timing:
    return median(ASKED.repeats, "-m", "bayeszoo", *arguments)


@cache
def exported(*problem: object) -> str:
    folder = tempfile.mkdtemp(dir=".")
    once("-m", "bayeszoo", "export", *problem, "--draws", 1, "--out", folder)
    return folder


@cache
def plain(*problem: object) -> Timing:
    return median(ASKED.repeats, HERE / "plain_pymc.py", exported(*problem))


def peer(name: str, table: object) -> Timing:
    return median(ASKED.repeats, HERE / "peers.py", name, table)


def core() -> Iterator[str]:
    for name in CORE:
        yield timed(f"NUTS with its verdict, `{name}`", ours("fit", name, *NUTS), plain(name))
    for work, flags, target in (("NUTS with its verdict", NUTS, 0.4), ("Default fit and report", (), 1)):
        mine = geometric_mean(ours("fit", name, *flags).seconds for name in CORE)
        theirs = geometric_mean(plain(name).seconds for name in CORE)
        yield row(f"{work}, geometric mean of the nine", f"{mine:.3g} s", f"{theirs:.3g} s", mine / theirs, target)


def cold() -> Iterator[str]:
    for name in ("beta-bernoulli", "curve-fitting"):
        mine = once("-m", "bayeszoo", "fit", name, *NUTS, cold=True)
        yield timed(f"NUTS from empty caches, `{name}`", mine, once(HERE / "plain_pymc.py", exported(name), cold=True))


def efficiency() -> Iterator[str]:
    longley = ("linear-regression", tables.longley(), "--y", "y")
    for work, problem, keywords in (
        ("degree-9 curve", ("curve-fitting",), {}),
        ("Longley", longley, {"y": "y"}),
    ):
        fit, seconds = (
            ours("fit", *problem, *NUTS).json["fits"]["nuts"],
            plain(*problem).json["sampling_seconds"],
        )
        mine = min(each["ess"] for each in fit["parameters"].values()) / fit["sampling_seconds"]
        other = bz.check(*problem[:2], samples=f"{exported(*problem)}/draws.npz", **keywords).fits["external"]
        theirs = min(each["ess"] for each in other.parameters.values()) / seconds
        yield row(f"Least ESS a second of sampling, {work}", f"{mine:,.0f}", f"{theirs:,.0f}", mine / theirs, 10)


def longley() -> Iterator[str]:
    table = tables.longley()
    yield timed(
        "Longley, NUTS, against Bambi",
        ours("fit", "linear-regression", table, "--y", "y", *NUTS),
        peer("bambi", table),
        0.1,
    )


def rows() -> Iterator[str]:
    problem = ("linear-regression", tables.regression(100_000), "--y", "y")
    small = ours("fit", *problem, *NUTS)
    yield timed("NUTS regression, 100,000 x 10", small, plain(*problem), 0.1)
    first = small.json["fits"]["nuts"]["sampling_seconds"]
    for count in (1_000_000, 10_000_000):
        large = once("-m", "bayeszoo", "fit", "linear-regression", tables.regression(count), "--y", "y", *NUTS)
        sampling = large.json["fits"]["nuts"]["sampling_seconds"]
        yield row(
            f"Its sampling at {count:,} rows, against 100,000",
            f"{sampling:.2g} s of {large}",
            f"{first:.2g} s",
            sampling / first,
            1.5,
        )


def startup() -> Iterator[str]:
    imports = median(3 * ASKED.repeats, "-c", "import numpy, scipy.linalg, pandas")
    for words in ("--help", "list", "fit curve-fitting --method exact"):
        yield timed(
            f"`{words}`, against the imports",
            median(3 * ASKED.repeats, "-m", "bayeszoo", *words.split()),
            imports,
            1.5,
        )


def million() -> Iterator[str]:
    table = tables.regression(1_000_000)
    mine, theirs = ours("fit", "linear-regression", table, "--y", "y", *EXACT), peer("bayesian_ridge", table)
    means = [each["mean"] for each in mine.json["reference"]["parameters"].values()][1:-1]
    np.testing.assert_allclose(means, theirs.json["means"], atol=1e-5)
    yield timed("Exact regression, 1,000,000 x 10 CSV, against BayesianRidge", mine, theirs, 0.5)


def mixture() -> Iterator[str]:
    table = tables.clusters(200_000)
    mine, theirs = (once(HERE / "peers.py", name, table).json for name in ("our_mixtures", "sklearn_mixtures"))
    assert mine["log_likelihood"] > theirs["log_likelihood"] - 1
    for method in ("em", "vb"):
        work = f"One {method.upper()} iteration, 200,000 x 5, against scikit-learn"
        yield row(work, f"{mine[method]:.2g} s", f"{theirs[method]:.2g} s", mine[method] / theirs[method], 0.5)


def _to_the_same_evidence(work: str, name: str, target: float, *problem: str) -> str:
    table = tables.curve(2000)
    mine, theirs = ours("fit", *problem, table, "--y", "y", *EXACT), peer(name, table)
    lead = mine.json["reference"]["log_evidence"] - theirs.json["log_evidence"]
    return (
        timed(f"{work} (our ln Z {lead:+.2f})", mine, theirs, target)
        if lead > -0.5
        else f"| {work} | ln Z {lead:.2f} short | | | MISSED |"
    )


def gp() -> Iterator[str]:
    yield _to_the_same_evidence(
        "GP with fitted scales, 2,000 rows, against scikit-learn", "gaussian_process", 0.5, "gp-regression"
    )


def rvm() -> Iterator[str]:
    settings = ("--set", "lengthscale=1", "--set", "intercept=false")
    yield _to_the_same_evidence("RVM, 2,000 rows, against fastrvm", "fastrvm", 1, "rvm", *settings)


CASES: list[Callable[[], Iterator[str]]] = [
    core,
    cold,
    efficiency,
    longley,
    rows,
    startup,
    million,
    mixture,
    gp,
    rvm,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=[case.__name__ for case in CASES], help="default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.parse_args(namespace=ASKED)
    compileall.compile_dir(HERE.parent / "bayeszoo", quiet=1)  # as pip has for the peers
    for folder in ("analytic", "data", "inference", "models", "reports"):
        compileall.compile_dir(HERE.parent / folder, quiet=1)
    print("| Work | bayeszoo | Peer | Ratio | Target |", "| --- " * 5 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for case in CASES:
            for line in case() if case.__name__ in (ASKED.cases or [case.__name__]) else ():
                print(line, flush=True)


if __name__ == "__main__":
    main()
