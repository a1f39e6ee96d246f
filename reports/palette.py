"""One look for each method, on every page.

The colours are from Okabe and Ito's and Paul Tol's sets for colour-blind readers. No twenty colours can
all be told apart, so two that may be confused differ in both their dashes and their marks.
"""

import zlib
from dataclasses import dataclass

INK, GREY, PALE, SHADE = "#1c2127", "#66707a", "#e3e6ea", "#c4cad1"
TRACK = "#9aa3ad"  # a broad line for the reference, on which a method's thin one shows
LONG, DASHED, DOTTED, DASH_DOT = (8.0, 2.0), (3.5, 1.6), (1.2, 1.4), (5.0, 1.4, 1.2, 1.4)
# For chains, classes and clusters.
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")


@dataclass(frozen=True)
class Look:
    color: str
    dashes: tuple[float, ...] = ()
    marker: str = "o"  # one of matplotlib's o, s, D, ^ and v


_LOOKS = {
    "reference": Look(INK),
    "nuts": Look("#0072b2"),
    "gibbs": Look("#117733", DASH_DOT, "D"),
    "metropolis": Look("#ddaa33", DOTTED, "v"),
    "hmc": Look("#33bbee", LONG, "s"),
    "slice": Look("#aa3377", DASHED, "v"),
    "rejection": Look("#cc3311", DOTTED, "v"),
    "importance": Look("#44aa99", DASH_DOT, "D"),
    "sir": Look("#ee99aa", DASHED, "s"),
    "smc": Look("#332288", DASH_DOT, "v"),
    "bridge": Look("#666633", DASHED, "o"),
    "advi": Look("#d55e00", DASHED, "s"),
    "fullrank-advi": Look("#e69f00", DASH_DOT, "D"),
    "laplace": Look("#cc79a7", LONG, "o"),
    "vb": Look("#6699cc", DASHED, "v"),
    "ep": Look("#225555", DOTTED, "^"),
    "map": Look("#009e73", DOTTED, "^"),
    "ml": Look("#882255", DASH_DOT, "D"),
    "em": Look("#999933", LONG, "^"),
    "evidence": Look("#aa4499", DOTTED, "s"),
}
_SPARE = (Look("#ee3377"), Look("#004488", DASHED, "s"), Look("#997700", DASH_DOT, "D"), Look("#994455", DOTTED))


def look(method: str) -> Look:
    return _LOOKS.get(method) or _SPARE[zlib.crc32(method.encode(errors="replace")) % len(_SPARE)]


def series(index: int) -> Look:
    return Look(SERIES[index % len(SERIES)], (), "os^Dv"[index % 5])
