"""A frozen suite of targets, from easy to hard, and a scoreboard for any sampler on it.

The data come from formulas, not from a random generator, so no release of NumPy can change them. A target
here never changes: a new one gets a new name.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayeszoo.api.bench.target import Target
from bayeszoo.api.check import EXTERNAL
from bayeszoo.api.problems import problem_for
from bayeszoo.api.turns import in_turn
from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import unknown

type Sampler = Callable[[Target, Generator], Any]


@dataclass(frozen=True)
class Entry:
    model: str
    table: dict[str, Any]
    settings: dict[str, Any]


def _wiggle(count: int, phase: int = 0) -> Array:
    """Numbers in [-1, 1] with no pattern to speak of."""
    return np.round(np.sin((np.arange(count) + 1.0 + phase) ** 2), 6)


def _regression(rows: int, inputs: int) -> dict[str, Array]:
    x = _wiggle(rows * inputs).reshape(rows, inputs)
    t = np.round(x @ _wiggle(inputs, 50_000) + _wiggle(rows, 60_000), 6)
    return {f"x{index}": column for index, column in enumerate(x.T)} | {"t": t}


_GRID = np.arange(10) / 9
_FLAT = {"m0": 0, "intercept": False}
ENTRIES = {
    "gaussian": Entry("gaussian-mean", {"t": 3 + _wiggle(8)}, {"sigma": 2, "mu0": 0, "sigma0": 5}),
    "skewed": Entry("gaussian-precision", {"t": 2 * _wiggle(3)}, {"mu": 0, "a0": 1, "b0": 1}),
    "simplex": Entry("dirichlet-categorical", {"t": list("aaaaaaaabbbbccde")}, {"alpha": 1}),
    "boundary": Entry("beta-bernoulli", {"t": [0] * 5}, {"a": 0.5, "b": 0.5}),
    "high-dimensional": Entry("linear-regression", _regression(300, 99), _FLAT | {"alpha": 1, "a0": 2, "b0": 1}),
    "ill-conditioned": Entry(
        "curve-fitting",
        {"x": _GRID, "t": np.round(np.sin(2 * np.pi * _GRID) + 0.4 * _wiggle(10), 6)},
        {"degree": 9, "alpha": 0.005, "beta": 11.1},
    ),
    "heavy-tailed": Entry("normal-gamma", {"t": [1.5]}, {"mu0": 0, "beta0": 1, "a0": 1, "b0": 1}),
    "funnel": Entry("linear-regression", _regression(1, 9), _FLAT | {"alpha": 1, "a0": 0.25, "b0": 1}),
    "two-modes": Entry(
        "clutter",
        {"t": [-3.2, -3.1, -3.0, -2.9, -2.8, -2.7, 3.2, 3.3, 3.4, 3.5, 3.6, 3.7]},
        {"w": 0.5, "a": 10, "b": 100, "sigma": 1, "center": 0},
    ),
}


@in_turn
def suite(*names: str) -> dict[str, Target]:
    """The suite's targets by name: all of them, or those named."""
    targets = {}
    for name in names or ENTRIES:
        if name not in ENTRIES:
            raise unknown("target", name, ENTRIES)
        entry = ENTRIES[name]
        y = "t" if "t" in entry.table else None
        targets[name] = Target(name, problem_for(entry.model, entry.table, y=y, settings=entry.settings))
    return targets


def scoreboard(sampler: Sampler, *names: str, seed: int = 1) -> pd.DataFrame:
    """Run `sampler(target, rng)` on each target of the suite, and judge what it returns as `Target.check` does.

    The ESS is the least of any parameter. Gradients and seconds include the warm-up, but not compiling.
    """
    rows = {
        name: _score(sampler, target, target.problem.rng(f"{name} {seed}")) for name, target in suite(*names).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("target")


def _score(sampler: Sampler, target: Target, rng: Generator) -> dict[str, Any]:
    target.start  # noqa: B018, which compiles
    began = time.perf_counter()
    try:
        samples = sampler(target, rng)
    except Exception as error:  # a sampler that breaks on one target still has a score on the others
        return {
            "dimension": target.dimension,
            "verdict": "inconclusive",
            "reason": f"The sampler raised {error!r}.",
        }
    seconds = time.perf_counter() - began
    fit = target.check(*samples if isinstance(samples, tuple) else [samples]).fits[EXTERNAL]
    ess = next((check.value for check in fit.checks if check.name in ("ess_bulk", "ess")), np.nan)
    return {
        "dimension": target.dimension,
        "verdict": fit.verdict,
        "ess": ess,
        "ess_per_gradient": ess / target.gradients if target.gradients else np.nan,
        "ess_per_second": ess / seconds,
        "gradients": target.gradients,
        "evaluations": target.evaluations,
        "seconds": seconds,
        "reason": fit.reason,
    }
