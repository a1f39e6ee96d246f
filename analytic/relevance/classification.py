"""A precision for each logistic weight, by the sequential algorithm on Laplace's method (PRML 7.2.3)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bayeszoo.analytic.classification import irls
from bayeszoo.analytic.relevance.sequential import move_for_rows
from bayeszoo.data.dataset import Array

# Each move shifts the Laplace approximation that proposed it, so a candidate could go in and out for ever.
MAX_ENTRIES = 3


class Sparse(NamedTuple):
    alpha: Array  # infinite for a candidate that is out
    w: Array  # the mode, which is zero there
    entries: Array  # how often each has been added
    log_evidence: float  # (7.114)
    gain: float  # that the last move promised; zero at the fixed point of (7.116)

    @property
    def kept(self) -> Array:
        return np.isfinite(self.alpha)


@dataclass(frozen=True)
class Pool:
    signed: Array  # every candidate, with the rows of class 0 negated
    held: Array  # the precisions of the first few, which always stay

    def start(self, precision: float = np.inf) -> Sparse:
        """With that precision for every candidate, so by default with none of them."""
        alpha = np.append(self.held, np.full(self.signed.shape[1] - len(self.held), precision))
        return self._at(alpha, np.zeros(len(alpha)), np.zeros(len(alpha)), np.inf)

    def step(self, fit: Sparse) -> Sparse:
        """Near the mode it is a regression on the targets (7.117), with a noise precision for each row."""
        a = self.signed[:, fit.kept] @ fit.w[fit.kept]
        miss = special.expit(-np.clip(a, -30, 30))
        noise = miss * special.expit(np.clip(a, -30, 30))
        free = (np.arange(len(fit.alpha)) >= len(self.held)) & (fit.kept | (fit.entries < MAX_ENTRIES))
        move = move_for_rows(self.signed, a + miss / noise, noise, fit.alpha, free)
        alpha = move.made(fit.alpha)
        return self._at(alpha, fit.w, fit.entries + (np.isfinite(alpha) & ~fit.kept), move.gain)

    def _at(self, alpha: Array, near: Array, entries: Array, gain: float) -> Sparse:
        kept, w = np.isfinite(alpha), np.zeros(len(alpha))
        if not kept.any():
            return Sparse(alpha, w, entries, -len(self.signed) * np.log(2), gain)
        signed = self.signed[:, kept]
        laplace = irls.maximise(signed, alpha[kept], near[kept])[0]
        w[kept] = laplace.mean
        return Sparse(alpha, w, entries, irls.laplace_evidence(signed, alpha[kept], laplace), gain)
