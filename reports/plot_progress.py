"""How each method got there: ArviZ's plots of chains, and the history of an iteration."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.judge import health
from bayeszoo.inference.record import RunRecord
from bayeszoo.reports.document import Plate
from bayeszoo.reports.figures import LARGE, SMALL, panel, plate, swatch
from bayeszoo.reports.palette import GREY, INK, SHADE, Look, look, series
from bayeszoo.reports.plot_marginals import element, places

PARAMETERS = 2  # whose chains are drawn
MOST_STEPS = 1000  # of a curve
MOST_RANKS = 500  # in each chain
MOST_CURVES = 12
LEAST_DRAWS = 50


def _slowest(run: RunRecord, fit: Fit) -> dict[str, Array]:
    """The (chain, draw) values of the parameters that mixed worst."""
    assert fit.estimate is not None
    found, place = {}, places(run.reference)
    for name in sorted(fit.parameters, key=lambda name: fit.parameters[name].get("ess") or np.inf):
        values = element(fit.estimate, *place[name])
        if np.isfinite(values).all() and np.ptp(values) > 0:
            found[name] = values
        if len(found) == PARAMETERS:
            break
    return found


def _by_arviz(plot: str, axes: Sequence[Axes], draws: Sequence[Array], diverging: Array | None, **options: Any) -> None:
    """On our own axes, which keeps pyplot out of it."""
    import arviz_plots
    import xarray as xr

    dims, each = ("chain", "draw"), {"parameter": np.arange(len(draws))}
    index = {dim: np.arange(size) for dim, size in zip(dims, draws[0].shape, strict=True)}
    posterior = xr.Dataset({"value": ((*dims, *each), np.stack(draws, axis=-1))}, index | each)
    stats = xr.Dataset({} if diverging is None else {"diverging": (dims, diverging)}, index)
    plots = xr.Dataset({"plot": ("parameter", np.array(axes, dtype=object))}, each)
    colors = [series(chain).color for chain in index["chain"]]
    by_chain = {"aes": {"color": ["chain"], "overlay": ["chain"]}, "color": colors} if plot != "plot_ess" else {}
    collection = arviz_plots.PlotCollection(posterior, xr.DataTree(plots), backend="matplotlib", **by_chain)
    visuals = {"title": False, "xlabel": False} | options.pop("visuals")
    tree = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats})
    getattr(arviz_plots, plot)(
        tree, sample_dims=dims, plot_collection=collection, backend="matplotlib", visuals=visuals, **options
    )


def chains(run: RunRecord, fit: Fit) -> Iterator[Plate]:
    estimate = fit.estimate
    if estimate is None or estimate.kind != "chains" or not (slowest := _slowest(run, fit)):
        return
    # The plots that cost most are left out for a further sampler that is known to be right.
    first = next(each for each in run.fits.values() if each.estimate and each.estimate.kind == "chains")
    in_full = fit is first or fit.verdict != "agrees"
    (count, length), draws = estimate.shape, list(slowest.values())
    size = SMALL if len(draws) > 1 else (LARGE[0], SMALL[1])
    key = [swatch(f"chain {chain}", series(chain)) for chain in range(count)] if count <= 8 else []

    step, diverging = -(-length // MOST_STEPS), estimate.stats.get("diverging")
    if diverging is not None:
        diverging = np.logical_or.reduceat(diverging.astype(bool), np.arange(0, length, step), axis=1)
    axes = [panel(name, "draw" if step == 1 else f"draw ÷ {step}", size=size) for name in slowest]
    visuals: dict[str, Any] = {"trace": {"width": 0.4, "alpha": 0.7}, "divergence": {"color": INK}}
    _by_arviz("plot_trace", axes, [values[:, ::step] for values in draws], diverging, visuals=visuals)
    which = "The parameters with the fewest effective draws. " * (len(fit.parameters) > len(draws))
    ticks = " Black ticks are divergences." * bool(diverging is not None and diverging.any())
    yield plate("Trace", f"{which}Healthy chains overlap, with no drift and no flat stretch.{ticks}", axes, key)
    if length < LEAST_DRAWS:
        return

    if count > 1 and in_full:
        axes = [panel(name, "fractional rank", size=size) for name in slowest]
        visuals = {
            "ecdf_lines": {"width": 0.9},
            "remove_axis": False,
        }
        options = {"method": "mtc_c", "thin": False, "envelope_prob": 0.99, "visuals": visuals}
        _by_arviz("plot_rank", axes, [values[:, :: -(-length // MOST_RANKS)] for values in draws], None, **options)
        caption = (
            "How far each chain's ranks are from evenly spread. Healthy chains wander near zero; "
            "where p is below 0.01, marks show where they differ."
        )
        yield plate("Rank", caption, axes, key)

    axes = [panel(name, "quantile", size=size) for name in slowest]
    visuals = {
        "ylabel": False,
        "ess": {"color": look(fit.method).color, "size": 14},
        "min_ess": {"color": GREY},
    }
    _by_arviz(
        "plot_ess",
        axes,
        draws,
        None,
        kind="local",
        n_points=10,
        relative=False,
        min_ess=health.ESS,
        visuals=visuals,
    )
    for each in axes:
        each.set_ylim(0, 1.08 * each.get_ylim()[1])
    caption = f"How many independent draws each tenth of the posterior is worth. The line is at {health.ESS}."
    yield plate("Effective sample size", caption, axes)

    energy = estimate.stats.get("energy")
    if in_full and energy is not None and np.isfinite(energy).all() and np.ptp(energy) > 0:
        yield _energy(energy, look(fit.method).color)


def _energy(energy: Array, color: str) -> Plate:
    import arviz_plots
    import xarray as xr

    axes, kinds = panel(x="energy", y=None, size=(LARGE[0], SMALL[1])), ["marginal", "transition"]
    plots = xr.Dataset({"plot": ("column", np.array([axes], dtype=object))}, {"column": ["energy"]})
    layout = xr.Dataset({"Energy": (("column", "energy"), [[0, 0]])}, {"column": ["energy"], "energy": kinds})
    collection = arviz_plots.PlotCollection(
        layout, xr.DataTree(plots), backend="matplotlib", aes={"color": ["energy"]}, color=[GREY, color]
    )
    index = {"chain": np.arange(len(energy)), "draw": np.arange(energy.shape[1])}
    arviz_plots.plot_energy(
        xr.DataTree.from_dict({"sample_stats": xr.Dataset({"energy": (tuple(index), energy)}, index)}),
        sample_dims=tuple(index),
        kind="kde",
        show_bfmi=False,
        plot_collection=collection,
        backend="matplotlib",
        visuals={"legend": False, "title": False, "remove_axis": False},
    )
    caption = "If the steps are much narrower than the energy's spread, the tails are hard to reach."
    key = [swatch("energy, about its mean", Look(GREY)), swatch("step between draws", Look(color))]
    return plate("Energy", caption, [axes], key)


def histories(run: RunRecord, fit: Fit) -> Iterator[Plate]:
    for name, every in fit.estimate.history.items() if fit.estimate is not None else ():
        curves = [np.asarray(curve, dtype=float) for curve in every[:MOST_CURVES] if np.isfinite(curve).sum() > 1]
        if not curves:
            continue
        assert fit.estimate is not None
        sampled, color = fit.estimate.kind in ("chains", "particles"), look(fit.method).color
        axes = panel(x="step", y=name, size=(LARGE[0], 2.1), left=0.2)
        for order, curve in enumerate(curves):
            steps = np.unique(np.linspace(0, len(curve) - 1, MOST_STEPS).round().astype(int))
            style: dict[str, Any] = {"color": color, "zorder": 3} if sampled or not order else {"color": SHADE}
            axes.plot(steps + 1, curve[steps], marker="." if len(curve) < 30 else "", linewidth=1.2, **style)
        low, high = axes.get_ylim()
        axes.ticklabel_format(axis="y", useOffset=bool(high - low < 3e-6 * abs(high)))  # while six digits do
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        key = [swatch("best start", Look(color)), swatch("other starts", Look(SHADE))]
        caption = "Its value at each step. A method that has converged ends level."
        if sampled:
            caption = "Its value at each step" + ", one curve for each chain or run" * (len(curves) > 1) + "."
        truth = run.truth.get("log_evidence")
        key = key if len(curves) > 1 and not sampled else []
        if name == "lower bound" and truth is not None and fit.estimate.evidence == "bound":
            axes.axhline(truth, color=INK, linewidth=0.8)
            key.append(swatch("the reference's log evidence", Look(INK)))
        yield plate(f"{fit.method}: {name}", caption, [axes], key)
