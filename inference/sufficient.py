"""A few weighted rows that give a PyMC model the same likelihood as all of its data.

The declaration stays as it is written, row by row, and a gradient costs the same at any number of rows.
These are candidates, from the model's structure: the density uses them only once it has confirmed them.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
from pytensor.compile import SharedVariable

from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.data.whole import Whole


def pseudo_rows(model: pm.Model) -> tuple[dict[Any, Array], Array] | None:
    """New values for some of the model's `pm.Data`, and the weight of each new row."""
    if len(model.observed_RVs) != 1:
        return None
    (observed,) = model.observed_RVs
    holder = model.rvs_to_values[observed]
    if not isinstance(holder, SharedVariable) or not holder.ndim:
        return None
    values = holder.get_value(borrow=True)
    per_row = [data for data in model.data_vars if data is not holder and _shape(data)[:1] == values.shape[:1]]
    op = observed.owner.op
    if not per_row and values.dtype.kind == "i":
        distinct, counts = np.unique(values, axis=0, return_counts=True)
        return {holder: distinct}, np.repeat(counts.astype(float), np.prod(values.shape[1 + op.ndim_supp :], dtype=int))
    if not per_row and (isinstance(op, pm.MvNormal) or (isinstance(op, pm.Normal) and values.ndim == 1)):
        points = _same_mean_and_scatter(values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
        return {holder: points}, np.full(len(points), len(values) / len(points))
    if isinstance(op, pm.Normal) and len(per_row) == 1 and per_row[0].ndim == 2:
        return _triangle(per_row[0], holder)
    return None


def of_every_row(density: Callable[[Dataset, Array | None], Any], data: Dataset) -> Any:
    """The `density(rows, weights)` of all the fitted rows. Stand-ins must first prove right for the sample."""
    if (whole := data.whole) is None:
        return density(data, None)
    held = data.take(slice(None))
    by_row = density(held, np.ones(1))
    condensed = density(*replace(held, whole=Whole.of(held, whole.discrete, whole.degree)).weighted)
    probes = by_row.start + np.random.default_rng(0).standard_normal((2, by_row.size))
    if not np.allclose(condensed.terms(probes), by_row.terms(probes), rtol=1e-6, atol=0):
        raise InputError(
            "This model's likelihood needs more of the rows than their totals, so they cannot be read in "
            "chunks. Take streams=True out of its Columns."
        )
    return density(*data.weighted)


def _shape(data: Any) -> tuple[int, ...]:
    return np.shape(data.get_value(borrow=True))


def _same_mean_and_scatter(rows: Array) -> Array:
    mean = rows.mean(axis=0)
    root = np.linalg.qr(rows - mean, mode="r")
    steps = root * np.sqrt(len(root) / len(rows))
    return np.vstack([mean + steps, mean - steps])


def _triangle(design: Any, targets: Any) -> tuple[dict[Any, Array], Array] | None:
    """Rotating the rows changes no sum of squares, and QR rotates all but a few of them to zero."""
    features, values = design.get_value(borrow=True), targets.get_value(borrow=True)
    rows, width = features.shape
    factor = np.empty((0, width + values[0].size))
    if rows <= factor.shape[1] + 1:
        return None
    for start in range(0, rows, 8192):
        block = np.column_stack([features[start : start + 8192], values[start : start + 8192]])
        factor = np.linalg.qr(np.vstack([factor, block]), mode="r")
    weights = np.append(np.ones(len(factor)), rows - len(factor))
    factor = np.vstack([factor, np.zeros(factor.shape[1])])
    replaced = {design: factor[:, :width], targets: factor[:, width:].reshape(-1, *values.shape[1:])}
    return replaced, np.repeat(weights, values[0].size)
