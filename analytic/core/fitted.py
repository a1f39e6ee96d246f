"""Settings that were fitted to the rows, and the other values that the rows leave open."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.data.dataset import Array

SCORES, _MASSES = special.roots_hermitenorm(9)
WEIGHTS = (_MASSES / _MASSES.sum()).tolist()  # of the quantiles at those normal scores
SHARP = 0.03  # a noise level that is known to within this share widens no interval by more than 0.3%
PRIOR_WIDTH = 4.0  # of the Cauchy prior on a noise level's logarithm
TAIL = 0.05


class Fitted(Choice):
    """A setting that was fitted to make the rows likely, so the evidence given it is a maximum and not an integral.

    `alternatives` stand for its posterior, and predictions average over them. The settings of one model have the
    same `weights`, and their alternatives go together by position. Without any, the value is taken as known.
    """

    alternatives: Sequence[Any] = ()
    weights: Sequence[float] = ()

    def among(self, alternatives: Sequence[Any], weights: Sequence[float]) -> "Fitted":
        found = Fitted(*self)
        found.alternatives, found.weights = alternatives, weights
        return found

    def described(self, origin: str) -> "Fitted":
        return Fitted(self.value, origin).among(self.alternatives, self.weights)


def with_members(
    chosen: Mapping[str, Choice], members: Sequence[Settings], weights: Sequence[float]
) -> dict[str, Choice]:
    """Each member holds one alternative to every fitted setting."""
    return {
        name: choice.among([one[name] for one in members], weights) if isinstance(choice, Fitted) else choice
        for name, choice in chosen.items()
    }


def evenly(weights: Sequence[float] | Array, count: int) -> list[int]:
    """So many places, each as often as its weight says: systematic resampling."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count).tolist()


def interval(values: Array, weights: Sequence[float] | Array, points: Sequence[float] = (TAIL, 1 - TAIL)) -> Array:
    """The central 90%, or other quantiles, of weighted positive values, joined up by their normal scores."""
    order = np.argsort(values)
    shares = np.asarray(weights)[order]
    scores = special.ndtri(np.clip(np.cumsum(shares) - shares / 2, 1e-12, 1 - 1e-12))
    if list(weights) == WEIGHTS:  # each is a known quantile, which its share would place too near the middle
        scores = SCORES
    return np.exp(np.interp(special.ndtri(points), scores, np.log(values[order])))


def with_posterior(best: Fitted, log_evidence: Callable[[float], float], typical: float, decades: float) -> Fitted:
    """A noise level with its posterior's quantiles, within `decades` either side of a `typical` value.

    Where the rows say anything, the prior is all but flat in the logarithm. It decides only where the evidence
    levels off, as when there are more weights than rows.
    """

    def at(logs: Array) -> Array:
        return np.array([log_evidence(typical * np.exp(each)) for each in logs])

    top, reach = np.log(best.value / typical), decades * np.log(10)
    near = at(top + SHARP * np.array([-1, 0, 1]))
    if 2 * near[1] - near[0] - near[2] > 1:
        return best
    close = top + SHARP * np.sinh(np.linspace(-5, 5, 81))
    far = np.linspace(-reach, reach, 4 * int(decades) + 1)
    edges = np.sort(np.append(close, far[(far < close[0] - 0.3) | (far > close[-1] + 0.3)]))
    middles = (edges[1:] + edges[:-1]) / 2
    masses = special.softmax(at(middles) - np.log1p((middles / PRIOR_WIDTH) ** 2) + np.log(np.diff(edges)))
    scores = special.ndtri(np.clip(np.append(0, np.cumsum(masses)), 1e-12, 1 - 1e-12))
    return best.among((typical * np.exp(np.interp(SCORES, scores, edges))).tolist(), WEIGHTS)
