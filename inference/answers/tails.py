"""Which moments a function of the parameters lacks. A sample has them all, so its mean would be a number regardless."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayeszoo.analytic.core.laws import Beta, Gamma, Law, Normal, StudentT
from bayeszoo.data.core.expression import Expression, columns_in
from bayeszoo.data.dataset import Array

MARGIN = 0.2  # by which an index that is measured must pass a moment's order


@dataclass(frozen=True)
class Tails:
    """The index of each power law: P(x > t) falls as t to the minus `up`. Infinity where none is known."""

    up: float = np.inf
    down: float = np.inf
    zero: float = np.inf  # that of 1/|x|
    everywhere: bool = False  # whether it has a density at every number

    @property
    def order(self) -> float:
        """The moments of this order and above do not exist."""
        return min(self.up, self.down)


def of_element(law: Law | None, pick: Callable[[Array | float], float]) -> Tails:
    """`pick` gives the element's own value of anything that has the quantity's shape."""
    match law:
        case StudentT(dof, _, scale) if pick(scale) > 0:
            return Tails(pick(dof), pick(dof), everywhere=True)
        case Normal(_, scale):
            return Tails(everywhere=pick(scale) > 0)
        case Gamma(shape, _) | Beta(shape, _):
            return Tails(zero=pick(shape))
        case None:
            return Tails()
    index = 1 if np.isnan(pick(law.mean)) else 2 if np.isnan(pick(law.sd)) else np.inf
    return Tails(index, index if index < np.inf and pick(law.quantile(1e-4)) < 0 else np.inf)


def of_expression(expression: Expression, known: Mapping[str, Tails], value: Callable[[Expression], Array]) -> Tails:
    """`value` gives a part's draws. Parts that share a parameter may cancel, so nothing is claimed of them."""
    if not isinstance(expression, tuple):
        return known[expression] if isinstance(expression, str) else Tails()
    function, *parts = expression
    tails = [of_expression(part, known, value) for part in parts]
    tails = [replace(each, zero=1) if _crosses_zero(each, value(part)) else each for each, part in zip(tails, parts)]  # noqa: B905
    names = [set(columns_in(part)) for part in parts]
    match function, tails:
        case "exp" | "expm1", [inner]:
            return Tails(
                0 if inner.up < np.inf else np.inf, zero=0 if inner.down < np.inf and function == "exp" else np.inf
            )
        case "abs", [inner]:
            return Tails(inner.order, zero=inner.zero)
        case "sqrt", [inner]:
            return _power(inner, 0.5)
        case "**", [base, _] if not names[1]:
            return _power(base, float(value(parts[1])))
        case "**", [_, power] if not names[0] and (base_value := float(value(parts[0]))) > 0 and base_value != 1:
            return Tails(0 if (power.up if base_value > 1 else power.down) < np.inf else np.inf)
        case "/", [_, below] if names[0] & names[1] and below.zero == 1:
            # Unless the top vanishes with the bottom, as in w/abs(w), which the draws show.
            nearest = np.argmin(np.abs(value(parts[1])))
            sizes = np.abs(value(expression))
            return Tails(1, 1) if sizes[nearest] > 10 * np.median(sizes) else Tails()
        case _, [_, _] if names[0] & names[1]:
            return Tails()
        case "+" | "-", [left, right]:
            right = right if function == "+" else replace(right, up=right.down, down=right.up)
            return Tails(
                min(left.up, right.up), min(left.down, right.down), np.inf, left.everywhere or right.everywhere
            )
        case "*" | "/", [left, right] if all(np.any(value(part)) for part in parts):
            right = right if function == "*" else _power(right, -1)
            return _product(left, value(parts[0]), right, value(parts[1]))
        case "maximum", [left, right]:
            return Tails(min(left.up, right.up))
        case "minimum", [left, right]:
            return Tails(down=min(left.down, right.down))
    return Tails()


def _crosses_zero(tails: Tails, draws: Array) -> bool:
    if tails.everywhere or not np.nanmin(draws) < 0 < np.nanmax(draws):
        return tails.everywhere
    return bool(np.nanmin(np.abs(draws)) < 0.1 * np.nanstd(draws))


def _power(base: Tails, power: float) -> Tails:
    if power == 0 or not np.isfinite(power):
        return Tails()
    far, near = (base.order, base.zero) if power > 0 else (base.zero, base.order)
    signed = power % 2 == 1 and (base.everywhere or base.down < np.inf)
    return Tails(far / abs(power), far / abs(power) if signed else np.inf, near / abs(power))


def _product(left: Tails, left_draws: Array, right: Tails, right_draws: Array) -> Tails:
    """Each one's tails go the ways that the other's signs send them."""
    up, down = np.inf, np.inf
    for tails, other in ((left, right_draws), (right, left_draws)):
        if np.any(other > 0):
            up, down = min(up, tails.up), min(down, tails.down)
        if np.any(other < 0):
            up, down = min(up, tails.down), min(down, tails.up)
    scaled = (left.everywhere and np.all(right_draws != 0)) or (right.everywhere and np.all(left_draws != 0))
    return Tails(up, down, min(left.zero, right.zero), bool(scaled))


def measured_order(draws: Array) -> float:
    """As `Tails.order`, by Hill's estimate from the furthest draws. Infinity where ties leave it unknown."""
    if not np.isfinite(draws).all():
        return 0.0
    count = int(np.sqrt(len(draws)))
    furthest = np.sort(np.partition(np.abs(draws - np.median(draws)), -count - 1)[-count - 1 :])
    if len(np.unique(furthest)) < 20 or furthest[0] == 0:
        return np.inf
    return float(1 / np.mean(np.log(furthest[1:] / furthest[0]))) - MARGIN
