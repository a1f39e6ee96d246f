"""How each iterative method got there."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from bayeszoo.data.dataset import Array
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Picture, Plate
from bayeszoo.reports.figures import STRIP, panel, plate, swatch
from bayeszoo.reports.palette import INK, SHADE, Look, look

LEAST_STEPS, MOST_STEPS = 4, 1000  # of a curve: a start, a Newton step and its confirmation show nothing
MOST_CURVES = 12
LEAST_NATS = 0.1  # up a plot, or rounding would look like a climb


def histories(run: RunRecord) -> Iterator[Plate]:
    panels, key, truth = [], dict[Picture, None](), run.truth.get("log_evidence")
    for method, fit in run.fits.items():
        if (estimate := fit.estimate) is None:
            continue
        for name, every in estimate.history.items():
            curves = [np.asarray(curve, dtype=float) for curve in every[:MOST_CURVES]]
            if max((np.isfinite(curve).sum() for curve in curves), default=0) < LEAST_STEPS:
                continue
            restarts = len(curves) > 1 and estimate.kind not in ("chains", "particles")
            panels.append(_curves(f"{method}: {name}", curves, look(method).color, restarts))
            if restarts:
                key[swatch("starts other than the best", Look(SHADE))] = None
            if name.startswith(("log ", "lower bound")) and np.isfinite(end := curves[0][-1]):
                panels[-1].update_datalim([(1, end - LEAST_NATS), (1, end + LEAST_NATS / 4)])
            if name == "lower bound" and truth is not None and estimate.evidence == "bound":
                panels[-1].axhline(truth, color=INK, linewidth=0.8)
                key[swatch("the reference's log evidence", Look(INK))] = None
    if panels:
        yield plate("Step by step", "A method that climbs to its answer has converged if it ends level.", panels, key)


def _curves(title: str, curves: list[Array], color: str, restarts: bool) -> Axes:
    """Of restarts, the first is the best."""
    axes = panel(title, "step", size=STRIP)
    for order, curve in enumerate(curves):
        steps = np.unique(np.linspace(0, len(curve) - 1, min(len(curve), MOST_STEPS)).round().astype(int))
        shade, layer = (SHADE, 2) if restarts and order else (color, 3)
        axes.plot(steps + 1, curve[steps], color=shade, zorder=layer, marker="." * (len(curve) < 30), linewidth=1.2)
    axes.locator_params("x", integer=True)
    return axes
