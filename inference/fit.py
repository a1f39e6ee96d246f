"""One method's result: its estimate, with the verdict on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.reference import Reference
from bayeszoo.inference.estimate import Estimate, as_chains
from bayeszoo.inference.judge.verdict import Check, Word
from bayeszoo.inference.summary import Parameters

if TYPE_CHECKING:
    import xarray as xr

PROPOSAL_GROUPS = ("proposals", "proposal_stats")


@dataclass(frozen=True)
class Fit:
    method: str
    verdict: Word
    reason: str
    checks: tuple[Check, ...] = field(default=(), repr=False)
    resolution: float | None = None
    seconds: float = 0.0
    parameters: Parameters = field(default_factory=dict, repr=False)
    estimate: Estimate | None = field(default=None, repr=False)  # None when it was skipped or it failed
    axes: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict, repr=False)  # by variable
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    first_try: Fit | None = field(default=None, repr=False)  # the shorter run that this one was to settle

    @cached_property
    def idata(self) -> xr.DataTree | None:
        """The draws as ArviZ takes them. A point is one draw of one chain.

        ArviZ reads no weights, so weighted draws are resampled. They are kept as they were in `PROPOSAL_GROUPS`.
        """
        if self.estimate is None:
            return None
        import xarray as xr

        weighted = self._groups(self.estimate, *PROPOSAL_GROUPS) if "log_weight" in self.estimate.stats else {}
        return xr.DataTree.from_dict(self._groups(self.estimate.resampled(), "posterior", "sample_stats") | weighted)

    def _groups(self, estimate: Estimate, of_draws: str, of_stats: str) -> dict[str, xr.Dataset]:
        import xarray as xr

        chains, draws = estimate.shape
        index = {"chain": np.arange(chains), "draw": np.arange(draws)}
        labels = {dim: list(names) for axes in self.axes.values() for dim, names in axes.items()}

        def dims(name: str, rank: int) -> tuple[str, ...]:
            return (*index, *self.axes.get(name, [f"{name}_dim_{axis}" for axis in range(rank - 2)]))

        variables = {name: (dims(name, values.ndim), values) for name, values in estimate.draws.items()}
        attrs = {"inference_library": "bayeszoo", "method": self.method}
        groups = {of_draws: xr.Dataset(variables, index | labels, attrs)}
        if estimate.stats:
            stats = {name: (tuple(index), values) for name, values in estimate.stats.items()}
            groups[of_stats] = xr.Dataset(stats, index)
        return groups


def drawn_from(reference: Reference, rng: Generator, draws: int = 1000, chains: int = 4) -> Fit | None:
    """Its own draws, as a fit has them. None if it has none."""
    if reference.draw is None or reference.grade == "none":
        return None
    estimate = Estimate("particles", as_chains(reference.canonical(reference.draw(rng, chains * draws)), chains))
    axes = {name: quantity.axes for name, quantity in reference.quantities.items()}
    return Fit("reference", "unverified", "", estimate=estimate, axes=axes)


def of_reference(reference: Reference, rng: Generator) -> xr.DataTree | None:
    """Its own draws, as ArviZ takes them. None if it has none."""
    fit = drawn_from(reference, rng)
    return None if fit is None else fit.idata
