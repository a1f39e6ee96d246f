"""Mixture models and EM."""

from contextlib import suppress

import numpy as np
from scipy.special import ndtri, softmax

from bayeszoo.analytic.core.algorithms import BreakdownError
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.book import drawing as draw
from bayeszoo.book import inside
from bayeszoo.book.drawing import BLUE, ORANGE
from bayeszoo.book.experiment import Lab, Result, experiment
from bayeszoo.reports.palette import INK, SERIES, look
from bayeszoo.reports.plots.figures import STRIP, panel, swatch


@experiment("9.7", section="9.2.1")
def collapse(lab: Lab) -> Result:
    """A component collapses.

    Maximum likelihood lets one component shrink onto a lone row, where the density can rise without limit. One
    step after the last shown its variance is zero. From the same start, EM for the posterior mode stays finite,
    because the prior resists a vanishing variance.
    """
    x, grid = np.append(ndtri((np.arange(15) + 0.5) / 15), 3.5), np.linspace(-3, 5, 801)
    problem = inside.problem_of(lab, "gaussian-mixture", {"x": x})
    mixture, near = inside.companion(problem), np.exp(-((x - x[-1]) ** 2) / 4)
    fit, widths = panel("The last step", "x", "density"), panel("Each step", "step", "sd of the narrower component")
    start, numbers = mixture.steps.moments(np.array([1 - near, near])), dict[str, float]()
    draw.dots(fit, x, np.full(len(x), -0.02))
    for objective in ("ml", "map"):
        color = look(objective).color
        em, state, points = mixture.em_with(objective, "standard"), start, list[Draws]()
        with suppress(BreakdownError):
            while len(points) < 60:
                points.append(em.finish(state, lab.rng, 1).draws)
                state, _ = em.step(state)
        sds = [point["precision"].max() ** -0.5 for point in points]
        here = np.sort(np.append(grid, points[-1]["mu"]))[:, None]  # a spike is narrower than any grid
        rows = problem.data.take(np.zeros(len(here), dtype=int))
        density = mixture.given(points[-1], rows).outcome.logpdf(here)[0]
        fit.plot(here, np.minimum(np.exp(density), 1), color=color)
        widths.semilogy(sds, color=color, marker="o", markersize=2.5)
        numbers |= {f"steps survived of 60, {objective}": len(points), f"last sd, {objective}": sds[-1]}
    fit.set_ylim(-0.05, 0.7)
    key = [draw.ROWS, swatch("maximum likelihood", look("ml").color), swatch("posterior mode", look("map").color)]
    return Result([fit, widths], key, numbers)


@experiment("9.8", section="9.2.2")
def old_faithful(lab: Lab) -> Result:
    """EM on Old Faithful, step by step.

    From a poor start, each component takes the rows that it explains best, and is refitted to them. No
    step lowers the likelihood. A row has the colour of its likelier component.
    """
    problem = inside.problem_of(lab, "gaussian-mixture")
    mixture, data = inside.companion(problem), problem.data
    standard = (data.x - data.x.mean(axis=0)) / data.x.std(axis=0)
    start = mixture.steps.moments(softmax(np.array([[-1.5, 1], [1.5, -1]]) @ standard.T, axis=0))
    em = mixture.em()
    path = inside.iterates(em, start)
    states, values = [start, *(state for state, _ in path)], np.array([value for _, value in path])
    turn, panels = int(np.argmax(values > (values[0] + values[-1]) / 2)), []
    for step in (0, turn // 2, turn, len(path) - 1):
        theta = em.finish(states[step], lab.rng, 1).draws
        owner = mixture.given(theta, data).outcome.responsibilities(data.x)[0].argmax(axis=1)
        panels.append(draw.tile(f"step {step + 1}", data.x_names[0], data.x_names[1]))
        for k, color in enumerate(SERIES[:2]):
            draw.dots(panels[-1], *data.x[owner == k].T, color=color, size=2)
            covariance = np.linalg.inv(theta["precision"][0, k])
            draw.ellipse(panels[-1], theta["mu"][0, k], covariance, 0.5, color=INK, linewidth=1)
    progress, sizes = (panel("", "step", y, STRIP) for y in ("log likelihood", "rows of each"))
    sizes.plot(np.arange(len(path)) + 1, [state.size for state in states[:-1]])
    progress.plot(np.arange(len(path)) + 1, values, color=look("em").color, marker="o", markersize=3)
    for axes in (progress, sizes):
        axes.locator_params("x", integer=True)
    numbers = {
        "first log likelihood": values[0],
        "last log likelihood": values[-1],
        "least gain in a step": np.diff(values).min(),
        "smaller weight": theta["pi"].min(),
    }
    key = [swatch(f"component {k}", color, "mark") for k, color in enumerate((BLUE, ORANGE))]
    return Result([*panels, progress, sizes], [*key, swatch("half of its mass", INK)], numbers)
