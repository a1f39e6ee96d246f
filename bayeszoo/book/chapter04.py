"""Linear models for classification."""

import numpy as np
from scipy.special import expit
from scipy.stats import norm

from bayeszoo.book import drawing as draw
from bayeszoo.book.experiment import Lab, Result, draws, experiment, marginal
from bayeszoo.reports.palette import INK
from bayeszoo.reports.plots.figures import line, panel, swatch


@experiment("4.14")
def laplace(lab: Lab) -> Result:
    """Laplace against the true posterior.

    One logistic weight. Two rows that it can separate only rule out the negative values, so the posterior is
    lopsided and a Gaussian at its mode misses the bulk. Two hundred overlapping rows make it nearly Gaussian.
    """
    x = lab.rng.normal(size=200)
    tables = {2: {"x": [10.0, -10.0], "t": [1, 0]}, 200: {"x": x, "t": lab.rng.binomial(1, expit(x))}}
    panels, numbers = [], dict[str, float]()
    for rows, table in tables.items():
        run = lab.fit("logistic-regression", table, "nuts,laplace", y="t", alpha=1, intercept=False)
        truth, gaussian = marginal(run, "w"), run.summary().loc["w[x]", "laplace"]
        w, sampled = truth.mean[0] + truth.sd[0] * np.linspace(-4, 4, 201), draws(run, "w")
        panels.append(panel(f"{rows} rows", "w", "density"))
        draw.histogram(panels[-1], sampled)
        panels[-1].plot(w, np.exp(truth.logpdf(w[:, None])), color=INK)
        panels[-1].plot(w, norm.pdf(w, gaussian["mean"], gaussian["sd"]), **line("laplace"), linewidth=2)
        for method, mean in (("laplace", gaussian["mean"]), ("nuts", sampled.mean())):
            numbers[f"error of the mean in sd, {method} on {rows} rows"] = abs(mean - truth.mean[0]) / truth.sd[0]
    return Result(panels, [swatch("by quadrature", INK), draw.HISTOGRAM, *draw.method_key("laplace")], numbers)
