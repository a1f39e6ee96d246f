"""What an engine returns: plain arrays, given labels only at the edge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from bayeszoo.analytic.core.laws import Law
from bayeszoo.analytic.core.reference import Draws
from bayeszoo.data.dataset import Array
from bayeszoo.inference.sampling.weights import log_mean, possible, resample

# "particles" are weighted by stats["log_weight"], if that is there, and independent but for those that share a
# stats["family"], such as the copies of one proposal.
# "mode" and "likelihood" are one point: the posterior mode, and the maximum-likelihood estimate.
type EstimateKind = Literal["chains", "particles", "approximation", "mode", "likelihood"]


@dataclass(frozen=True)
class Estimate:
    kind: EstimateKind
    draws: dict[str, Array]  # each (chain, draw, ...); a point is one chain of one draw
    stats: Mapping[str, Array] = field(default_factory=dict)  # each (chain, draw): diverging, energy, ...
    unconverged: str = ""  # why it cannot be trusted, and what to try; empty when it converged
    # The objective after each step, one curve a restart with the best first; or any other named series.
    history: Mapping[str, list[list[float]]] = field(default_factory=dict)
    figures: Mapping[str, float] = field(default_factory=dict)  # log_evidence, log_likelihood, pareto_k, ...
    # What figures["log_evidence"] is. An estimate comes with figures["log_evidence_error"].
    evidence: Literal["", "estimate", "bound", "approximation"] = ""
    marginals: Mapping[str, Law] = field(default_factory=dict)  # used instead of the draws, where known
    standard_errors: Draws = field(default_factory=dict)
    exact_on_gaussian: Literal["", "mean", "all"] = ""  # what this method must get right on a Gaussian
    log_ratios: Array | None = None  # ln p̃/q at an approximation's draws, from which its Pareto k is worked out
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # those that it fitted, and predicts with
    mode: Draws = field(default_factory=dict)  # one point; if it is there, predictions are linearised at it

    @property
    def shape(self) -> tuple[int, int]:
        chains, draws = next(iter(self.draws.values())).shape[:2]
        return chains, draws

    @property
    def is_point(self) -> bool:
        return self.kind in ("mode", "likelihood")

    @property
    def pooled(self) -> Draws:
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in self.draws.items()}

    @property
    def weights(self) -> Array | None:
        """Of the pooled draws, summing to one."""
        if "log_weight" not in self.stats:
            return None
        weights = np.exp(self.stats["log_weight"] - self.stats["log_weight"].max()).ravel()
        return weights / weights.sum()

    def resampled(self) -> "Estimate":
        """With equal weights of the same mean. Copies stay side by side, where an ESS counts them as one."""
        if "log_weight" not in self.stats:
            return self
        logs = possible(self.stats["log_weight"].ravel())
        chosen = resample(logs, len(logs), np.random.default_rng(0)).reshape(self.shape)
        stats = {name: values.ravel()[chosen] for name, values in self.stats.items()}
        draws = {name: values[chosen] for name, values in self.pooled.items()}
        return replace(self, draws=draws, stats=stats | {"log_weight": np.full(self.shape, log_mean(logs))})

    def transformed(self, function: Callable[[Draws], Draws]) -> "Estimate":
        return replace(self, draws=as_chains(function(self.pooled), self.shape[0]))


def as_chains(draws: Draws, chains: int = 1) -> dict[str, Array]:
    return {name: values.reshape(chains, -1, *values.shape[1:]) for name, values in draws.items()}
