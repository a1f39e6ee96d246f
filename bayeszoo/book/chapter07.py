"""Sparse kernel machines."""

from typing import Any

import numpy as np

from bayeszoo.book import drawing as draw
from bayeszoo.book.drawing import RED, UNIT
from bayeszoo.book.experiment import (
    Lab,
    Numbers,
    Result,
    curves,
    estimate,
    experiment,
    marginal,
    predicted,
    rms,
    sine,
)
from bayeszoo.reports.figures import panel, swatch
from bayeszoo.reports.palette import INK, Look

BASIS: dict[str, Any] = {"kernel": "rbf", "lengthscale": 0.15, "intercept": False}


@experiment("7.9")
def sparsity(lab: Lab) -> Result:
    """The relevance vector machine keeps few rows.

    It starts with a bump on each of 50 rows, and a precision for each. The evidence sends most precisions to
    infinity, and the few bumps left fit nearly as well as a Gaussian process that keeps them all.
    """
    table = lab.sinusoid(np.linspace(0, 1, 50), 0.2)
    run, process = lab.fit("rvm", table, y="t", **BASIS), lab.pose("gp-regression", table, "t")
    function, vectors = predicted(run.problem, UNIT).function, np.ravel(run.problem.settings["vectors"])
    fit, weights = (
        draw.sine_panel("", run.problem.data, large=True),
        panel("", "x of a row", "its bump's weight"),
    )
    draw.band(fit, UNIT, function)
    draw.band_of_draws(fit, UNIT, curves(run.problem, estimate(run).pooled, UNIT))
    draw.dots(fit, vectors, np.interp(vectors, table["x"], table["t"]), color=RED, size=7, zorder=6)
    w = marginal(run.problem, "w").mean
    draw.dots(weights, np.setdiff1d(table["x"], vectors), np.zeros(50 - len(vectors)))
    weights.vlines(vectors, 0, w, color=RED)
    draw.dots(weights, vectors, w, color=RED, size=7)
    numbers = {
        "relevance vectors": len(vectors),
        "RMS distance from the sine": rms(function.mean - sine(UNIT)),
        "that of a Gaussian process": rms(predicted(process, UNIT).function.mean - sine(UNIT)),
    }
    key = [draw.ROWS, swatch("relevance vector", Look(RED), "mark"), draw.SINE, draw.EXACT, draw.BAND]
    return Result([fit, weights], [*key, *draw.method_key("nuts")], numbers)


@experiment("7.2.1")
def overconfidence(lab: Lab) -> Result:
    """The RVM is surest where it knows least.

    Far from the rows every bump has died away, so no choice of weights can move the function, and its band
    closes. A Gaussian process on the same rows returns to its prior's doubt.
    """
    x, table = np.linspace(-1, 2, 151), lab.sinusoid(np.linspace(0, 1, 25), 0.2)
    problems = {
        "RVM": lab.pose("rvm", table, "t", **BASIS),
        "Gaussian process": lab.pose("gp-regression", table, "t", lengthscale=0.2),
    }
    panels, numbers = [], Numbers()
    for name, problem in problems.items():
        function = predicted(problem, x).function
        panels.append(draw.sine_panel(name, problem.data, x, large=True, reach=2))
        draw.band(panels[-1], x, function)
        numbers |= {f"sd at x = 0.5, {name}": function.sd[75], f"sd at x = 2, {name}": function.sd[-1]}
    return Result(panels, [draw.ROWS, draw.SINE, draw.stroke("mean", INK), draw.BAND], numbers)
