"""Neural networks."""

import numpy as np

from bayeszoo.book import drawing as draw
from bayeszoo.book.experiment import Lab, Numbers, Result, estimate, experiment, rms, sine
from bayeszoo.reports.figures import line
from bayeszoo.reports.palette import PALE


@experiment("5.7.1")
def network(lab: Lab) -> Result:
    """A Bayesian neural network's predictive.

    Three tanh units. There is no closed form here, so nothing can confirm either answer. The evidence procedure
    linearises about one mode and tunes the priors, while NUTS roams the weights under fixed ones. Both are sure
    of the function among the rows, and unsure beyond them.
    """
    x, table = np.linspace(-0.5, 1.5, 41), lab.sinusoid(np.linspace(0, 1, 20), 0.2)
    settings = {"units": 3, "alpha_hidden": 1, "alpha": 0.5, "beta": 25, "center": 0.5, "scale": 0.25}
    care = {"nuts.target_accept": 0.95}
    run = lab.fit("neural-network", table, "evidence,nuts", y="t", at=x.tolist(), options=care, **settings)
    panels, numbers, among = [], Numbers(), abs(x - 0.5) <= 0.5
    for method in run.fits:
        y = estimate(run, method).pooled["y"]
        panels.append(draw.sine_panel(method, run.problem.data, x, large=True, reach=3.5))
        panels[-1].fill_between(x, *np.quantile(y, [0.05, 0.95], axis=0), color=PALE, linewidth=0, zorder=0)
        panels[-1].plot(x, y.mean(axis=0), **line(method))
        numbers |= {
            f"error among the rows, {method}": rms((y.mean(axis=0) - sine(x))[among]),
            f"sd among them, {method}": y.std(axis=0)[among].mean(),
            f"sd at the ends, {method}": y.std(axis=0)[[0, -1]].mean(),
        }
    return Result(panels, [draw.ROWS, draw.SINE, *draw.method_key(*run.fits), draw.BAND], numbers)
