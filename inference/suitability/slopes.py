"""Whether an input's slope differs between groups, where the formula gives them all the same one."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bayeszoo.data.core.grouping import Grouping
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.inference.judge.verdict import Check, at_least
from bayeszoo.inference.suitability.residuals import FAINT, LEVEL, MOST_INPUTS


def varying_slopes(rows: Dataset, z: Array) -> Iterator[Check]:
    """`z` has the rows' scores, which are independent and standard normal if the model is right."""
    found = [
        (_chance(z, x, grouping), name, grouping.name)
        for grouping in rows.groups
        for name, x in zip(rows.x_names[:MOST_INPUTS], rows.x.T, strict=False)
        if name not in grouping.coefficients
    ]
    if found := [each for each in found if not np.isnan(each[0])]:
        chance, name, groups = min(found)
        chance, detail = min(chance * len(found), 1.0), "no slope that the groups share differs between them"
        if chance < LEVEL:
            detail = (
                f"the slope of {name} differs between the groups of {groups}, so its interval is too narrow. Let it "
                f"vary, as in (1 + {name.partition('[')[0]} | {groups})"
            )
        yield at_least("varying slopes", f"{name}|{groups}", chance, LEVEL, detail)


def _chance(z: Array, x: Array, grouping: Grouping) -> float:
    """The p-value of the F test for a slope in each group, past a level in each and one slope for all."""

    def within(values: Array) -> Array:
        return values - (np.bincount(index, values) / np.bincount(index))[index]

    index = np.unique(grouping.index, return_inverse=True)[1]
    size, x, z = np.abs(x).max(), within(x), within(z)
    squares, products = np.bincount(index, x**2), np.bincount(index, x * z)
    varies = squares > (1e-9 * size) ** 2
    used, spare = varies.sum() - 1, len(z) - len(squares) - varies.sum()
    if used < 1 or spare < 2:
        return np.nan
    each = np.sum(products[varies] ** 2 / squares[varies])
    explained, left = each - products[varies].sum() ** 2 / squares[varies].sum(), z @ z - each
    if explained - used * left / spare < FAINT**2 * len(z):
        return 1.0
    return float(special.fdtrc(used, spare, explained / used / (left / spare)))
