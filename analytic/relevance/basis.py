"""The functions among which a relevance vector machine chooses, for regression and classification alike."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from bayeszoo.analytic.core.companion import Choice, Numbers, Points, Settings
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.core.reference import Draws, Reference
from bayeszoo.analytic.processes import kernels
from bayeszoo.analytic.relevance.defaults import candidate_vectors
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.bases import around
from bayeszoo.data.design.kernel_text import completed
from bayeszoo.data.design.matrices import Design, linear
from bayeszoo.data.errors import InputError


@dataclass(frozen=True)
class RelevanceBasis:
    data: Dataset
    _: KW_ONLY
    kernel: str
    intercept: bool
    learn_vectors: bool | None = None
    lengthscale: Numbers | None = None
    scales: Settings | None = None
    vectors: Points = ()
    alpha: float | Sequence[float | None] | None = None
    center: Numbers | None = None
    scale: Numbers | None = None

    @cached_property
    def design(self) -> Design:
        """Before pruning."""
        if self.kernel == "none":
            return linear(self.data, self.intercept, self.center, self.scale)
        kernel = completed(self.kernel, None, self.lengthscale, self.scales)
        return around(self.vectors, self.intercept, partial(kernels.matrix, kernel))

    def features(self, design: Design) -> Array:
        """At the fitted rows."""
        features = design.features(self.data.x)
        if not max(features.max(initial=0), -features.min(initial=0)) < 1e100:
            raise InputError("The kernel overflows on these inputs. Give it a larger lengthscale.")
        return features

    def of_kept(self, reference: Reference, design: Design) -> Reference:
        """For a pruned design, whose raw weights include those that are pruned."""
        kept, kind = np.flatnonzero(design.raw_map.any(axis=1)), "inputs" if self.kernel == "none" else "vectors"

        def canonical(draws: Draws) -> Draws:
            if design.variable in draws:
                return design.complete(draws)
            return draws | {design.variable: np.linalg.solve(design.raw_map[kept], draws["w"][:, kept].T).T}

        note = f"It keeps {design.raw_map.shape[1] - self.intercept} {kind}."
        return replace(reference, canonical=canonical, notes=(note,))

    def among_rows(self, limit: int) -> Self:
        """With the rows as its vectors, if those are to be learnt."""
        return replace(self, vectors=candidate_vectors(self.data.x, limit).tolist()) if self.learn_vectors else self

    def pruning(self, alpha: Array, origin: str, keep_vectors: bool) -> dict[str, Choice]:
        """The settings that hold these precisions. Vectors that the user did not give go with their weights."""
        if self.kernel == "none" or keep_vectors:
            return {"alpha": Fitted(listed(alpha), origin)}
        kept = np.isfinite(alpha)
        vectors = Fitted(np.array(self.vectors)[kept].tolist(), f"{origin}, among {len(alpha):,} rows")
        return {"alpha": Fitted(alpha[kept].tolist(), origin), "vectors": vectors}


def listed(alpha: Array) -> list[float | None]:
    """As the setting has them: None for a pruned weight."""
    return [value if value < np.inf else None for value in alpha.tolist()]
