"""Measures false alarms and power where a model has no companion: against automatic references, and by the identities.

python benchmarks/judge_automatic.py [references|identities] [--replicates 1000]
"""

import argparse
import zlib
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pymc as pm
from judge_cases import normals
from numpy.random import Generator
from scipy import special

import bayeszoo as bz
from bayeszoo.data.dataset import Array
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge import judge
from bayeszoo.inference.judge.stein import identities

SEEDS = 5  # of each reference, whose own error is part of what is measured


def funnel(z: Array) -> Array:
    return np.concatenate([3 * z[..., :1], z[..., 1:] * np.exp(1.5 * z[..., :1])], axis=-1)


def funnel_gradient(x: Array) -> Array:
    v, rest = x[:, :1], x[:, 1:]
    return np.hstack([-v / 9 + np.sum(rest**2 * np.exp(-v) - 1, axis=1, keepdims=True) / 2, -rest * np.exp(-v)])


def student(z: Array) -> Array:
    """On 2 degrees of freedom, so with no variance."""
    p = special.ndtr(z)
    return (2 * p - 1) / np.sqrt(2 * p * (1 - p))


# From standard normals to right draws in unconstrained space, and the gradient of the log density there.
TARGETS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "Gaussian": (lambda z: z, lambda x: -x),
    "skewed": (lambda z: np.log(-special.log_ndtr(-z)), lambda x: 1 - np.exp(x)),
    "heavy-tailed": (student, lambda x: -3 * x / (2 + x**2)),
    "funnel": (funnel, funnel_gradient),
}


def declared(shape: str, size: int) -> tuple[pm.Model, Callable[[Array], dict[str, Array]]]:
    """The target in PyMC, and its variables from unconstrained draws."""
    with pm.Model() as model:
        if shape == "funnel":
            pm.Normal("x", 0, pm.math.exp(pm.Normal("v", 0, 3) / 2), shape=size - 1)
            return model, lambda x: {"v": x[..., 0], "x": x[..., 1:]}
        if shape == "skewed":
            pm.Exponential("x", np.arange(1, size + 1))
            return model, lambda x: {"x": np.exp(x) / np.arange(1, size + 1)}
        pm.StudentT("x", nu=2, mu=np.arange(size))
        return model, lambda x: {"x": x + np.arange(size)}


def row(name: str, verdict: Callable[[Generator, int], str], replicates: int) -> str:
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    counts = Counter(verdict(rng, replicate) for replicate in range(replicates))
    return f"| {name} | {replicates} | {counts['disagrees'] / replicates:.1%} |"


def references(replicates: int) -> Iterator[str]:
    for shape, size in (("skewed", 3), ("skewed", 10), ("heavy-tailed", 3), ("funnel", 10)):
        model, named = declared(shape, size)
        found = [bz.reference(model, seed=seed) for seed in range(SEEDS)]

        def verdict(rng: Generator, replicate: int) -> str:
            draws = named(TARGETS[shape][0](normals(rng, size, "independent")))  # noqa: B023
            return judge(Estimate("chains", draws), found[replicate % SEEDS]).word  # noqa: B023

        yield row(f"{shape}, {size}-D, {'/'.join(sorted({each.grade for each in found}))}", verdict, replicates)


def by_identities(
    shape: str, size: int, kind: str, shift: float = 0, scale: float = 1
) -> Callable[[Generator, int], str]:
    def verdict(rng: Generator, replicate: int) -> str:
        draws = TARGETS[shape][0](normals(rng, size, kind))
        draws[..., 0] = shift + scale * draws[..., 0]
        x = draws.reshape(-1, size)
        checks = identities(Estimate("chains", {"x": draws}), x, TARGETS[shape][1](x), ["x"] * size)
        return "unverified" if all(check.passed for check in checks) else "disagrees"

    return verdict


def of_identities(replicates: int) -> Iterator[str]:
    for name, fault in (
        ("mean off by 0.1 sd", (0.1, 1)),
        ("sd 8% too wide", (0, 1.08)),
        ("sd 8% too narrow", (0, 0.92)),
    ):
        yield row(
            f"Gaussian, 100-D, one {name}", by_identities("Gaussian", 100, "independent", *fault), replicates // 5
        )
    for size, kind in ((10, "independent"), (10, "autocorrelated"), (100, "independent")):
        for shape in TARGETS:
            yield row(f"{shape}, {size}-D, {kind}", by_identities(shape, size, kind), replicates)


def main() -> None:
    parser, tables = (
        argparse.ArgumentParser(description=__doc__),
        {"references": references, "identities": of_identities},
    )
    parser.add_argument("tables", nargs="*", choices=list(tables), help="default: both")
    parser.add_argument("--replicates", type=int, default=1000)
    asked = parser.parse_args()
    for name in asked.tables or tables:
        print(f"\n| By the {name} | Replicates | disagrees |", "| --- " * 3 + "|", sep="\n")
        for line in tables[name](asked.replicates):
            print(line, flush=True)


if __name__ == "__main__":
    main()
