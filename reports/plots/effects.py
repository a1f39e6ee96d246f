"""The expected target along a column, with its interval: in a report, or as a picture of its own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeszoo.inference.answers.effects import Effect
from bayeszoo.reports.document import Plate
from bayeszoo.reports.palette import SERIES, series
from bayeszoo.reports.plots import ticks
from bayeszoo.reports.plots.figures import LARGE, STRIP, label, panel, plate, swatch, whiskers
from bayeszoo.reports.text import capitalised, percent

MOST_LABELS = 30  # along a column of labels, past which only some are named
MOST_BANDS = 8  # in one panel, past which they would hide each other
STROKES = ("-", "--", ":")  # for when the colours run out
TALL = 12  # names in one column of a legend
ACROSS = 42  # letters of labels that fit side by side

type View = tuple[Effect, int | None]  # one panel: an effect and its outcome, or None for all the classes at once


def _views(effects: Sequence[Effect]) -> list[View]:
    """Classes share a scale, and so a panel, unless a second column needs the colours."""
    views: list[View] = []
    for effect in effects:
        together = effect.by is None and len(effect.outcomes) > 1 and np.allclose(effect.mean.sum(axis=0), 1)
        views += [(effect, None)] if together else [(effect, index) for index in range(len(effect.mean))]
    return views


def _names(effect: Effect, outcome: int | None) -> list[str]:
    """Of each curve in a panel. One that is alone has none."""
    if outcome is None:
        return list(effect.outcomes)
    return [] if effect.by is None else [f"{effect.by.name} = {value}" for value in effect.by.labels]


def _has_intervals(effect: Effect, outcome: int | None) -> bool:
    return effect.along.discrete or len(_names(effect, outcome)) <= MOST_BANDS


def _on_intervals(views: Sequence[View]) -> str:
    shown = [_has_intervals(*view) for view in views]
    if not any(shown):
        return "without intervals, which would hide each other"
    return f"with {percent(views[0][0].interval)} intervals" + " where there is room" * (not all(shown))


def _title(effect: Effect, outcome: int | None) -> str:
    return effect.outcomes[outcome] if effect.outcomes and outcome is not None else ""


def _on_its_side(effect: Effect) -> bool:
    names = effect.along.labels
    return effect.along.discrete and len(names) * (1 + max(map(len, names))) > ACROSS


def _height(effect: Effect, least: float) -> float:
    return max(least, 0.8 + 0.19 * min(len(effect.along.numbers), MOST_LABELS)) if _on_its_side(effect) else least


def _draw(axes: Axes, effect: Effect, outcome: int | None) -> None:
    along, sideways = effect.along, _on_its_side(effect)
    curves = np.stack([effect.mean, effect.low, effect.high], axis=2)
    curves = curves[:, 0] if outcome is None else curves[outcome]
    places = np.arange(len(along.numbers))
    for index, (mean, low, high) in enumerate(curves):
        look = series(index)
        if along.discrete:
            at = places + 0.5 * (index - (len(curves) - 1) / 2) / len(curves)
            whiskers(axes, at, mean, low, high, look, sideways)
            continue
        if _has_intervals(effect, outcome):
            axes.fill_between(along.numbers, low, high, facecolor=look.color, alpha=0.2, linewidth=0)
        axes.plot(along.numbers, mean, color=look.color, linewidth=1.8, linestyle=STROKES[index // len(SERIES) % 3])
    if along.discrete:
        step = math.ceil(len(places) / MOST_LABELS)
        (axes.yaxis if sideways else axes.xaxis).set_ticks(places[::step], [label(x, 22) for x in along.labels[::step]])
        axes.set(**{"ylim": (len(places) - 0.5, -0.5)} if sideways else {"xlim": (-0.5, len(places) - 0.5)})
    else:
        axes.margins(x=0)
        ticks.mark_variable(axes.xaxis, along.variable)


def _axis_titles(effect: Effect, quantity: str) -> tuple[str, str]:
    return (quantity, effect.along.name) if _on_its_side(effect) else (effect.along.name, quantity)


def _shared_limits(effects: Sequence[Effect], outcomes: slice | int) -> tuple[float, float] | None:
    """One scale lets effects be compared, unless it would flatten any of them."""
    lows, highs = np.array([(each.low[outcomes].min(), each.high[outcomes].max()) for each in effects]).T
    room = 0.05 * (highs.max() - lows.min())
    return (lows.min() - room, highs.max() + room) if (highs - lows).min() > room > 0 else None


def effects_plate(effects: Sequence[Effect], grouped: bool = False) -> Plate:
    """Of effects of one run."""
    views, panels, first = _views(effects), [], effects[0]
    for effect, outcome in views:
        height = _height(effect, (STRIP if len(views) > 1 else LARGE)[1])
        axes = panel(_title(effect, outcome), *_axis_titles(effect, ""), size=(LARGE[0], height))
        axes.set_label(label(f"{effect.quantity} by {effect.along.name}", 200))
        axes.locator_params(nbins=7)
        _draw(axes, effect, outcome)
        if shared := _shared_limits(effects, slice(None) if outcome is None else outcome):
            (axes.set_xlim if _on_its_side(effect) else axes.set_ylim)(shared)
        panels.append(axes)
    caption = "What the model expects on average if every row had that value and its other inputs were unchanged, "
    caption += f"{_on_intervals(views)}."
    caption += f" The average is over a random sample of {first.sampled:,} rows." * bool(first.sampled)
    caption += " This applies to the groups in the table; a new group would be less certain." * grouped
    names = next(filter(None, [_names(*view) for view in views]), list[str]())
    key = [swatch(name, series(index).color) for index, name in enumerate(names)]
    return plate(capitalised(first.quantity), caption, panels, key)


def figure(effects: Sequence[Effect]) -> Figure:
    """All of them in one picture, which explains itself. Make and save it inside `styled`."""
    views = _views(effects)
    across = min(len(views), 2)
    down, height = math.ceil(len(views) / across), max(_height(effect, 3.4) for effect in effects)
    whole = Figure(figsize=(5.6 * across, height * down + 0.3), layout="constrained")
    for place, (effect, outcome) in enumerate(views, start=1):
        axes = whole.add_subplot(down, across, place)
        for axis, title in zip((axes.xaxis, axes.yaxis), _axis_titles(effect, effect.quantity), strict=True):
            axis.set_major_formatter(ticks.InFull())
            axis.set_label_text(label(title))
        _draw(axes, effect, outcome)
        axes.set_title(label(_title(effect, outcome)))
        if names := _names(effect, outcome):
            curves = [each for each in axes.lines if each.get_marker() != "None" or not effect.along.discrete]
            beside: dict[str, Any] = (
                {"loc": "upper left", "bbox_to_anchor": (1, 1)} if MOST_BANDS < len(names) <= TALL else {}
            )
            axes.legend(
                curves, [label(name) for name in names], fontsize=9, ncols=math.ceil(len(names) / TALL), **beside
            )
    whole.suptitle(f"Averaged over the rows, {_on_intervals(views)}", fontsize=10)
    return whole
