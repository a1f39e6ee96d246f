"""PyMC's own step methods, made to walk on a density that is already compiled.

Each is built on a flat stand-in model, which costs no compiling, and is then handed the real density.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density.compiled import INTERPRETED, LogDensity
from bayeszoo.inference.engine import Request

BEST_SCALE = 2.4  # of a random walk along one coordinate, in sd


@dataclass(frozen=True)
class Walker:
    step: Any  # PyMC's, on one variable called z
    tuned: str  # what warm-up adjusts
    scale: Callable[[], float]  # its value now
    stats: Callable[[Mapping[str, Any]], dict[str, float]]  # from PyMC's, with ArviZ's names

    def advance(self, z: Array) -> tuple[Array, dict[str, float]]:
        point, (stats,) = self.step.step({"z": z})
        return point["z"], self.stats(stats)


def metropolis(log_density: LogDensity, start: Array, request: Request) -> Walker:
    value = _value_only(log_density)
    step = pm.Metropolis(scaling=BEST_SCALE, tune_interval=25, **_stand_in(start, request))
    step.delta_logp = lambda proposed, current: -value(current) + value(proposed)
    return Walker(
        step, "proposal sd", lambda: np.mean(step.scaling), lambda stats: {"acceptance_rate": stats["accept"]}
    )


def slicer(log_density: LogDensity, start: Array, request: Request) -> Walker:
    step = pm.Slice(w=3.0, **_stand_in(start, request))
    step.logp = _value_only(log_density)
    return Walker(
        step, "slice width", lambda: np.mean(step.w), lambda stats: {"n_steps": stats["nstep_out"] + stats["nstep_in"]}
    )


def hamiltonian(log_density: LogDensity, start: Array, request: Request) -> Walker:
    accept, length = request.options["target_accept"], request.options["path_length"]
    step = pm.HamiltonianMC(
        target_accept=1 - (1 - accept) / 5 if request.second_try else accept,
        max_steps=200,
        logp_dlogp_func=SimpleNamespace(
            _pytensor_function=log_density, _raveled_inputs=True, _extra_vars_shared={}, dtype="float64"
        ),
        path_length=length,
        **_stand_in(start, request),
    )

    def stats(own: Mapping[str, Any]) -> dict[str, float]:
        # A path of fixed length can come back to where it began, again and again (11.5.2).
        step.path_length = length * request.rng.uniform(0.5, 1.5)
        return {"acceptance_rate": own["accept"]} | {key: own[key] for key in ("diverging", "n_steps")}

    return Walker(step, "step size", lambda: step.step_size, stats)


def _stand_in(start: Array, request: Request) -> dict[str, Any]:
    with pm.Model() as model:
        z = pm.Flat("z", shape=len(start))
    return {
        "vars": [z],
        "model": model,
        "initial_point": {"z": start},
        "rng": request.rng.spawn(1)[0],
        "compile_kwargs": {"mode": INTERPRETED},
    }


def _value_only(log_density: LogDensity) -> Callable[[Array], float]:
    """PyMC asks again for the point where it stands, and its slice sampler would accept a NaN."""

    @lru_cache(maxsize=2)
    def at(point: bytes) -> float:
        value = log_density(np.frombuffer(point))[0]
        return value if np.isfinite(value) else -np.inf

    return lambda z: at(z.tobytes())
