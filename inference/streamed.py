"""The PyMC density of a table that was read in chunks, from a few weighted rows that stand in for it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeszoo.data.dataset import Array, Columns, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.inference import rounding
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.optimize.mode import find_mode

PROBES = 4
NEWTON_STEPS = 3  # enough to find the posterior's place and scale


def of_every_row(density: Callable[[Dataset, Array | None], Density], data: Dataset, columns: Columns) -> Density:
    """The `density(rows, weights)` of all the fitted rows. Stand-ins must first prove right for the sample."""
    if (whole := data.whole) is None:
        return density(data, data.roles.get("weights"))
    held, rng = data.take(slice(None)), np.random.default_rng(0)
    sample = replace(held, whole=held.summarised(whole.discrete, whole.degree))
    condensed = density(*sample.weighted)
    mode = find_mode(condensed, condensed.start, NEWTON_STEPS)  # probes about the posterior mean the same in any units
    probes = mode.x + rng.standard_normal((PROBES, condensed.size)) @ mode.basis.T
    ours, theirs = (each.terms(probes)[:, :2].sum(axis=1) for each in (condensed, density(held, np.ones(1))))
    limits = rounding.of_sum(np.abs(ours), len(held))
    if not np.allclose(ours, theirs, rtol=0, atol=limits):
        nudged = (density(*rounding.nudged_rows(sample, columns, rng).weighted) for _ in range(rounding.NUDGES))
        limits += rounding.measured(ours, (each.terms(probes)[:, :2].sum(axis=1) for each in nudged))
    if not np.allclose(ours, theirs, rtol=0, atol=limits):
        raise InputError(
            "This model's likelihood needs more of the rows than their totals, so they cannot be read in "
            "chunks. Take streams=True out of its Columns."
        )
    return density(*data.weighted)
