"""Matplotlib figures as pictures on a page, with no pyplot and no lasting change to matplotlib's settings.

Draw inside `with styled():`, on a `panel()` for each plot, pass users' text through `label`, and gather the
panels with `plate`. A panel has fixed margins because automatic layout would draw it several times over.
"""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from rich.cells import cell_len, set_cell_size

from bayeszoo.reports.document import Picture, Plate
from bayeszoo.reports.palette import GREY, INK, SERIES, Look, look
from bayeszoo.reports.text import printable

# In inches: a quarter and a half of a desktop's page, which are a half and the whole of a phone's.
SMALL, LARGE = (2.3, 1.7), (4.6, 3.1)
PIXELS = 96

_STYLE = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # else each drawing measures every tick label to place the title
    "axes.formatter.limits": (-3, 5),
    "axes.prop_cycle": cycler(color=SERIES),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",  # the reader's browser sets the text, in any script
    "svg.hashsalt": "bayeszoo",
}
_SPARE_DIGITS = re.compile(r"^(L -?\d+\.\d\d)\d+ (-?\d+\.\d\d)\d+ $", re.MULTILINE)
_SVG = "http://www.w3.org/2000/svg"
_MARKS = {
    "o": '<circle cx="13" cy="6" r="4"',
    "s": '<path d="M9.5 2.5h7v7h-7z"',
    "D": '<path d="M13 1l5 5-5 5-5-5z"',
    "^": '<path d="M13 1l5 9h-10z"',
    "v": '<path d="M13 11l5-9h-10z"',
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # Matplotlib's own font only measures the text.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz_plots")
        yield


def label(text: str, most: int = 48) -> str:
    """A user's text for a plot: one line of `most` letters at most, never read as maths."""
    text = printable(text).replace("\n", " ")
    if cell_len(text) > most:
        tail = set_cell_size(text[::-1], most // 3)[::-1]
        text = set_cell_size(text, most - most // 3 - 1) + "…" + tail
    return text.replace("$", r"\$")


def panel(
    title: str = "", x: str = "", y: str | None = "", size: tuple[float, float] = LARGE, left: float = 0.0
) -> Axes:
    """One plot on a figure of its own. A `y` of None hides that axis; `left` is extra room for its labels."""
    width, height = size
    left += 0.16 if y is None else 0.74 if y else 0.56
    bottom, top = 0.48 if x else 0.4, 0.3 if title else 0.2
    box = (left / width, bottom / height, 1 - (left + 0.16) / width, 1 - (bottom + top) / height)
    axes = Figure(figsize=size).add_axes(box)
    long = cell_len(title) > 8 * width  # it is then smaller, and takes the figure's whole width
    middle = (0.5 - box[0]) / box[2] if long else 0.5
    axes.set_title(label(title, int(15 * width)), x=middle, fontsize=8 if long else 9.5)
    axes.set_label(printable(title or " against ".join(filter(None, [y, x]))))
    axes.set_xlabel(label(x, int(11 * width)))
    axes.xaxis.set_label_coords(0.5, -0.28 / (height - bottom - top))
    axes.locator_params(nbins=3 if width < 3 else 6)
    if y is None:
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
    else:
        axes.set_ylabel(label(y, int(12 * height)))
        axes.yaxis.set_label_coords(-(left - 0.19) / (width - left - 0.16), 0.5)
    return axes


def line(method: str) -> dict[str, Any]:
    """Keywords that make `Axes.plot` draw a method's curve."""
    found = look(method)
    return {"color": found.color, "linestyle": (0, found.dashes) if found.dashes else "-"}


def mark(method: str) -> dict[str, Any]:
    """Keywords that make `Axes.plot` draw a method's points."""
    found = look(method)
    return {"color": found.color, "marker": found.marker, "linestyle": "none"}


def swatch(meaning: str, shown: Look, shape: Literal["line", "mark", "area"] = "line") -> Picture:
    """One entry of a key."""
    dashes = " ".join(f"{2 * length:g}" for length in shown.dashes) or "none"
    body = {
        "line": f'<path d="M0 6h26" stroke="{shown.color}" stroke-width="2.2" stroke-dasharray="{dashes}"/>',
        "mark": f'{_MARKS[shown.marker]} fill="{shown.color}"/>',
        "area": f'<path d="M2 0h22v12H2z" fill="{shown.color}"/>',
    }[shape]
    return Picture(f'<svg xmlns="{_SVG}" width="26" height="12">{body}</svg>', meaning, 26, 12)


def picture(drawn: Axes | Figure, description: str = "") -> Picture:
    figure, text = drawn.get_figure(root=True), io.StringIO()
    assert figure is not None
    figure.savefig(text, format="svg", dpi=2 * PIXELS, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = text.getvalue()
    svg = svg[svg.index("<svg") :].replace("'DejaVu Sans'", "system-ui, 'DejaVu Sans'")
    svg = _SPARE_DIGITS.sub(r"\1 \2", svg)
    width, height = (round(PIXELS * inches) for inches in figure.get_size_inches())
    return Picture(svg, ": ".join(filter(None, [description, str(drawn.get_label())])), width, height)


def plate(title: str, caption: str, panels: Iterable[Axes | Figure], key: Iterable[Picture] = ()) -> Plate:
    return Plate(title, caption, [picture(each, title) for each in panels], list(key))
