"""The values of a column at which its effect is worked out."""

from dataclasses import dataclass

import numpy as np

from bayeszoo.data.core.encoding import Variable
from bayeszoo.data.dataset import Array

FEW = 5  # values of a second column that are all shown
DIGITS = 12  # that are left of a column which was worked out from its transform


@dataclass(frozen=True, eq=False)
class Axis:
    variable: Variable
    numbers: Array  # as the model reads them: a label's index, or a date's days
    discrete: bool  # whether nothing lies between them: labels, or a column of two values

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def values(self) -> Array:
        """As the table has them: labels, `datetime64` or numbers."""
        variable = self.variable
        if variable.levels:
            return np.array(variable.levels, dtype=object)[self.numbers.astype(int)]
        if variable.kind == "date":
            moments = np.datetime64(variable.origin, "s") + np.round(86_400 * self.numbers).astype(int)
            return moments if np.any(self.numbers % 1) else moments.astype("datetime64[D]")
        return self.numbers

    @property
    def labels(self) -> list[str]:
        return [f"{value:.{DIGITS}g}" if isinstance(value, float) else str(value) for value in self.values]


def along(variable: Variable, values: Array, points: int) -> Axis:
    """Every label; every number if there are few; or else round numbers, from the least value to the greatest."""
    seen = np.unique(values)
    if variable.levels or len(seen) <= points:
        return Axis(variable, _tidy(seen), bool(variable.levels) or len(seen) <= 2)
    low, high = _tidy(seen[[0, -1]])
    steps = 10 ** np.floor(np.log10((high - low) / points)) * np.array([1, 2, 5, 10])
    step = steps[np.argmin(np.abs(np.log((high - low) / steps / points)))]
    inner = _tidy(step * np.arange(np.ceil(low / step + 0.25), np.floor(high / step - 0.25) + 1))
    return Axis(variable, np.unique([low, *inner, high]) + 0.0, False)


def few(variable: Variable, values: Array) -> Axis:
    """Every label; every number if there are few; or else the tenth, fiftieth and ninetieth percentiles."""
    seen = np.unique(values)
    if not variable.levels and len(seen) > FEW:
        seen = np.unique(np.quantile(values, [0.1, 0.5, 0.9], method="inverted_cdf"))
    return Axis(variable, _tidy(seen), True)


def _tidy(values: Array) -> Array:
    """With no rounding error in their last digits, unless those tell them apart."""
    rounded = np.array([float(f"{value:.{DIGITS}g}") for value in values])
    return rounded if len(np.unique(rounded)) == len(values) else values
