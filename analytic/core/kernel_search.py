"""A kernel's scales by maximum evidence (PRML 6.4.3): gradient ascent from several starts.

It moves in the logarithm of each scale's ratio to a typical value, so it follows a change of units.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from bayeszoo.analytic.core.companion import Choice
from bayeszoo.analytic.core.kernel_scales import given_kernel, open_scales
from bayeszoo.analytic.core.noisy_process import NOISE, SingularError
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.kernel_text import ABOUT
from bayeszoo.data.kernels import Kernel, filled, priors

BESIDE = ("amplitude", "lengthscale")  # these are settings of their own; the rest are in `scales`
SCOUTING_ROWS = 250
# How far a scale may go, as ratios to its typical value. Together they keep the noise above the rounding.
REACH = {"amplitude": (1e-4, 1e2), NOISE: (3e-4, 1e6)}
FAR = (1e-4, 1e4)
# The ratios that each start gives to the length scales and to the noise.
STARTS = ((1, 1), (0.3, 0.3), (0.1, 0.3), (0.03, 0.1), (3, 1), (1, 0.1), (0.3, 2), (0.01, 0.3))


class Evidence(Protocol):
    @property
    def log_evidence(self) -> float: ...
    def gradient(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Surface:
    """The log evidence over the logarithms of `scales / typical`, as one vector."""

    typical: Mapping[str, Array]
    evidence: Callable[[Mapping[str, Array]], Evidence]

    @cached_property
    def names(self) -> Array:
        return np.repeat(list(self.typical), [value.size for value in self.typical.values()])

    @cached_property
    def bounds(self) -> Array:
        return np.log([REACH.get(name.rstrip("_0123456789"), FAR) for name in self.names])

    def scales(self, point: Array) -> dict[str, Array]:
        return {
            name: value * np.exp(point[self.names == name]).reshape(value.shape)
            for name, value in self.typical.items()
        }

    def height(self, point: Array) -> float:
        try:
            return self.evidence(self.scales(point)).log_evidence
        except SingularError:
            return -np.inf

    def ascend(self, start: Array, tolerance: float = 1e-9) -> list[tuple[Array, float]]:
        """Each point that L-BFGS passes through, with its height. Empty if there is no evidence at the start."""
        from scipy.optimize import minimize

        path: list[tuple[Array, float]] = []

        def depth(point: Array) -> tuple[float, Array]:
            """Measured from the start, since the height itself moves with the units."""
            try:
                here = self.evidence(self.scales(point))
                height, slopes = here.log_evidence, here.gradient()
            except SingularError:
                return 1.0, np.zeros(len(point))  # worse than the start, so the line search backs away
            if not path or height > path[-1][1]:
                path.append((point.copy(), height))
            by_name = [
                np.sum(slopes[key]) if not value.ndim else slopes[key] for key, value in self.typical.items()
            ]
            slope = np.hstack(by_name)
            steepness.append(steepness[0] if steepness else max(float(np.linalg.norm(slope)), 1.0))
            return (path[0][1] - height) / steepness[0], -slope / steepness[0]

        # Within bounds the first step is the whole gradient, so the slope at the start is scaled down to 1.
        steepness: list[float] = []

        def stop_at_rest(_: Array) -> None:
            if len(path) > 2 and path[-1][1] - path[-3][1] < tolerance:
                raise StopIteration

        options = {"ftol": 0.0, "gtol": 1e-12, "maxfun": 1000, "maxls": 10, "maxcor": 30}
        minimize(
            depth,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=self.bounds,
            options=options,
            callback=stop_at_rest,
        )
        return path


def starts(surface: Surface) -> Iterator[Array]:
    """Terms of one kind start apart, or they would stay alike."""
    rng, names = np.random.default_rng(0), surface.names
    lengths = np.char.startswith(names, "lengthscale")
    for index, (length, noise) in enumerate(STARTS):
        scatter = rng.standard_normal(len(names)) * ~np.char.startswith(names, "period")
        yield (
            np.log(length) * lengths
            + np.log(noise) * (names == NOISE)
            + scatter * (index > 0) * (len(names) > 3)
        )


def choose_scales(
    data: Dataset,
    given: Mapping[str, Any],
    size: float,
    evidence: Callable[[Kernel, Dataset, Mapping[str, Array]], Evidence],
    others: Mapping[str, Array],
    most_rows: int,
    method: str = "maximum evidence",
) -> dict[str, Choice]:
    """The settings `amplitude`, `lengthscale` and `scales`, and any `others` that are searched with them."""
    found = open_scales(kernel_of(data, given), data, size, given["ard"])
    hints = {key: np.asarray(prior.arguments[0]) for key, prior in priors(found.kernel).items()}
    typical, chosen = {**found.typical, **hints, **others}, dict(found.fixed)
    if "scales" in given and (missing := [key for key in [*found.typical, *hints] if key not in BESIDE]):
        raise InputError(
            f"Setting scales lacks {missing[0]}. To fix only some, write them inside the kernel."
        )
    if typical:
        order = np.random.default_rng(0).permutation(len(data))

        def on(count: int) -> Surface:
            rows = data.take(np.sort(order[:count]))
            return Surface(typical, lambda scales: evidence(filled(found.kernel, scales), rows, scales))

        surface = on(most_rows)
        point = _summit(on(SCOUTING_ROWS) if len(data) > SCOUTING_ROWS else surface, surface)
        origin = method if len(data) <= most_rows else f"{method} on {most_rows:,} of the rows"
        stuck = surface.names[np.isclose(point[:, None], surface.bounds, rtol=0, atol=1e-6).any(axis=1)]
        for key, value in surface.scales(point).items():
            limit = f"{origin}, which was still rising at the end of the search for {key}"
            chosen[key] = Choice(value.tolist(), limit if key in stuck else origin)
    rest = {key: chosen.pop(key) for key in list(chosen) if key not in (*BESIDE, *others)}
    if rest and "scales" not in given:
        origins = "; ".join(dict.fromkeys(choice.origin for choice in rest.values()))
        chosen["scales"] = Choice({key: choice.value for key, choice in rest.items()}, origins)
    return chosen


def kernel_of(data: Dataset, given: Mapping[str, Any]) -> Kernel:
    beside = {key: given[key] for key in BESIDE if key in given}
    if twice := sorted(set(beside) & set(given.get("scales", {}))):
        raise InputError(f"{twice[0]} is given both in scales and as a setting. Keep one of them.")
    kernel = given_kernel(data, given, beside | given.get("scales", {}))
    for key, prior in priors(kernel).items():
        if prior.family != ABOUT:
            raise InputError(f"This model takes {key} as known. For a prior on it, fit gp-hyperparameters.")
    return kernel


def _summit(scout: Surface, surface: Surface) -> Array:
    """The starts climb on a few rows. The best of them on all the rows climbs again."""
    points = list(starts(scout))
    ends = [path[-1] for point in points if (path := scout.ascend(point, 1e-4))]
    # A few rows can miss fine structure, so the starts with the shortest length scales also stand.
    candidates = [] if scout is surface else [points[3], points[-1]]
    for index, (point, height) in enumerate(ends):
        if all(abs(height - other) > 0.01 for _, other in ends[:index]):
            candidates.append(point)
    best = max(candidates or points, key=surface.height)
    path = surface.ascend(best, 1e-9 if scout is surface else 1e-4)
    return path[-1][0] if path else best
