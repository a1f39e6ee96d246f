"""Means, sds and quantiles of a reference or an estimate, one value for each element of each quantity."""

from collections.abc import Callable, Mapping

import numpy as np

from bayeszoo.analytic.core.laws import Law
from bayeszoo.analytic.core.reference import Quantity, Reference
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.estimate import Estimate

type Statistics = dict[str, Array]
type Quantiles = Mapping[str, float]  # each one's name and probability
type Parameters = dict[str, dict[str, float | None]]

QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}


def no_reference(density: Density, why: str = "the model has no companion") -> Reference:
    """What is known of a model's variables without its posterior: their labels, and the elements that have atoms."""
    scattered = density.start + np.random.default_rng(0).uniform(-2, 2, (16, density.size))
    quantities = {
        name: Quantity(None, density.axes[name], fixed=_has_ties(values))
        for name, values in density.constrain(scattered).items()
        if name in density.judged
    }
    return Reference("none", why, quantities)


def _has_ties(values: Array) -> Array:
    ordered = np.sort(values, axis=0)
    return np.isclose(ordered[1:], ordered[:-1], rtol=1e-13, atol=0).any(axis=0)


def _of_law(law: Law | None, quantiles: Quantiles) -> Mapping[str, Array | float]:
    if law is None:
        return dict.fromkeys(["mean", "sd", *quantiles], np.nan)
    return {"mean": law.mean, "sd": law.sd} | {key: law.quantile(p) for key, p in quantiles.items()}


def _of_draws(draws: Array, weights: Array | None, quantiles: Quantiles) -> Mapping[str, Array | float]:
    with np.errstate(all="ignore"):
        mean = np.average(draws, axis=0, weights=weights)
        sd = np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=weights))
        points = np.quantile(draws, list(quantiles.values()), axis=0, method="inverted_cdf", weights=weights)
    return {"mean": mean, "sd": sd} | dict(zip(quantiles, points, strict=True))


def _side_by_side(reference: Reference, of: Callable[[str], Mapping[str, Array | float]]) -> Statistics:
    found = {name: of(name) for name in reference.quantities}

    def column(key: str) -> Array:
        return reference.by_element(lambda name, _: found[name][key])

    return {key: column(key) for key in next(iter(found.values()))}


def _at(reference: Reference, point: Mapping[str, Array]) -> Array:
    return reference.by_element(lambda name, _: point[name][0] if name in point else np.nan)


def of_reference(reference: Reference, quantiles: Quantiles = QUANTILES) -> Statistics:
    statistics = _side_by_side(reference, lambda name: _of_law(reference.quantities[name].law, quantiles))
    statistics["mode"] = _at(reference, {} if reference.mode is None else reference.canonical(reference.mode))
    ess = reference.by_element(lambda _, quantity: quantity.ess)
    return statistics | ({"mcse": statistics["sd"] / np.sqrt(ess)} if np.isfinite(ess).any() else {})


def of_estimate(estimate: Estimate, reference: Reference, quantiles: Quantiles = QUANTILES) -> Statistics:
    draws, known = estimate.pooled, estimate.marginals
    if estimate.is_point:
        errors = {"se": _at(reference, estimate.standard_errors)} if estimate.kind == "likelihood" else {}
        return {"estimate": _at(reference, draws)} | errors
    weights = estimate.weights
    statistics = _side_by_side(
        reference,
        lambda name: _of_law(known[name], quantiles) if name in known else _of_draws(draws[name], weights, quantiles),
    )
    if estimate.kind != "approximation":  # a sample has every moment, but estimates only those that exist
        no_mean = reference.by_element(lambda _, each: each.law is not None and np.isnan(each.law.mean))
        no_sd = reference.by_element(lambda _, each: each.law is not None and np.isnan(each.law.sd))
        statistics["mean"][no_mean], statistics["sd"][no_sd] = np.nan, np.nan
    return statistics


def by_parameter(statistics: Mapping[str, Array], reference: Reference) -> Parameters:
    """As the JSON has it: the model's parameters by name, with None for what does not exist."""
    shown = reference.by_element(lambda _, quantity: quantity.parameter)
    return {
        name: {key: float(values[index]) if np.isfinite(values[index]) else None for key, values in statistics.items()}
        for index, name in enumerate(reference.element_names())
        if shown[index]
    }
