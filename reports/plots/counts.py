"""Counts whose expectation differs from row to row, by their inputs, groups, trials or exposure."""

from typing import cast

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.laws import Law
from bayeszoo.analytic.core.tabulated import Blend
from bayeszoo.data.dataset import Array
from bayeszoo.inference.answers.intervals import ends
from bayeszoo.reports.document import Plate
from bayeszoo.reports.palette import INK, SHADE, series
from bayeszoo.reports.plots.figures import panel, plate, swatch
from bayeszoo.reports.plots.scene import Scene
from bayeszoo.reports.plots.ticks import spread_counts
from bayeszoo.reports.text import percent

MOST_ROWS = 300


def _limits(law: Law, interval: float, rng: Generator) -> Array:
    """A blend's are simulated, since each step of a search would cost as much."""
    shares = list(ends(interval).values())
    if isinstance(law, Blend):
        return np.quantile(law.parts.draw(rng), shares, axis=0, method="inverted_cdf")
    return np.array([law.quantile(share) for share in shares])


def in_order(scene: Scene) -> Plate:
    scene, rng = scene.with_at_most(MOST_ROWS), scene.best.problem.rng("report")
    rows, name = scene.rows, scene.data.y_names[0]
    law, role = cast(Law, scene.best(rows).outcome), next(iter(rows.roles.keys() & {"trials", "exposure"}), None)
    size = np.ones(len(rows)) if role is None else np.where(rows.roles[role] > 0, rows.roles[role], np.nan)
    seen, expected, (low, high) = rows.target / size, law.mean / size, _limits(law, scene.interval, rng) / size
    order, at = np.lexsort([high - low, np.round(expected / np.nanmax(expected), 9)]), np.arange(len(rows)) + 1
    axes = panel(x="rows, by their prediction", y=name + {None: "", "trials": " per trial"}.get(role, f" per {role}"))
    axes.vlines(at, low[order], high[order], color=SHADE, linewidth=min(6, 300 / len(rows)))
    axes.plot(at, expected[order], "_" if len(at) < 30 else "-", color=series(0).color, markersize=12)
    axes.plot(at, seen[order], **scene.dots())
    axes.set_xlim(0.5 - 0.01 * len(at), 0.5 + 1.01 * len(at))
    axes.locator_params("x", integer=True)
    spread_counts(axes, axes.yaxis, np.nanmedian(seen))
    key = [
        swatch("data", INK, "mark"),
        swatch(f"{percent(scene.interval)} of new observations", SHADE, "area"),
        swatch("prediction", series(0).color),
    ]
    caption = f"If the model suits the data, at least about {percent(scene.interval)} of the rows lie in the grey."
    return plate("The data against the predictions", scene.caption(caption), [axes], key)
