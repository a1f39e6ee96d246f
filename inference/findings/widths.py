"""A run whose intervals have another width."""

from dataclasses import replace

from bayeszoo.inference import summary
from bayeszoo.inference.answers.intervals import ends
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.record import RunRecord


def at_interval[R: RunRecord](run: R, interval: float) -> R:
    """Every summary keeps its quantiles, and gains those at the interval's ends."""
    wanted = ends(interval)
    if wanted == ends(run.interval):
        return run
    reference = run.reference

    def joined(old: summary.Parameters, more: summary.Statistics) -> summary.Parameters:
        rows = summary.by_parameter({key: more[key] for key in wanted}, reference)
        return {name: row | {key: row.get(key, rows[name][key]) for key in wanted} for name, row in old.items()}

    def widened(fit: Fit) -> Fit:
        if fit.estimate is None or fit.estimate.is_point or not fit.parameters:
            return fit
        return replace(fit, parameters=joined(fit.parameters, summary.of_estimate(fit.estimate, reference, wanted)))

    truth = {**run.truth, "parameters": joined(run.truth["parameters"], summary.of_reference(reference, wanted))}
    fits = {name: widened(fit) for name, fit in run.fits.items()}
    return replace(run, truth=truth, fits=fits, interval=float(interval))
