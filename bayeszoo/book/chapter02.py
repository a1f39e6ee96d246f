"""Probability distributions."""

from typing import Any

import numpy as np

from bayeszoo.analytic.core.laws import Normal
from bayeszoo.analytic.tools.densities import histogram_density, kernel_density, neighbour_density
from bayeszoo.analytic.tools.gaussians import gaussian_conditional, gaussian_marginal
from bayeszoo.api.run import Run
from bayeszoo.book import drawing as draw
from bayeszoo.book.drawing import BLUE, GREEN, ORANGE, RED, UNIT
from bayeszoo.book.experiment import Lab, Numbers, Result, estimate, experiment, first, marginal, rms
from bayeszoo.book.targets import correlated
from bayeszoo.data.dataset import Array
from bayeszoo.inference.predictive import predictor
from bayeszoo.inference.problem import Problem
from bayeszoo.reports.figures import panel, swatch
from bayeszoo.reports.palette import DASHED, GREY, INK, SHADE, Look

TRUE = draw.stroke("the value that made the data", GREY)


def _log_density(problem: Problem, rows: int, theta: dict[str, Array]) -> Any:
    """After the first few rows."""
    density: Any = first(problem, rows).reference.log_density if rows else problem.companion.log_prior
    return density(theta)


def _updates(run: Run, name: str, grid: Array, truth: float, counts: tuple[int, ...]) -> Result:
    problem, panels = run.problem, []
    for rows in (0, *counts):
        panels.append(draw.tile(f"N = {rows}" if rows else "prior", name, None))
        panels[-1].plot(grid, np.exp(_log_density(problem, rows, {name: grid})), color=INK)
        panels[-1].set_ylim(bottom=0)
        draw.upright(panels[-1], truth)
    draw.histogram(panels[-1], sampled := estimate(run).pooled[name], 20)
    early, last = marginal(first(problem, counts[0]), name), marginal(problem, name)
    numbers = {
        f"sd at N = {counts[0]}": early.sd,
        f"sd at N = {counts[-1]}": last.sd,
        "sd by nuts": sampled.std(),
        "distance from the true value, in sd": abs(last.mean - truth) / last.sd,
    }
    return Result(panels, [draw.EXACT, draw.HISTOGRAM, TRUE], numbers)


@experiment("2.3")
def beta_updates(lab: Lab) -> Result:
    """A Beta learns a coin.

    Each toss adds one to a count, so every posterior is the next toss's prior. The coin shows heads with
    probability 0.7.
    """
    run = lab.fit("beta-bernoulli", {"x": lab.rng.binomial(1, 0.7, 50)}, a=2, b=2)
    return _updates(run, "mu", UNIT, 0.7, (1, 10, 50))


@experiment("2.2.1")
def dirichlet_updates(lab: Lab) -> Result:
    """A Dirichlet learns three shares.

    The same counting with three categories, whose shares are 0.5, 0.3 and 0.2. Two shares fix the third, so
    the density lives on a triangle. The contours hold 50% and 90% of it.
    """
    truth, grid, panels = np.array([0.5, 0.3, 0.2]), draw.plane((0.002, 0.002), (0.995, 0.995), 121), []
    table = {"x": lab.rng.choice(list("abc"), 100, p=truth)}
    run = lab.fit("dirichlet-categorical", table, alpha=2, categories=list("abc"))
    shares = np.dstack([grid, 1 - grid.sum(axis=-1)])
    inside = shares[..., 2] > 0
    for rows in (0, 5, 20, 100):
        heights = np.full(inside.shape, -np.inf)
        heights[inside] = _log_density(run.problem, rows, {"mu": shares[inside]})
        panels.append(draw.tile(f"N = {rows}" if rows else "prior", "mu[a]", "mu[b]"))
        panels[-1].plot([0, 1], [1, 0], color=SHADE, linewidth=1)
        draw.contours(panels[-1], grid, heights)
        draw.dots(panels[-1], *truth[:2], color=RED, size=4, zorder=5)
    draw.cloud(panels[-1], (sampled := estimate(run).pooled["mu"])[:, :2], most=200)
    early, last = marginal(first(run.problem, 5), "mu"), marginal(run.problem, "mu")
    numbers = {
        "sd at N = 5": early.sd[0],
        "sd at N = 100": last.sd[0],
        "sd by nuts": sampled[:, 0].std(),
        "distance from the true value, in sd": np.max(np.abs(last.mean - truth) / last.sd),
    }
    return Result(panels, [draw.EXACT, draw.CLOUD, swatch("true shares", Look(RED), "mark")], numbers)


@experiment("2.9")
def conditional_and_marginal(lab: Lab) -> Result:
    """A Gaussian's conditional and marginal.

    With correlation 0.8, learning that x[1] = 1 moves x[0] and narrows it. The histograms are all the NUTS
    draws, and those of them that fall within 0.15 of that line.
    """
    covariance, table, settings = correlated(0.8)
    x = estimate(lab.fit("linear-gaussian", table, draws=4000, **settings)).pooled["x"]
    joint, alone, grid = (
        panel("Joint", "x[0]", "x[1]"),
        panel("x[0]", "x[0]", "density"),
        np.linspace(-3.5, 3.5, 141),
    )
    draw.cloud(joint, x)
    for mass in draw.MASSES:
        draw.ellipse(joint, [0, 0], covariance, mass, color=INK)
    joint.axhline(1, color=RED)
    cases = {
        "marginal": (gaussian_marginal([0, 0], covariance, 0), x[:, 0], INK),
        "conditional": (gaussian_conditional([0, 0], covariance, 1, 1), x[abs(x[:, 1] - 1) < 0.15, 0], RED),
    }
    numbers = Numbers()
    for name, ((mean, variance), sampled, color) in cases.items():
        law = Normal(mean.item(), variance.item() ** 0.5)
        alone.plot(grid, np.exp(law.logpdf(grid)), color=color)
        alone.stairs(*np.histogram(sampled, 24, density=True), color=BLUE)
        numbers |= {
            f"{name} mean": mean.item(),
            f"{name} sd": float(law.sd),
            f"{name} sd by nuts": sampled.std(),
        }
    key = [
        draw.stroke("joint, and marginal", INK),
        draw.stroke("given x[1] = 1", RED),
        *draw.method_key("nuts"),
    ]
    return Result([joint, alone], key, numbers)


@experiment("2.12")
def mean_updates(lab: Lab) -> Result:
    """A Gaussian learns a mean.

    Precisions add: the prior's, and one more for each row. The posterior leaves the prior's guess of 0 for
    the data's 0.8, and narrows as it goes.
    """
    run = lab.fit("gaussian-mean", {"x": lab.rng.normal(0.8, 0.3, 20)}, sigma=0.3, mu0=0, sigma0=0.4)
    return _updates(run, "mu", np.linspace(-1.2, 1.4, 201), 0.8, (1, 4, 20))


@experiment("2.3.6")
def precision_updates(lab: Lab) -> Result:
    """A Gamma learns a precision.

    Each row adds a half to the shape, and half its squared distance from the known mean to the rate. A spread
    is learnt slowly: 100 rows still leave about 14% of doubt.
    """
    run = lab.fit("gaussian-precision", {"x": lab.rng.normal(0, 0.5, 100)}, mu=0, a0=2, b0=1)
    return _updates(run, "precision", np.linspace(0.01, 8, 161), 4, (3, 20, 100))


@experiment("2.16")
def outliers(lab: Lab) -> Result:
    """Student's t shrugs off outliers.

    Thirty rows about zero, and then three more near 9. They drag the Gaussian's centre and inflate its width.
    The t, with 4 degrees of freedom, puts them down to its tails.
    """
    clean = lab.rng.normal(0, 1, 30)
    grid, panels, centres = np.linspace(-5, 11, 161), [], []
    for title, x in {"Clean": clean, "With three outliers": np.append(clean, [8.5, 9, 10])}.items():
        gaussian, run = lab.pose("normal-gamma", {"x": x}), lab.fit("robust-regression", {"x": x}, y="x")
        panels.append(panel(title, "x", "predictive density"))
        draw.dots(panels[-1], x, np.full(len(x), -0.012))
        rows = run.problem.data.take(np.zeros(len(grid), dtype=int))
        sources = {
            ORANGE: predictor(gaussian, {}),
            INK: predictor(run.problem, {}),
            BLUE: predictor(run.problem, run.fits, "nuts"),
        }
        for color, source in sources.items():
            density = np.exp(source(rows).outcome.logpdf(grid))
            panels[-1].plot(grid, density, color=color, linestyle=(0, DASHED) if color == BLUE else "-")
        centres.append([marginal(gaussian, "mu").mean, marginal(run.problem, "w").mean[0]])
    moves = np.subtract(centres[1], centres[0])
    key = [
        draw.ROWS,
        draw.stroke("Gaussian", ORANGE),
        draw.stroke("t, by quadrature", INK),
        draw.stroke("t, by nuts", BLUE, DASHED),
    ]
    return Result(panels, key, {"the Gaussian's centre moves": moves[0], "the t's centre moves": moves[1]})


@experiment("2.24", "2.25", "2.26")
def nonparametric(lab: Lab) -> Result:
    """Histograms, kernels and nearest neighbours.

    Each has one knob for smoothness. Too little shows the sample's accidents, and too much merges the two
    peaks. The bars average the error over 40 samples of 100 rows.
    """
    parts, grid = Normal(np.array([0.3, 0.75]), np.array([0.1, 0.08])), np.linspace(0, 1, 201)
    truth, shares = np.exp(parts.logpdf(grid[:, None])) @ [0.35, 0.65], [0.35, 0.65]
    picks = lab.rng.choice(2, (40, 100), p=shares)
    samples = lab.rng.normal(parts.mean[picks], parts.sd[picks])
    estimators: dict[str, tuple[Any, str, tuple[float, ...]]] = {
        "histogram": (histogram_density, "width", (0.015, 0.08, 0.5)),
        "kernel": (kernel_density, "bandwidth", (0.005, 0.04, 0.25)),
        "neighbours": (neighbour_density, "k", (4, 20, 80)),
    }
    panels, numbers, words = [], Numbers(), ("rough", "between", "smooth")
    for name, (density, knob, values) in estimators.items():
        errors = [rms(np.array([density(x, grid, value) for x in samples]) - truth) for value in values]
        numbers |= {f"{name}, {word}": error for word, error in zip(words, errors, strict=True)}
        for value in values:
            panels.append(draw.tile(f"{name}, {knob} {value}", "x", "density"))
            panels[-1].plot(grid, truth, color=GREEN, linestyle=(0, DASHED), linewidth=1)
            panels[-1].plot(grid, density(samples[0], grid, value), color=INK, linewidth=1)
            panels[-1].set_ylim(0, 6)
        panels.append(draw.tile(name, "", "RMS error"))
        panels[-1].bar(range(3), errors, color=SHADE)
        panels[-1].set_xticks(range(3), [f"{value:g}" for value in values])
    return Result(panels, [draw.stroke("true density", GREEN, DASHED), draw.stroke("estimate", INK)], numbers)
