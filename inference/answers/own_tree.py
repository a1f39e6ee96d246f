"""The groups that PyMC itself adds to the posterior of a user's own model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from bayeszoo.data.dataset import Array
from bayeszoo.inference.own import OwnProblem

if TYPE_CHECKING:
    import xarray as xr


def untied(terms: Array, rng: Generator) -> Array:
    """(draws, rows) log likelihoods. az.loo fails on a row that no draw affects, so its last digits are stirred."""
    tied = np.flatnonzero(np.sum(terms <= terms.min(axis=0) + 1e-12, axis=0) > max(1, len(terms) / 100))
    terms = np.require(terms, float, "W")
    terms[:, tied] -= 1e-12 * np.clip(np.abs(terms[:, tied]), 1, 1e300) * rng.random((len(terms), len(tied)))
    return terms


def own_groups(problem: OwnProblem, posterior: xr.Dataset) -> tuple[dict[str, xr.Dataset], str]:
    """With why any is left out."""
    lacks = "The tree has only the posterior"
    if problem.declaration is None:
        return {}, f"{lacks}, since a saved run holds no code. For the rest, use bz.load(path, model=your_model)."
    if not (model := problem.declaration.model).observed_RVs:
        return {}, f"{lacks}, since nothing in the model is observed."
    if absent := [each.name for each in model.free_RVs if each.name not in posterior]:
        return {}, f"{lacks}, since the likelihood needs {', '.join(absent)}, which the draws do not hold."
    import pymc as pm
    import xarray as xr

    # The posterior's labels are text. PyMC needs the model's own, and ArviZ the same ones in every group.
    own = {dim: list(labels) for dim, labels in model.coords.items() if labels and dim in posterior.dims}
    free = xr.DataTree.from_dict({"posterior": posterior.assign_coords(own)[[each.name for each in model.free_RVs]]})
    groups, why, rng = {}, "", problem.rng("replicates")
    try:
        groups["log_likelihood"] = pm.compute_log_likelihood(
            free, model=model, extend_inferencedata=False, progressbar=False
        )
        for terms in groups["log_likelihood"].data_vars.values():
            terms.values = untied(terms.to_numpy().reshape(np.prod(terms.shape[:2]), -1), rng).reshape(terms.shape)
    except Exception as error:  # a user's model may fail in any way, which must not cost the posterior
        why = f"The tree has no log_likelihood, since PyMC could not work it out: {_first_line(error)}. "
    try:
        drawn = pm.sample_posterior_predictive(free, model=model, random_seed=rng, progressbar=False)
        groups |= {name: group.to_dataset() for name, group in drawn.children.items()}
    except Exception as error:
        why += (
            f"The tree has no posterior_predictive or observed_data, since PyMC could not draw: {_first_line(error)}."
        )
    labels = {dim: posterior[dim] for dim in posterior.coords}
    return {
        name: group.assign_coords({dim: each for dim, each in labels.items() if dim in group.dims})
        for name, group in groups.items()
    }, why.strip()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
