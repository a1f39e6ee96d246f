"""Classes: their shares, or their probability across the inputs."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.reports.document import Picture, Plate
from bayeszoo.reports.palette import INK, SHADE, Look, series
from bayeszoo.reports.plots.figures import LARGE, label, panel, plate, swatch
from bayeszoo.reports.plots.scene import Along, Scene, along_one_input, grid, has_labelled_inputs, only_inputs, overlay
from bayeszoo.reports.plots.ticks import mark_dates

MOST_CLASSES = 24
SIDE = 30  # of the grid over two inputs


def plates(scene: Scene) -> Iterator[Plate]:
    inputs = scene.data.x.shape[1]
    if not inputs and only_inputs(scene.data):
        yield _shares(scene)
        return
    if len(scene.data.labels) <= MOST_CLASSES and (along := along_one_input(scene)):
        yield (_curve if len(scene.data.labels) == 2 else _strips)(scene, along)
    elif (
        len(scene.data.labels) == 2 and inputs == 2 and only_inputs(scene.data) and not has_labelled_inputs(scene.data)
    ):
        yield _plane(scene)
    yield separation(scene)


def shares_plate(caption: str, names: list[str], seen: Array, predicted: Array, x: str) -> Plate:
    """Bars of observed shares, with the predicted ones marked on them."""
    axes = panel(x=x, size=(LARGE[0], 0.9 + 0.22 * max(len(names), 4)))
    axes.barh(range(len(names)), seen, color=SHADE)
    axes.plot(predicted, range(len(names)), "D", color=INK, markersize=5, clip_on=False)
    axes.set_yticks(range(len(names)), [label(name, 18) for name in names])
    axes.invert_yaxis()
    key = [swatch("data", SHADE, "area"), swatch("prediction", Look(INK, marker="D"), "mark")]
    return plate("The data and the prediction", caption, [axes], key)


def _shares(scene: Scene) -> Plate:
    data, predicted = scene.data, scene.best.probabilities(scene.at(np.empty((1, 0))))[0]
    seen = np.bincount(data.target.astype(int), minlength=len(predicted)) / len(data)
    shown = np.sort(np.argsort(-seen, kind="stable")[:MOST_CLASSES])
    caption = "The share of each class, and its probability in the next row."
    caption += f" These are the {len(shown)} commonest of {len(seen):,}." * (len(shown) < len(seen))
    names = [data.labels[index] if data.labels else str(index) for index in shown]
    x = f"share of {data.y_names[0]}"
    return shares_plate(scene.caption(caption, False), names, seen[shown], predicted[shown], x)


def _chance(data: Dataset) -> str:
    return f"probability that {data.y_names[0]} is {data.labels[1]}"


def _class_key(data: Dataset, shape: Literal["mark", "area"]) -> list[Picture]:
    return [swatch(f"{data.y_names[0]} is {name}", series(index), shape) for index, name in enumerate(data.labels)]


def _curve(scene: Scene, along: Along) -> Plate:
    data, x, rows = scene.data, along.x, along.rows
    axes = panel(x=along.name, y=_chance(data))
    others = {method: predict.probabilities(rows)[:, 1] for method, predict in scene.methods.items()}
    key = [swatch("data", INK, "mark"), *overlay(axes, x, scene.best.probabilities(rows)[:, 1], others)]
    axes.plot(along.seen, scene.rows.target, **scene.dots(alpha=0.5))
    mark_dates(axes.xaxis, data, along.name)
    caption = "The predicted probability along the input, with each row at 0 or 1 by its class."
    return plate("The data and the class probability", scene.caption(caption), [axes], key)


def _strips(scene: Scene, along: Along) -> Plate:
    data, likeliest = scene.data, scene.best.probabilities(along.rows).argmax(axis=1)
    axes = panel(x=along.name, y=data.y_names[0], size=(LARGE[0], 0.9 + 0.3 * max(len(data.labels), 4)))
    for index in range(len(data.labels)):
        axes.fill_between(along.x, index - 0.4, index + 0.4, where=(likeliest == index).tolist(), color=SHADE, lw=0)
    jitter = scene.best.problem.rng("report").uniform(-0.3, 0.3, len(scene.rows))
    axes.plot(along.seen, scene.rows.target + jitter, **scene.dots())
    axes.set_yticks(range(len(data.labels)), [label(name, 18) for name in data.labels])
    axes.invert_yaxis()
    mark_dates(axes.xaxis, data, along.name)
    caption = "The rows of each class along the input. A class is shaded where it is the likeliest."
    key = [swatch("data", INK, "mark"), swatch("likeliest class", SHADE, "area")]
    return plate("The data and the likeliest class", scene.caption(caption), [axes], key)


def _plane(scene: Scene) -> Plate:
    data, rows = scene.data, scene.rows
    across, up = np.meshgrid(*(grid(column, SIDE, scene.margin) for column in data.x.T))
    chance = scene.best.probabilities(scene.at(np.column_stack([across.ravel(), up.ravel()])))[:, 1]
    chance, axes = chance.reshape(SIDE, SIDE), panel(x=data.x_names[0], y=data.x_names[1])
    shades = LinearSegmentedColormap.from_list("", ["#a9cfe8", "white", "#f7d999"])
    axes.contourf(across, up, chance, [-1e-9, 0.1, 0.25, 0.5, 0.75, 0.9, 1 + 1e-9], cmap=shades)
    if chance.min() < 0.5 < chance.max():
        axes.contour(across, up, chance, [0.5], colors=INK, linewidths=1.2)
    for index in (0, 1):
        style = scene.dots(color=series(index).color, marker=series(index).marker, alpha=1)
        style.update(markeredgecolor=INK, markeredgewidth=0.3)
        axes.plot(*rows.x[rows.target == index].T, **style)
    mark_dates(axes.xaxis, data, data.x_names[0])
    mark_dates(axes.yaxis, data, data.x_names[1])
    caption = f"The shading is the {_chance(data)}, in steps at 10, 25, 50, 75 and 90%."
    key = [*_class_key(data, "mark"), swatch("even odds", INK)]
    return plate("The data and the class probability", scene.caption(caption), [axes], key)


def separation(scene: Scene) -> Plate:
    data, classes = scene.data, scene.rows.target.astype(int)
    chances, edges = scene.best.probabilities(scene.rows), np.linspace(0, 1, 21)
    if len(data.labels) == 2:
        axes, key = panel(x=_chance(data), y="rows"), _class_key(data, "area")
        for index in (0, 1):
            counts = np.histogram(chances[classes == index, 1].clip(0, 1), edges)[0]
            axes.bar(edges[:-1] + 0.014 + 0.022 * index, counts, 0.022, color=series(index).color)
    else:
        axes, key = panel(x="probability given to the row's own class", y="rows"), []
        axes.stairs(np.histogram(chances[np.arange(len(classes)), classes], edges)[0], edges, fill=True, color=SHADE)
    right = np.mean(chances.argmax(axis=1) == classes)
    caption = f"The likeliest class is right for {right:.0%} of these fitted rows; expect less on new ones."
    return plate("How well the classes separate", scene.caption(caption), [axes], key)
