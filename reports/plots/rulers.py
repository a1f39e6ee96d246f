"""A plot's ticks: labelled in full, never overlapping, and quick to draw."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.ticker import Formatter
from rich.cells import cell_len

DIGIT = 0.088  # inches across one, in a tick's label
SHORT = 6  # letters, up to which a label needs no exponent


class InFull(Formatter):
    """Each tick as its whole value. Readers overlook an offset or a power of ten in the plot's corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(f"{x:g}")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if len(values) < 2 or not (step := abs(values[1] - values[0])):
            return [self(value) for value in values]
        last = math.floor(math.log10(step * 1.001))  # the power of ten of the last digit that changes
        last -= any(abs(math.remainder(value / 10.0**last, 1)) > 0.1 for value in values)  # as with steps of 2.5
        rounded = [round(float(value), -last) + 0.0 for value in values]
        plain = [f"{value:.{max(-last, 0)}f}" for value in rounded]
        powers = [np.format_float_scientific(value, trim="-", exp_digits=1) if value else "0" for value in rounded]
        powers = [text.replace("+", "") for text in powers]
        texts = plain if max(map(len, plain)) <= max(SHORT, *(len(text) + 1 for text in powers)) else powers
        return [self.fix_minus(text) for text in texts]


def ticks(axis: Axis) -> list[tuple[float, str]]:
    """The place and label of each that is in view."""
    places, (low, high) = list(axis.get_majorticklocs()), sorted(axis.get_view_interval())
    slack, texts = 1e-9 * (high - low), axis.get_major_formatter().format_ticks(places)
    return [(at, text) for at, text in zip(places, texts, strict=True) if low - slack <= at <= high + slack]


def widest(marks: Sequence[tuple[float, str]]) -> float:
    """In inches."""
    return DIGIT * max((cell_len(text) for _, text in marks), default=0)


def spaced(marks: list[tuple[float, str]], inches: Callable[[float], float], width: float) -> list[tuple[float, str]]:
    """Those whose labels have room along a figure of that width. `inches` is from its left edge."""
    reach = widest(marks) / 2
    marks = [(at, text) for at, text in marks if 0.9 * reach <= inches(at) <= width - 0.9 * reach]
    if len(marks) < 2:
        return marks
    gap = abs(inches(marks[1][0]) - inches(marks[0][0]))
    step = math.ceil((2 * reach + 1.2 * DIGIT) / gap)
    return marks[:: max(min(step, len(marks) - 1), math.ceil(2 * reach / gap))]  # one alone gives no scale


class Ruler(Artist):
    """Stands in for an axis, by moving one tick from place to place. A tick for each place is slow to make."""

    def __init__(self, axis: Axis, marks: Sequence[tuple[float, str]]) -> None:
        super().__init__()
        self.axis, self.marks = axis, marks

    def draw(self, renderer: RendererBase) -> None:
        [tick] = self.axis.get_major_ticks(1)
        for at, text in self.marks:
            tick.update_position(at)
            tick.label1.set_text(text)
            tick.draw(renderer)
        self.axis.label.draw(renderer)
