"""What the pictures of data and predictions share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeszoo.data.core import expression
from bayeszoo.data.core.encoding import columns_of
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.inference.predict.predictive import Predictor
from bayeszoo.reports.document import Picture
from bayeszoo.reports.palette import INK, TRACK, look
from bayeszoo.reports.plots.figures import line, swatch
from bayeszoo.reports.text import listed

HIDDEN = 0.015  # of the prediction's range: a curve that keeps so near to it lies within its width


@dataclass(frozen=True)
class Scene:
    data: Dataset
    rows: Dataset  # those of `data` that are drawn one by one
    best: Predictor
    methods: Mapping[str, Predictor]
    interval: float
    margin: float = 0.06  # how far predictions go beyond the inputs, as a share of their range

    def caption(self, text: str, thinned: bool = True) -> str:
        shown, count = len(self.rows if thinned else self.data), self.data.count
        some = f" A random {shown:,} of the {count:,} rows are shown." * (shown < count)
        return f"{text} Predictions use {self.best.source}.{some}"

    def dots(self, **style: Any) -> dict[str, Any]:
        """Keywords for `Axes.plot`: the more rows, the smaller and fainter."""
        size, alpha = (4.5, 0.9) if len(self.rows) < 60 else (3.5, 0.7) if len(self.rows) < 400 else (2.5, 0.5)
        common = {"color": INK, "marker": "o", "linestyle": "none", "markeredgewidth": 0, "zorder": 2.5}
        return common | {"markersize": size, "alpha": alpha} | style

    def at(self, x: Array) -> Dataset:
        """New rows with these inputs."""
        y = None if self.data.y is None else np.zeros((len(x), *self.data.y.shape[1:]))
        return replace(self.data.take(np.zeros(len(x), int)), x=x, y=y)


def overlay(axes: Axes, x: Array, best: Array, methods: Mapping[str, Array]) -> list[Picture]:
    """The prediction, broad and grey under the first method's curve and those that leave it; returns the key."""
    alike = [name for name in list(methods)[1:] if np.abs(methods[name] - best).max() <= HIDDEN * np.ptp(best)]
    color, drawn = TRACK if methods else INK, [name for name in methods if name not in alike]
    axes.plot(x, best, color=color, linewidth=4 if methods else 1.6)
    for name in drawn:
        axes.plot(x, methods[name], linewidth=1.3, scaley=False, **line(name))
    meaning = "prediction" + f", the same by {listed(alike, most=20)}" * bool(alike)
    return [swatch(meaning, color), *(swatch(name, look(name)) for name in drawn)]


def grid(values: Array, size: int, margin: float) -> Array:
    low, high = values.min(), values.max()
    room = margin * (high - low) if high > low else max(1.0, 1e-6 * abs(high))
    return np.linspace(low - room, high + room, size)


def one_input(data: Dataset) -> int | None:
    """The input from which a row's prediction follows, if there is one, as x is in y ~ x + log(x)."""
    if data.groups or data.roles.keys() & {"trials", "exposure", "offset", "se"}:
        return None
    if data.encoding is None:
        return 0 if data.x.shape[1] == 1 else None
    columns, formulas = columns_of(data.encoding.inputs), [feature.expression for feature in data.encoding.inputs]
    if any(each.levels for each in data.encoding.variables if each.name in columns):  # nothing lies between labels
        return None
    if len(formulas) == 1:
        return 0
    return formulas.index(columns[0]) if len(columns) == 1 and columns[0] in formulas else None


def along_one_input(scene: Scene, size: int = 160) -> tuple[int, Dataset] | None:
    """That input, and rows that run along it."""
    data = scene.data
    if (column := one_input(data)) is None:
        return None
    if data.encoding is None or data.x.shape[1] == 1:
        return 0, scene.at(grid(data.x[:, 0], size, scene.margin)[:, None])
    formulas = [feature.expression for feature in data.encoding.inputs]
    values = {str(formulas[column]): grid(data.x[:, column], size, margin=0)}
    x = np.column_stack([np.broadcast_to(expression.evaluate(formula, values), size) for formula in formulas])
    return column, scene.at(x[np.isfinite(x).all(axis=1)])
