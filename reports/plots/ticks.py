"""A plot's ticks: labelled in full, and never overlapping."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import Formatter, Locator, NullLocator
from rich.cells import cell_len

from bayeszoo.data.core.encoding import Variable
from bayeszoo.data.dataset import Dataset

type Ticks = list[tuple[float, str]]  # each one's place and label

DIGIT = 0.088  # inches across one, in a tick's label
SHORT = 6  # letters, up to which a label needs no exponent


class InFull(Formatter):
    """Each tick as its whole value. Readers overlook an offset or a power of ten in the plot's corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(f"{x:g}")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if len(values) < 2 or not (step := np.abs(np.diff(values)).min()):
            return [self(value) for value in values]
        last = math.floor(math.log10(step * 1.001))  # the power of ten of the last digit that changes
        last -= any(abs(math.remainder(value / 10.0**last, 1)) > 0.1 for value in values)  # as with steps of 2.5
        rounded = [round(float(value), -last) + 0.0 for value in values]
        plain = [f"{value:.{max(-last, 0)}f}" for value in rounded]
        powers = [np.format_float_scientific(value, trim="-", exp_digits=1) if value else "0" for value in rounded]
        powers = [text.replace("+", "") for text in powers]
        texts = plain if max(map(len, plain)) <= max(SHORT, *(len(text) + 1 for text in powers)) else powers
        return [self.fix_minus(text) for text in texts]


class Calendar(Locator):
    """Round dates, on an axis of days since `origin`."""

    def __init__(self, origin: str) -> None:
        self.origin = dates.date2num(np.datetime64(origin))

    def __call__(self) -> list[float]:
        assert self.axis is not None
        known = dates.date2num(np.array(["0001-01-01", "9999-01-01"], "datetime64"))  # to `datetime`
        ends = dates.num2date(np.clip(np.add(self.axis.get_view_interval(), self.origin), *known), UTC)
        return list(dates.AutoDateLocator(UTC, minticks=3, maxticks=8).tick_values(*ends) - self.origin)


class IsoDates(Formatter):
    """From the year down to the unit that tells the ticks apart."""

    def __init__(self, origin: str) -> None:
        self.origin = np.datetime64(origin, "ms")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        moments = self.origin + np.rint(np.multiply(values, 86_400_000)).astype("timedelta64[ms]")
        rounded = (moments.astype(f"datetime64[{unit}]") for unit in ("Y", "M", "D", "m", "s", "ms"))
        return [str(moment).replace("T", " ") for moment in next(each for each in rounded if all(each == moments))]


def mark_dates(axis: Axis, data: Dataset, name: str) -> None:
    """If the column on this axis is a date, which the model sees as a number of days."""
    for variable in data.encoding.variables if data.encoding else ():
        if variable.name == name:
            mark_variable(axis, variable)


def mark_variable(axis: Axis, variable: Variable) -> None:
    if variable.kind == "date":
        axis.set_major_locator(Calendar(variable.origin))
        axis.set_major_formatter(IsoDates(variable.origin))


def in_view(axis: Axis) -> Ticks:
    places, (low, high) = list(axis.get_majorticklocs()), sorted(axis.get_view_interval())
    slack, texts = 1e-9 * (high - low), axis.get_major_formatter().format_ticks(places)
    return [(at, text) for at, text in zip(places, texts, strict=True) if low - slack <= at <= high + slack]


def widest(ticks: Ticks) -> float:
    """In inches."""
    return DIGIT * max((cell_len(text) for _, text in ticks), default=0)


def spaced(ticks: Ticks, inches: Callable[[float], float], width: float) -> Ticks:
    """Every nth, so that their labels have room along a figure of that width. `inches` is from its left edge."""
    room = widest(ticks)
    ticks = [(at, text) for at, text in ticks if 0.45 * room <= inches(at) <= width - 0.45 * room]
    places = [inches(at) for at, _ in ticks]
    for step in range(1, len(ticks)):
        gap = 1.2 * DIGIT if step < len(ticks) - 1 else 0  # two may all but touch, since one alone gives no scale
        if np.abs(np.diff(places[::step])).min() >= room + gap:
            return ticks[::step]
    return ticks[:1]


def as_plain_artists(axes: Axes, axis: Axis) -> None:
    """The same ticks, as one line of marks and a text each. An `Axis` is much slower to make and draw them."""
    first, across = axis.majorTicks[0], axis is axes.xaxis
    if first.gridline.get_visible() or first.tick2line.get_visible() or first.label2.get_visible():
        return
    found = in_view(axis)
    points = [(at, 0.0) if across else (0.0, at) for at, _ in found]
    marks = Line2D(*np.reshape(points, (-1, 2)).T)
    marks.update_from(first.tick1line)
    axes.add_artist(marks).set(transform=first.tick1line.get_transform(), clip_on=False)
    for point, (_, text) in zip(points, found, strict=True):
        name = Text(*point, text)
        name.update_from(first.label1)
        axes.add_artist(name).set(transform=first.label1.get_transform(), clip_on=False)
    axis.set_major_locator(NullLocator())


def spread_counts(axes: Axes, axis: Axis, typical: float) -> None:
    """On a nearly logarithmic scale, if a few large counts would squeeze the `typical` one against zero."""
    if not 30 * (typical + 1) < (top := axis.get_view_interval()[1]) < np.inf:
        return
    scale, limits = (axes.set_xscale, axes.set_xlim) if axis is axes.xaxis else (axes.set_yscale, axes.set_ylim)
    scale("function", functions=(np.arcsinh, np.sinh))
    powers = range(1, last := int(np.log10(top)) + 1, math.ceil(last / 6))
    axis.set_ticks([0, *(10.0**each for each in powers)], ["0", *(f"1e{n}" if n > 3 else str(10**n) for n in powers)])
    limits(-0.2, top)
