"""Introduction."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.random import Generator

from bayeszoo.analytic.tools.decisions import REJECT, decide
from bayeszoo.analytic.tools.information import entropy
from bayeszoo.api.run import Run
from bayeszoo.book import drawing as draw
from bayeszoo.book.drawing import BLUE, ORANGE, UNIT
from bayeszoo.book.experiment import (
    NOISE_SD,
    Lab,
    Result,
    companion,
    curves,
    estimate,
    experiment,
    marginal,
    predicted,
    rms,
    sine,
    with_targets,
)
from bayeszoo.data.dataset import Array
from bayeszoo.inference.problem import Problem
from bayeszoo.reports.figures import line, panel, swatch
from bayeszoo.reports.palette import INK, PALE, Look, look

TABLES = 50  # that an error is averaged over
ERRORS = [draw.stroke("error on the fitted rows", BLUE), draw.stroke("error on new rows", ORANGE)]


def _errors(lab: Lab, problems: list[Problem], likeliest: bool) -> Array:
    """(problems, 2): the RMS error on fitted rows and on new ones, over fresh noise at the same inputs."""
    x = problems[0].data.x[:, 0]
    tables, found = [lab.sinusoid(x)["t"] for _ in range(TABLES)], []
    for problem in problems:
        refits = [with_targets(problem, t) for t in tables]
        points: list[Any] = [companion(each).ml().draws if likeliest else each.reference.mode for each in refits]
        theta = {"w": np.concatenate([point["w"] for point in points])}
        astray = rms(curves(problem, theta, UNIT) - sine(UNIT))
        found.append((rms(curves(problem, theta, x) - tables), np.hypot(astray, NOISE_SD)))
    return np.array(found)


@experiment("1.4", "1.5")
def over_fitting(lab: Lab) -> Result:
    """Polynomials and over-fitting.

    Least squares on ten rows. Each added power lowers the error on those rows, until degree 9 passes through
    them all. The error on new rows, averaged here over 50 tables, turns up again while the weights explode.
    """
    problems = [lab.pose("curve-fitting", degree=degree) for degree in range(10)]
    points = [companion(problem).ml().draws for problem in problems]
    panels = []
    for degree in (0, 1, 3, 9):
        panels.append(draw.sine_panel(f"degree {degree}", problems[degree].data))
        panels[-1].plot(UNIT, curves(problems[degree], points[degree], UNIT)[0], color=INK)
    errors, largest = _errors(lab, problems, True), [np.abs(point["w"]).max() for point in points]
    scores, sizes = panel("", "degree", "RMS error"), panel("", "degree", "largest weight")
    scores.plot(errors, marker="o", markersize=4)
    sizes.semilogy(largest, color=INK, marker="o", markersize=4)
    numbers = {
        "best degree on new rows": errors[:, 1].argmin(),
        "error on new rows at degree 3": errors[3, 1],
        "error on new rows at degree 9": errors[9, 1],
        "error on fitted rows at degree 9": errors[9, 0],
        "largest weight at degree 9": largest[9],
    }
    return Result([*panels, scores, sizes], [draw.ROWS, draw.SINE, draw.stroke("fit", INK), *ERRORS], numbers)


@experiment("1.7", "1.8")
def ridge(lab: Lab) -> Result:
    """Ridge regression tames degree 9.

    The posterior mode, with λ = alpha/beta. Too small a penalty follows the noise, and too large a one
    flattens the curve. The errors are averaged over 50 tables.
    """
    logs = np.arange(-36, 3, 2)
    problems = [lab.pose("curve-fitting", degree=9, alpha=np.exp(log), beta=1) for log in logs]
    panels = []
    for index in (0, 9, 14, 18):
        panels.append(draw.sine_panel(f"ln λ = {logs[index]}", problems[index].data))
        panels[-1].plot(UNIT, predicted(problems[index], UNIT).function.mean, color=INK)
    errors = _errors(lab, problems, False)
    scores, sizes = panel("", "ln λ", "RMS error"), panel("", "ln λ", "largest weight")
    scores.plot(logs, errors)
    sizes.semilogy(logs, [np.abs(marginal(problem, "w").mean).max() for problem in problems], color=INK)
    numbers = {
        "best ln λ": logs[errors[:, 1].argmin()],
        "error on new rows there": errors[:, 1].min(),
        "at ln λ = -36": errors[0, 1],
        "at ln λ = 2": errors[-1, 1],
    }
    return Result([*panels, scores, sizes], [draw.ROWS, draw.SINE, draw.stroke("fit", INK), *ERRORS], numbers)


@experiment("1.15")
def biased_variance(lab: Lab) -> Result:
    """Maximum likelihood understates the variance.

    It measures the spread about the sample's own mean, which has already moved towards the rows. Over 2,000
    samples of N rows from a unit Gaussian, the estimate averages (N − 1)/N.
    """
    sizes, found = np.array([2, 3, 5, 10, 20]), []
    for size in sizes:
        problem = lab.pose("normal-gamma", {"x": lab.rng.normal(size=size)})
        refits = (companion(with_targets(problem, x)).ml() for x in lab.rng.normal(size=(2000, size)))
        found.append([1 / refit.draws["precision"][0] for refit in refits])
    means, errors = np.mean(found, axis=1), np.std(found, axis=1) / np.sqrt(2000)
    spread, average = panel("N = 5", "estimated variance", "samples"), panel("", "N", "mean estimate")
    spread.stairs(*np.histogram(found[2], 30), fill=True, color=PALE)
    spread.axvline(means[2], color=look("ml").color)
    spread.axvline(1, color=draw.GREEN)
    n = np.linspace(2, 20, 73)
    average.plot(n, (n - 1) / n, color=INK)
    average.axhline(1, color=draw.GREEN)
    average.errorbar(sizes, means, 2 * errors, color=look("ml").color, fmt="D", markersize=4)
    key = [draw.stroke("true variance", draw.GREEN), draw.stroke("ml, on average", look("ml").color)]
    numbers = {f"mean estimate at N = {sizes[index]}": means[index] for index in (0, 2, 4)}
    return Result([spread, average], [*key, draw.stroke("(N − 1)/N", INK)], numbers)


def curve_and_weights(run: Run, fit: Axes, weights: Axes, rng: Generator) -> None:
    """NUTS and ADVI over a curve fit's closed form. The README's picture is this too."""
    problem, pair = run.problem, np.ix_([1, 2], [1, 2])
    sampled, factorised = estimate(run).pooled, estimate(run, "advi").pooled["w"]
    draw.band(fit, UNIT, predicted(problem, UNIT).outcome)
    noise = rng.normal(0, problem.settings["beta"] ** -0.5, (len(sampled["w"]), 1))
    draw.band_of_draws(fit, UNIT, curves(problem, sampled, UNIT) + noise)
    draw.dots(fit, problem.data.x[:, 0], problem.data.target, size=5, label="data")
    exact = companion(problem).weights.posterior
    draw.cloud(weights, sampled["w"][:, 1:3], most=1000)
    for mass, label in zip(draw.MASSES, ("closed form, 50% and 90%", None), strict=True):
        draw.ellipse(weights, exact.mean[1:3], exact.covariance[pair], mass, color=INK, label=label)
    narrow = factorised.mean(axis=0)[1:3], np.cov(factorised.T)[pair]
    draw.ellipse(weights, *narrow, color=look("advi").color, linewidth=2.2, label="mean-field ADVI, 90%")


@experiment("1.17")
def bayesian_curve(lab: Lab) -> Result:
    """The Bayesian curve fit.

    Degree 9 again, averaged over all the weights that the rows allow, and it no longer over-fits. The weights
    are strongly correlated: NUTS fills their Gaussian, while mean-field ADVI finds only its centre.
    """
    run = lab.fit("curve-fitting", method="nuts,advi")
    fit, weights = panel("A new row", "x", "t"), panel("Two of the ten weights", "w[1]", "w[2]")
    curve_and_weights(run, fit, weights, lab.rng)
    sd = marginal(run.problem, "w").sd
    sampled, factorised = (estimate(run, method).pooled["w"].std(axis=0) / sd for method in run.fits)
    numbers = {
        "RMS distance of the mean from the sine": rms(predicted(run.problem, UNIT).outcome.mean - sine(UNIT)),
        "sd by nuts over the exact, at worst": sampled[np.argmax(abs(sampled - 1))],
        "sd by advi over the exact, at best": factorised.max(),
    }
    key = [
        draw.ROWS,
        draw.EXACT,
        draw.BAND,
        *draw.method_key("nuts"),
        draw.stroke("advi", look("advi").color),
    ]
    return Result([fit, weights], key, numbers)


@experiment("1.2.3")
def bootstrap(lab: Lab) -> Result:
    """The bootstrap beside the posterior.

    The mean of Michelson's 100 measurements, refitted to 2,000 resamples of the rows. With this many rows and
    a weak prior, the spread of the refits and the width of the posterior all but coincide.
    """
    problem = lab.pose("normal-gamma", y="speed")
    speeds, law = problem.data.target, marginal(problem, "mu")
    resamples = lab.rng.choice(speeds, (2000, len(speeds)))
    means = np.array([companion(with_targets(problem, x)).ml().draws["mu"][0] for x in resamples])
    rows, refits = panel("The rows", "speed − 299,000 km/s", "count"), panel("Their mean", "mu", "density")
    rows.stairs(*np.histogram(speeds, 15), fill=True, color=PALE)
    refits.stairs(*np.histogram(means, 30, density=True), **line("ml"), linewidth=1.5)
    mu = law.mean + law.sd * np.linspace(-4, 4, 101)
    refits.plot(mu, np.exp(law.logpdf(mu)), color=INK)
    key = [swatch("ml on resamples", look("ml")), draw.stroke("posterior", INK)]
    return Result([rows, refits], key, {"bootstrap sd": means.std(ddof=1), "posterior sd": law.sd})


@experiment("1.26")
def rejection(lab: Lab) -> Result:
    """Deciding, or declining to.

    A penguin's sex by logistic regression. Where neither class is more probable than 0.9, no decision is
    made. Raising that threshold buys fewer mistakes with more refusals; both are counted on the fitted rows.
    """
    problem = lab.pose("logistic-regression")
    data, thresholds = problem.data, np.linspace(0.5, 0.99, 50)
    grid = draw.plane(data.x.min(axis=0), data.x.max(axis=0), 41)
    chance = draw.over(grid, lambda x: predicted(problem, x).outcome.probabilities[:, 1])
    regions = draw.classes_panel("Threshold 0.9", data)
    regions.contourf(*grid.T.swapaxes(1, 2), chance, [0.1, 0.9], colors=PALE)
    regions.contour(*grid.T.swapaxes(1, 2), chance, [0.5], colors=INK, linewidths=1)
    fitted = predicted(problem, data.x).outcome.probabilities
    choices = np.array([decide(fitted, threshold=threshold).choice for threshold in thresholds])
    refused = np.mean(choices == REJECT, axis=1)
    wrong = np.mean(choices == 1 - data.target, axis=1) / (1 - refused)
    trade = panel("", "share of rows refused", "share of decisions wrong")
    trade.plot(refused, wrong, color=INK)
    numbers = {"wrong with no refusals": wrong[0], "wrong at 0.9": wrong[40], "refused at 0.9": refused[40]}
    return Result([regions, trade], [*draw.classes_key(data), swatch("refused", Look(PALE), "area")], numbers)


@experiment("1.30")
def spread_and_entropy(lab: Lab) -> Result:
    """Entropy measures spread.

    Four distributions over 30 states. The flatter one is, the more nats it takes on average to name its
    state, up to ln 30 for the uniform.
    """
    states, panels, numbers = np.arange(30), [], {}
    for name, width in {"narrow": 0.7, "middling": 2, "wide": 6, "uniform": np.inf}.items():
        heights = np.exp(-(((states - 14) / width) ** 2) / 2)
        numbers[name] = entropy(heights / heights.sum())
        panels.append(draw.tile(f"H = {numbers[name]:.2f}", "state", "probability"))
        panels[-1].bar(states, heights / heights.sum(), color=BLUE)
        panels[-1].set_ylim(0, 0.6)
    return Result(panels, [], numbers)
