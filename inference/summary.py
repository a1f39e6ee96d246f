"""Means, sds and quantiles of a reference or an estimate, one value for each element of each quantity."""

from collections.abc import Callable, Mapping

import numpy as np

from bayeszoo.analytic.core.laws import Law
from bayeszoo.analytic.core.reference import Reference
from bayeszoo.data.dataset import Array
from bayeszoo.inference.estimate import Estimate

type Columns = dict[str, Array]
type Parameters = dict[str, dict[str, float | None]]

QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}
STATISTICS = ("mean", "sd", *QUANTILES)


def _of_law(law: Law | None) -> Mapping[str, Array | float]:
    if law is None:
        return dict.fromkeys(STATISTICS, np.nan)
    return {"mean": law.mean, "sd": law.sd} | {key: law.quantile(p) for key, p in QUANTILES.items()}


def _of_draws(draws: Array, weights: Array | None) -> Mapping[str, Array | float]:
    with np.errstate(all="ignore"):
        mean = np.average(draws, axis=0, weights=weights)
        sd = np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=weights))
        points = np.quantile(draws, list(QUANTILES.values()), axis=0, method="inverted_cdf", weights=weights)
    return {"mean": mean, "sd": sd} | dict(zip(QUANTILES, points, strict=True))


def _side_by_side(reference: Reference, of: Callable[[str], Mapping[str, Array | float]]) -> Columns:
    found = {name: of(name) for name in reference.quantities}

    def column(key: str) -> Array:
        return reference.by_element(lambda name, _: found[name][key])

    return {key: column(key) for key in STATISTICS}


def _at(reference: Reference, point: Mapping[str, Array]) -> Array:
    return reference.by_element(lambda name, _: point[name][0] if name in point else np.nan)


def of_reference(reference: Reference) -> Columns:
    columns = _side_by_side(reference, lambda name: _of_law(reference.quantities[name].law))
    columns["mode"] = _at(reference, {} if reference.mode is None else reference.canonical(reference.mode))
    ess = reference.by_element(lambda _, quantity: quantity.ess)
    return columns | ({"mcse": columns["sd"] / np.sqrt(ess)} if np.isfinite(ess).any() else {})


def of_estimate(estimate: Estimate, reference: Reference) -> Columns:
    draws, known = estimate.pooled, estimate.marginals
    if estimate.is_point:
        errors = {"se": _at(reference, estimate.standard_errors)} if estimate.kind == "likelihood" else {}
        return {"estimate": _at(reference, draws)} | errors
    weights = estimate.weights
    columns = _side_by_side(
        reference, lambda name: _of_law(known[name]) if name in known else _of_draws(draws[name], weights)
    )
    if estimate.kind != "approximation":  # a sample has every moment, but estimates only those that exist
        no_mean = reference.by_element(lambda _, each: each.law is not None and np.isnan(each.law.mean))
        no_sd = reference.by_element(lambda _, each: each.law is not None and np.isnan(each.law.sd))
        columns["mean"][no_mean], columns["sd"][no_sd] = np.nan, np.nan
    return columns


def by_parameter(columns: Mapping[str, Array], reference: Reference) -> Parameters:
    """As the JSON has it: the model's parameters by name, with None for what does not exist."""
    shown = reference.by_element(lambda _, quantity: quantity.parameter)
    return {
        name: {key: float(values[index]) if np.isfinite(values[index]) else None for key, values in columns.items()}
        for index, name in enumerate(reference.element_names())
        if shown[index]
    }
