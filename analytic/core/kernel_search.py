"""Chooses the scales that a kernel leaves open by maximum evidence, from several starts (PRML 6.4.3)."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import Choice
from bayeszoo.analytic.core.kernel_scales import as_settings, given_kernel, open_scales
from bayeszoo.analytic.core.noisy_process import NOISE
from bayeszoo.analytic.core.surface import Evidence, Foothold, Surface
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.kernels import ABOUT, Kernel, filled, parameter_of, priors

SCOUTING_ROWS = 250
# How far a scale may go, as ratios to its typical value. Together they keep the noise above the rounding.
REACH = {"amplitude": (1e-4, 1e2), NOISE: (3e-4, 1e6)}
FAR = (1e-4, 1e4)
# The ratios that each start gives to the length scales and to the noise. The last two are the finest.
STARTS = ((1, 1), (0.3, 0.3), (0.1, 0.3), (3, 1), (1, 0.1), (0.3, 2), (0.03, 0.1), (0.005, 0.3))


def known_kernel(data: Dataset, given: Mapping[str, Any]) -> Kernel:
    kernel = given_kernel(data, given)
    for key, prior in priors(kernel).items():
        if prior.family != ABOUT:
            raise InputError(f"This model takes {key} as known. For a prior on it, fit gp-hyperparameters.")
    return kernel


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
    found = open_scales(known_kernel(data, given), data, size, given["ard"])
    hints = {key: prior.typical for key, prior in priors(found.kernel).items()}
    typical, chosen = {**found.typical, **hints, **others}, dict(found.fixed)
    order = np.random.default_rng(0).permutation(len(data))

    def on(count: int) -> Surface:
        rows = data.take(np.sort(order[:count]))
        return Surface(
            typical,
            lambda scales: evidence(filled(found.kernel, scales), rows, scales),
            lambda key: REACH.get(parameter_of(key), FAR),
        )

    if typical:
        surface, count = on(most_rows), min(len(data), most_rows)
        top = _summit(on(SCOUTING_ROWS), surface, count / SCOUTING_ROWS)
        origin = method if count == len(data) else f"{method} on {count:,} of the rows"
        rising = dict.fromkeys(surface.names[surface.held(top)])
        limit = f"{origin}, which was still rising at the end of the search for {', '.join(rising)}"
        for key, value in surface.scales(top.point).items():
            chosen[key] = Choice(value.tolist(), limit if key in rising else origin)
    return as_settings(chosen, given, others)


def starts(surface: Surface) -> list[Array]:
    """Where there are many scales they also scatter, or terms of one kind would stay alike."""
    rng, kinds = np.random.default_rng(0), np.array([parameter_of(key) for key in surface.names])
    points = np.log(STARTS) @ [kinds == "lengthscale", kinds == NOISE]
    if len(kinds) > 3:
        points[1:-2] += rng.standard_normal(points[1:-2].shape) * (kinds != "period")
    return list(np.clip(points, *surface.bounds))


def summits(surface: Surface, points: Iterable[Array], tolerance: float) -> list[Foothold]:
    """The tops above `points` that differ in height, highest first."""
    tops = [surface.ascend(start, tolerance) for point in points if (start := surface.stand(point))]
    tops.sort(key=lambda top: -top.height)
    return [top for index, top in enumerate(tops) if not index or tops[index - 1].height - top.height > 0.01]


def _summit(scout: Surface, surface: Surface, growth: float) -> Foothold:
    """The starts climb on a few rows. The one that is then best on all the rows climbs again."""
    points = starts(scout)
    candidates = [(top.point, top.bend * max(growth, 1) ** 0.5) for top in summits(scout, points, 1e-4)]
    if growth > 1:  # a few rows can miss fine structure
        candidates += [(point, np.eye(len(point))) for point in points[-2:]]
    candidates.sort(key=lambda candidate: -surface.height(candidate[0]))
    if not candidates or not (start := surface.stand(*candidates[0])):
        raise InputError(
            "The noise is lost in rounding beside the kernel's variance at every start of the search. "
            "Allow more noise, or lower the amplitude."
        )
    return surface.ascend(start, 1e-4 if growth > 1 else 1e-11)
