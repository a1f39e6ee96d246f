"""Each method's posterior over the reference's, one parameter at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeszoo.analytic.core.laws import Law
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.data.dataset import Array
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports import parameters
from bayeszoo.reports.document import Picture, Plate
from bayeszoo.reports.figures import LARGE, SMALL, line, mark, panel, plate, swatch
from bayeszoo.reports.palette import GREY, PALE, SHADE, Look, look

type Curve = tuple[Array, Array]
type Window = tuple[float, float]

BINS = 120
MOST_PANELS = 12
MOST_CURVES = 4  # beyond which samplers and the other methods are drawn apart


def places(reference: Reference) -> dict[str, tuple[str, int]]:
    """For each element's name, its variable and its index in that variable flattened."""
    return {
        element: (name, index)
        for name, quantity in reference.quantities.items()
        for index, element in enumerate(quantity.element_names(name))
    }


def element(estimate: Estimate, variable: str, index: int) -> Array:
    """Its (chain, draw) values."""
    return estimate.draws[variable].reshape(*estimate.shape, -1)[..., index]


def smoothed(values: Array, weights: Array | None, window: Window) -> Curve:
    """A kernel estimate, reflected at the extreme draws so that a boundary does not bend it."""
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights
    inside = (values >= window[0]) & (values <= window[1]) & (weights > 0)
    values, weights = values[inside], weights[inside]
    if not len(values):
        return np.empty(0), np.empty(0)
    low, span = values.min(), np.ptp(values) or (window[1] - window[0]) * 1e-6
    unit = (values - low) / span
    mass = np.histogram(unit, BINS, (0, 1), weights=weights)[0]
    quartiles = np.quantile(unit, [0.25, 0.75], weights=weights, method="inverted_cdf")
    width = np.ptp(quartiles) / 1.35 * (weights.sum() ** 2 / (weights**2).sum()) ** -0.2  # Silverman's
    return low + span * (np.arange(BINS) + 0.5) / BINS, _blurred(mass, width * BINS) * BINS / span


def _blurred(values: Array, width: float) -> Array:
    kernel = np.exp(-0.5 * (np.arange(-BINS, BINS + 1) / max(width, 0.1)) ** 2)
    return np.convolve(np.pad(values, BINS, "symmetric"), kernel / kernel.sum(), "valid")


def _of_law(law: Law, shape: tuple[int, ...], windows: Mapping[int, Window]) -> dict[int, Curve]:
    """From differences of the distribution function, which stay finite where a density does not."""
    edges = np.zeros((BINS + 1, math.prod(shape)))
    for index, window in windows.items():
        edges[:, index] = np.linspace(*window, BINS + 1)
    parts = np.array_split(edges.reshape(-1, *shape), 1 + min(edges.size // 2000, BINS))  # to bound memory
    with np.errstate(all="ignore"):
        below = np.concatenate([law.cdf(part) for part in parts]).reshape(edges.shape)
        heights = np.nan_to_num(np.diff(below, axis=0) / np.diff(edges, axis=0), posinf=0.0)
    middles = (edges[1:] + edges[:-1]) / 2
    return {index: (middles[:, index], heights[:, index]) for index in windows}


def _window(run: RunRecord, name: str) -> Window:
    """The bulk of the reference, widened for the methods that lie near it."""

    def reach(row: Mapping[str, float | None]) -> list[float]:
        low, middle, high = (row.get(key) for key in ("q05", "q50", "q95"))
        if low is None or middle is None or high is None:
            return [value] if (value := row.get("estimate")) is not None else []
        return [middle - 2.1 * (middle - low), middle + 2.1 * (high - middle)]

    others = [end for fit in run.fits.values() for end in reach(fit.parameters.get(name, {}))]
    ends = reach(parameters.best_known(run).get(name, {})) or others or [0.0]
    low, high = min(ends), max(ends)
    span = max(high - low, 1e-11 * abs(high)) or 1.0
    near = [low, high, *(end for end in others if low - span < end < high + span)]
    return min(near) - 0.04 * span, max(near) + 0.04 * span


def _of_laws(reference: Reference, laws: Mapping[str, Law | None], windows: Mapping[str, Window]) -> dict[str, Curve]:
    found, place = dict[str, Curve](), places(reference)
    for variable, quantity in reference.quantities.items():
        own = {place[name][1]: name for name in windows if place[name][0] == variable}
        if own and (law := laws.get(variable)) is not None:
            curves = _of_law(law, quantity.shape, {index: windows[name] for index, name in own.items()})
            noisy = law is quantity.law and np.isfinite(quantity.ess).any()
            found |= {own[at]: (x, _blurred(y, 1.5) if noisy else y) for at, (x, y) in curves.items()}
    return found


def _of_estimate(reference: Reference, estimate: Estimate, windows: Mapping[str, Window]) -> dict[str, Curve]:
    found, place = _of_laws(reference, estimate.marginals, windows), places(reference)
    for name in windows.keys() - found.keys():
        found[name] = smoothed(element(estimate, *place[name]).ravel(), estimate.weights, windows[name])
    return found


def _draw(axes: Axes, name: str, fits: Sequence[Fit], curves: Mapping[str, Curve], window: Window) -> Axes:
    peaks = {source: y.max(initial=0.0) for source, (_, y) in curves.items()}
    usual = peaks.get("reference") or min(filter(None, peaks.values()), default=1.0)
    top = 1.06 * min(max([usual, *peaks.values()]), 1.5 * usual)
    for source, (x, y) in curves.items():
        if source == "reference":
            axes.fill_between(x, y, facecolor=SHADE, linewidth=0)
        else:
            axes.plot(x, np.minimum(y, 2 * top), **line(source))
    points = [(fit.method, fit.parameters.get(name, {}).get("estimate")) for fit in fits]
    for level, (method, value) in enumerate(point for point in points if point[1] is not None):
        assert value is not None
        beyond = {"marker": "<" if value < window[0] else ">", "markerfacecolor": "white"}
        style: dict[str, Any] = mark(method) | ({} if window[0] <= value <= window[1] else beyond)
        axes.plot(np.clip(value, *window), top * (0.06 + 0.12 * level), clip_on=False, zorder=3, **style)
    axes.set(xlim=window, ylim=(0, top))
    return axes


def _key(fits: Sequence[Fit], grade: str) -> Iterator[Picture]:
    if grade != "none":
        yield swatch(f"reference ({grade})", Look(SHADE), "area")
    for fit in fits:
        yield swatch(fit.method, look(fit.method), "mark" if fit.estimate and fit.estimate.is_point else "line")


def densities(run: RunRecord) -> Iterator[Plate]:
    estimates = {name: fit.estimate for name, fit in run.fits.items() if fit.estimate is not None}
    sampled = [name for name, estimate in estimates.items() if estimate.kind in ("chains", "particles")]
    families = {"Posterior densities": list(estimates)}
    if sum(not estimate.is_point for estimate in estimates.values()) > MOST_CURVES and 0 < len(sampled) < len(
        estimates
    ):
        others = [name for name in estimates if name not in sampled]
        families = {"Posterior densities: samplers": sampled, "Posterior densities: other methods": others}
    names = parameters.chosen(run, MOST_PANELS if len(families) == 1 else 8)
    reference, windows = run.reference, {name: _window(run, name) for name in names}
    truths = _of_laws(reference, {name: each.law for name, each in reference.quantities.items()}, windows)
    for title, methods in families.items() if names and (truths or estimates) else ():
        fits, panels = [run.fits[method] for method in methods], []
        sources = {"reference": truths} | {
            method: _of_estimate(reference, estimates[method], windows)
            for method in methods
            if not estimates[method].is_point
        }
        for name, window in windows.items():
            curves = {source: found[name] for source, found in sources.items() if name in found}
            axes = panel(name, y=None, size=LARGE if len(names) < 3 else SMALL)
            panels.append(_draw(axes, name, fits, curves, window))
        yield plate(title, _caption(run, fits, len(names)), panels, _key(fits, run.truth["grade"]))


def _caption(run: RunRecord, fits: Sequence[Fit], shown: int) -> str:
    points = [fit.estimate.is_point for fit in fits if fit.estimate is not None]
    sentences = [
        "The grey shape is the reference: where each parameter probably lies." * (run.truth["grade"] != "none"),
        "Each curve is a method's answer; one far too narrow leaves through the top." * (not all(points)),
        "A mark is a method's single best value, and is a hollow arrow when off the scale." * any(points),
        parameters.choice_note(shown, len(run.truth["parameters"])),
    ]
    return " ".join(filter(None, sentences))


def errors(run: RunRecord) -> Iterator[Plate]:
    """Every parameter at once, for when the densities cannot show them all."""
    truth = run.truth["parameters"]
    fits = [fit for fit in run.fits.values() if fit.estimate is not None and not fit.estimate.is_point]
    if len(truth) <= MOST_PANELS or not fits or run.truth["grade"] == "none":
        return

    def middle_and_width(rows: Mapping[str, Mapping[str, float | None]]) -> Curve:
        low, middle, high = np.array([[rows[name][key] for name in truth] for key in ("q05", "q50", "q95")], float)
        return middle, high - low

    x = "parameter, in the model's order"
    shifts, ratios = (
        panel("Centre", x, "error of the median, in sd"),
        panel("Width", x, "90% interval ÷ reference's"),
    )
    for axes, ideal in ((shifts, 0), (ratios, 1)):
        axes.axhspan(ideal - 0.1, ideal + 0.1, color=PALE)
        axes.axhline(ideal, color=GREY, linewidth=0.7)
        axes.locator_params("x", integer=True)
    middle, width = middle_and_width(truth)
    for fit in fits:
        found, spread = middle_and_width(fit.parameters)
        with np.errstate(all="ignore"):
            for axes, values in ((shifts, 3.29 * (found - middle) / width), (ratios, spread / width)):
                axes.plot(np.arange(len(truth)) + 1, values, markersize=3, alpha=0.8, **mark(fit.method))
    caption = "One mark a parameter and method. The grey bands are within 0.1 sd and 10% of the reference."
    key = [swatch(fit.method, look(fit.method), "mark") for fit in fits]
    yield plate(f"All {len(truth):,} parameters", caption, [shifts, ratios], key)
