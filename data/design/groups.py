"""The names and the sparse design of group effects, which run by grouping, then level, then coefficient."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from bayeszoo.data.core.grouping import Grouping
from bayeszoo.data.dataset import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class GroupDesign:
    groups: Sequence[Grouping]

    @cached_property
    def sd_names(self) -> list[str]:
        return [f"{name}|{group.name}" for group in self.groups for name in group.coefficients]

    @cached_property
    def corr_names(self) -> list[str]:
        return [f"{g.coefficients[a]},{g.coefficients[b]}|{g.name}" for g in self.groups for a, b in g.pairs]

    @cached_property
    def effect_names(self) -> list[str]:
        return [f"{name}|{g.name}={level}" for g in self.groups for level in g.levels for name in g.coefficients]

    @cached_property
    def sds(self) -> list[slice]:
        """Of each grouping."""
        return _runs([len(group.coefficients) for group in self.groups])

    @cached_property
    def effects(self) -> list[slice]:
        """Of each grouping."""
        return _runs([len(group.levels) * len(group.coefficients) for group in self.groups])

    @cached_property
    def blocks(self) -> list[slice]:
        """The runs of sds whose effects are correlated with each other, and with no others."""
        return _runs([size for group in self.groups for size in group.blocks])

    @cached_property
    def pairs(self) -> Array:
        """(2, correlations): the two sds of each, the earlier first."""
        pairs = [np.add(pair, own.start) for g, own in zip(self.groups, self.sds, strict=True) for pair in g.pairs]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2).T

    @cached_property
    def places(self) -> Array:
        """(rows, sds): the effect that each column of `x` multiplies."""
        return np.hstack(
            [
                own.start + group.index[:, None] * len(group.coefficients) + np.arange(len(group.coefficients))
                for group, own in zip(self.groups, self.effects, strict=True)
            ]
        ).astype(np.int64)

    @cached_property
    def x(self) -> Array:
        return np.hstack([group.x for group in self.groups])

    @cached_property
    def matrix(self) -> csr_array:
        """Z, of shape (rows, effects)."""
        from scipy.sparse import csr_array

        starts = self.x.shape[1] * np.arange(len(self.x) + 1)
        return csr_array((self.x.ravel(), self.places.ravel(), starts), (len(self.x), self.effects[-1].stop), copy=True)


def _runs(lengths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *accumulate(lengths)])]
