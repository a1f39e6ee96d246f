"""What default settings are made from: the data's own location and scale, and a search for the greatest evidence."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.data.core.totals import Totals
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.matrices import Design, linear

FEWEST_GAPS, MOST_GAPS = 5, 100  # that can show another to be wide, and that are closed


def spread(values: Array | Totals) -> Array:
    """The sd of each column. Where nothing varies, the size of the value stands in, or else 1."""
    if isinstance(values, Totals):
        size, sd = np.maximum(-values.low, values.high), np.sqrt(values.scatter / values.rows)
    else:
        size, sd = np.abs(values).max(axis=0), values.std(axis=0)
    return np.where(sd > 4 * np.finfo(float).eps * size, sd, np.where(size > 0, size, 1.0))


def close_spread(values: Array) -> Array:
    """`spread` once the empty stretches of each column are closed up, as before a far point or between clusters.

    A gap between neighbouring values is cut to the sum of all the narrower ones, which leaves most columns as they are.
    """
    closed = np.array(values, dtype=float)
    for column in closed.T:
        distinct, places = np.unique(column, return_inverse=True)
        gaps = np.diff(distinct)
        narrow, wide = np.split(np.argsort(gaps), [max(FEWEST_GAPS, len(gaps) // 2, len(gaps) - MOST_GAPS)])
        total, cut = gaps[narrow].sum(), gaps.copy()
        for index in wide:
            cut[index] = min(gaps[index], total)
            total += cut[index]
        if np.any(cut < gaps):
            column[:] = np.append(0, np.cumsum(cut))[places]
    return np.minimum(spread(closed), spread(values))


def magnitude(values: Array | Totals) -> Array:
    """The root mean square of each column, or 1 for a column of zeros."""
    if isinstance(values, Totals):
        size = np.sqrt(values.squares_about(0.0) / values.rows)
    else:
        size = np.sqrt(np.mean(values**2, axis=0))
    return np.where(size > 0, size, 1.0)


def standardising(data: Dataset, given: Settings, raw: bool) -> dict[str, Choice]:
    """The settings `intercept`, `center` and `scale` of a linear design. A prior that the user gave is `raw`."""
    chosen = {"intercept": Choice(data.intercept, "the default" if data.intercept else "the formula")}
    if raw or not data.x_names:
        origin = "raw inputs, since a prior on the weights was given" if raw else "there are no inputs"
        return chosen | {"center": Choice(0.0, origin), "scale": Choice(1.0, origin)}
    totals, inputs = data.totals, slice(len(data.x_names))
    if given.get("intercept", data.intercept):
        center = Choice(totals.mean[inputs].tolist(), "the mean of each input")
        scale = Choice(spread(totals)[inputs].tolist(), "the sd of each input")
        return chosen | {"center": center, "scale": scale}
    scale = Choice(magnitude(totals)[inputs].tolist(), "the root mean square of each input")
    return chosen | {"center": Choice(0.0, "there is no intercept"), "scale": scale}


def standardised(data: Dataset, intercept: bool) -> Design:
    """The linear design with those default settings."""
    chosen = standardising(data, {"intercept": intercept}, raw=False)
    return linear(data, intercept, chosen["center"].value, chosen["scale"].value)


def in_force(chosen: Mapping[str, Choice], given: Settings) -> dict[str, Any]:
    """The value of each setting so far. One that was given wins."""
    return {name: choice.value for name, choice in chosen.items()} | dict(given)


def maximise(log_evidence: Callable[[float], float], guess: float, decades: float) -> Fitted:
    """The positive setting of greatest evidence, within `decades` either side of a guess on the data's scale.

    A grid comes first, since the evidence can have several modes. Every step is a ratio to the guess, so the
    answer follows a change of units.
    """

    def at(exponents: Array) -> Array:
        return np.array([log_evidence(guess * 10.0**exponent) for exponent in exponents])

    grid = np.linspace(-decades, decades, int(4 * decades) + 1)
    values = at(grid)
    if np.ptp(values) < 1e-9:
        return Fitted(guess, "the data's scale, since the evidence does not depend on it")
    best, step = grid[np.argmax(values)], grid[1] - grid[0]
    if abs(best) == decades:
        return Fitted(float(guess * 10.0**best), "the end of the search, where the evidence was still rising")
    for _ in range(3):
        grid = best + np.linspace(-step, step, 9)
        best, step = grid[np.argmax(at(grid))], step / 4
    below, middle, above = at(best + np.array([-step, 0, step]))
    if (curvature := 2 * middle - below - above) > 0:
        best += step * (above - below) / (2 * curvature)  # the top of the parabola through the three
    return Fitted(float(guess * 10.0**best), "maximum evidence")
