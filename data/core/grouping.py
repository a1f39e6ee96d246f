"""The group terms of a formula, such as (1 + x | g), gathered by the column that makes the groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise

import numpy as np

from bayeszoo.data.core import Array


@dataclass(frozen=True, eq=False)
class Grouping:
    """Every coefficient that varies over one set of groups.

    A level may have no rows, as in a fold. New rows have the fitted levels first, and then any that are new.
    """

    name: str  # "g", or "a:b" for b within a
    levels: tuple[str, ...]
    coefficients: tuple[str, ...]  # "Intercept", "x", ...
    blocks: tuple[int, ...]  # lengths of the runs of correlated coefficients: (2,) for (x|g), (1, 1) for (x||g)
    index: Array  # (rows,) integers: each row's place in `levels`
    x: Array  # (rows, coefficients): what each coefficient multiplies, so ones for the intercept

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The coefficients that have a correlation."""
        return [pair for ends in pairwise([0, *accumulate(self.blocks)]) for pair in combinations(range(*ends), 2)]

    @property
    def written(self) -> str:
        """As a formula would have it."""
        runs = (self.coefficients[slice(*ends)] for ends in pairwise([0, *accumulate(self.blocks)]))
        sides = (["1", *run[1:]] if run[0] == "Intercept" else ["0", *run] for run in runs)
        return " + ".join(f"({' + '.join(side)} | {self.name})" for side in sides)

    def take(self, rows: Array | slice) -> Grouping:
        return replace(self, index=self.index[rows], x=self.x[rows])

    def joined(self, more: Grouping) -> Grouping:
        """With new rows, whose levels begin with these."""
        return replace(more, index=np.concatenate([self.index, more.index]), x=np.concatenate([self.x, more.x]))
