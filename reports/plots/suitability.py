"""Figures for whether the model suits the data."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import special

from bayeszoo.data.dataset import Array
from bayeszoo.inference.record import RunRecord
from bayeszoo.inference.suitability import Examination
from bayeszoo.inference.suitability.residuals import TOGETHER
from bayeszoo.reports.palette import GREY, INK, PALE
from bayeszoo.reports.plots.figures import label, panel, styled

type Drawn = tuple[str, str, Axes]

MOST_POINTS = 400
SHOWN_TABLES = 20


def figures(run: RunRecord) -> list[Drawn]:
    """A title, a caption and a panel for each kind of check that the run has."""
    checks = run.suitability.get("checks", ())
    made, failed = {row["name"] for row in checks}, [row["quantity"] for row in checks if not row["passed"]]
    found, drawn = Examination(run.problem, run.fits), list[Drawn]()
    blamed = [index for index, name in enumerate(found.names) for text in failed if text.endswith(name)]
    column = blamed[0] if blamed else 0
    with styled(), np.errstate(all="ignore"):
        if "LOO calibration" in made:
            drawn += _held_out(found, column, failed)
        if "posterior predictive" in made and found.from_posterior is not None:
            drawn.append(_beside(found, found.from_posterior, column, "Posterior", "should lie among"))
        if "prior predictive" in made:
            drawn.append(_beside(found, found.from_prior, column, "Prior", "should be within reach of"))
    return drawn


def _held_out(found: Examination, column: int, failed: list[str]) -> Iterator[Drawn]:
    assert found.scores is not None
    column = 0 if found.scores.of_density else column
    z, along = found.scores.values[:, column], found.directions(column)
    if along:
        name = next(name for name in (*failed, TOGETHER, *along) if name in along)
        x = along[name] if name == TOGETHER else found.rows.x[:, found.rows.x_names.index(name)]
        shown = np.union1d(_evenly(len(z), MOST_POINTS), np.argsort(-np.abs(z))[:10])
        axes = panel("", name, "error, in predictive sds")
        axes.axhspan(-1.645, 1.645, color=PALE, linewidth=0)
        axes.axhline(0, color=GREY, linewidth=0.7)
        axes.plot(x[shown], z[shown], "o", color=INK, markersize=3, alpha=0.7)
        caption = "Each row against its prediction from the others. Nine in ten belong in the band, in no pattern."
        if found.kind != "real":
            caption += " A class or a count fixes its error only within a range, so it is placed there at random."
        yield "Leave-one-out errors", caption, axes
    grid = np.linspace(0, 1, 201)
    excess = np.searchsorted(np.sort(special.ndtr(z)), grid, side="right") / len(z) - grid
    band, axes = 2.576 * np.sqrt(grid * (1 - grid) / len(z)), panel("", "predicted share", "observed − predicted share")
    axes.fill_between(grid, -band, band, color=PALE, linewidth=0)
    axes.plot(grid, excess, color=INK)
    caption = (
        "How each row ranks among its predictions from the others. If they are honest, the line stays near zero: "
        "chance keeps each point of it in the grey 99 times in 100."
    )
    yield "Leave-one-out calibration", caption, axes


def _beside(found: Examination, simulated: Array, column: int, source: str, expected: str) -> Drawn:
    rows, name, labels = len(found.rows), found.names[column], found.rows.labels
    observed = found.rows.outcome.reshape(rows, -1)[:, column]
    tables = simulated.reshape(len(simulated), rows, -1)[:SHOWN_TABLES, :, column]
    if found.kind == "classes":
        classes, axes = np.arange(min(len(labels) or 2, 12)), panel("", name, "share of rows")
        shares = np.mean(tables[..., None] == classes, axis=1)
        places = classes + np.linspace(-0.2, 0.2, len(tables))[:, None]
        axes.plot(places.ravel(), shares.ravel(), "o", color=GREY, markersize=3, alpha=0.5)
        axes.hlines(np.mean(observed[:, None] == classes, axis=0), classes - 0.3, classes + 0.3, color=INK)
        names = labels or ("0", "1")
        axes.set_xticks(classes, [label(names[index], max(4, 38 // len(classes))) for index in classes])
    else:
        shown, axes = _evenly(rows, 80), panel("", name, "share of rows below")
        heights = (shown + 0.5) / rows
        curves = [np.column_stack([np.sort(table)[shown], heights]) for table in tables]
        axes.add_collection(LineCollection(curves, colors=GREY, linewidths=0.7, alpha=0.4), autolim=False)
        axes.plot(np.sort(observed)[shown], heights, color=INK, marker="." if rows < 30 else "")
        # So that a few wild tables do not set the scale.
        ends = np.nanquantile(tables.min(axis=1), 0.25), np.nanquantile(tables.max(axis=1), 0.75)
        axes.update_datalim([(end, 0.5) for end in ends if np.isfinite(end)])
        axes.autoscale_view()
    caption = f"The data, in black, {expected} {len(tables)} tables simulated from the {source.lower()}, in grey."
    return f"{source} predictive check", caption, axes


def _evenly(size: int, most: int) -> Array:
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)
