"""Which of a kernel's scales are left open, and what each would be on the data's own scale."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeszoo.analytic.classification.prior import tailless_spread
from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.defaults import close_spread, spread
from bayeszoo.analytic.core.fitted import Fitted
from bayeszoo.analytic.processes import kernels
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.design.kernel_text import completed, parse, parsed_scales
from bayeszoo.data.design.kernels import (
    ABOUT,
    PARAMETERS,
    Kernel,
    Prior,
    Sum,
    Term,
    check_domain,
    check_inputs,
    check_names,
    filled,
    parameter_of,
    places,
    priors,
    stated,
    terms,
)
from bayeszoo.data.errors import InputError

BESIDE = ("amplitude", "lengthscale")  # these are settings of their own; the rest are in `scales`
PERIODOGRAM_ROWS = 1000


@dataclass(frozen=True)
class KnownKernel:
    """The first fields of a companion whose kernel has no unknown scale."""

    data: Dataset
    kernel: str
    amplitude: float | None
    lengthscale: float | list[float] | None
    scales: Settings | None
    ard: bool

    @cached_property
    def covariance(self) -> Kernel:
        return completed(self.kernel, self.amplitude, self.lengthscale, self.scales)


class OpenScales(NamedTuple):
    kernel: Kernel  # with what was given and what is `fixed`
    fixed: dict[str, Choice]  # origins and units, which need no search
    typical: dict[str, Array]  # a guess at each of the others, or the middle of its prior
    # Far points and wide gaps make the inputs' sd too long a guess. This is how far to look either side, in logs.
    leeway: dict[str, Array]


def given_kernel(data: Dataset, given: Settings) -> Kernel:
    kernel, named = parse(given["kernel"]), given.get("scales", {})
    if twice := [key for key in BESIDE if key in given and key in named]:
        raise InputError(f"{twice[0]} is given both in scales and as a setting. Keep one of them.")
    beside = parsed_scales({key: given.get(key) for key in BESIDE} | named)
    check_names(kernel, beside)
    kernel = filled(kernel, beside)
    check_inputs(kernel, data.x.shape[1])
    return kernel


def known_kernel(data: Dataset, given: Settings) -> Kernel:
    kernel = given_kernel(data, given)
    for key, prior in priors(kernel).items():
        if prior.family != ABOUT:
            raise InputError(f"This model takes {key} as known. For a prior on it, fit gp-hyperparameters.")
    return kernel


def as_settings(chosen: Mapping[str, Choice], given: Settings, others: Container[str]) -> dict[str, Choice]:
    """With those scales that have no setting of their own gathered into `scales`."""
    own = {key: choice for key, choice in chosen.items() if key in BESIDE or key in others}
    rest = {key: choice for key, choice in chosen.items() if key not in own}
    if rest and "scales" in given:
        raise InputError(f"Setting scales lacks {', '.join(rest)}. To give only some, write them in the kernel.")
    origins = "; ".join(dict.fromkeys(choice.origin for choice in rest.values()))
    values = {key: choice.value for key, choice in rest.items()}
    kind = Fitted if any(isinstance(choice, Fitted) for choice in rest.values()) else Choice
    return own | ({"scales": kind(values, origins)} if rest else {})


def _is_raw(kernel: Kernel) -> bool:
    """Whether the user has put the prior in the table's own units, so that nothing may be centred."""
    return any(parameter_of(key) in BESIDE for key in stated(kernel))


def typical_size(data: Dataset, offset: float) -> float:
    """Of the target's distance from the prior mean."""
    return float(np.hypot(spread(data.target), data.target.mean() - offset))


def prior_mean(data: Dataset, kernel: Kernel) -> Choice:
    if _is_raw(kernel):
        return Choice(0.0, "zero mean, since the kernel's scales were given")
    return Choice(float(data.target.mean()), f"the mean of {data.y_names[0]}")


def open_scales(kernel: Kernel, data: Dataset, size: float, ard: bool) -> OpenScales:
    """`size` is a typical value of the process, and `ard` gives each input a length scale of its own."""
    x, raw = data.x, _is_raw(kernel)
    fixed = {key: choice for term in terms(kernel) for key, choice in _frame(term, x, raw)}
    kernel = filled(kernel, {key: choice.value for key, choice in fixed.items()})
    check_domain(kernel, x)
    typical, leeway = {key: value for term in terms(kernel) for key, value in _shapes(term, data)}, {}
    for term in terms(kernel):
        if "lengthscale" in set(PARAMETERS[term.name]) - set(term.stated) and term.name not in ("linear", "spline"):
            closer = np.minimum(close_spread(x), tailless_spread(x)) if data.labels else close_spread(x)
            long, short = (_length(term, sds, ard) for sds in (spread(x), closer))
            typical[key := "lengthscale" + term.suffix] = np.asarray(long * np.sqrt(short / long))
            leeway[key] = np.log(long / short) / 2
    for term, share in _amplitudes(kernel, size):
        numbers = {name: value for name, value in term.stated.items() if not isinstance(value, Prior)}
        unit = filled(Term(term.name, numbers, term.suffix), typical)
        with np.errstate(over="ignore"):
            variance = kernels.diagonal(unit, x).mean()
        if not variance < 1e200:
            raise InputError(f"The {term.name} kernel overflows on these inputs. Give it a larger lengthscale.")
        typical["amplitude" + term.suffix] = np.asarray(share / np.sqrt(variance or 1.0))
    hints = {key: prior.typical for key, prior in priors(kernel).items()}
    return OpenScales(kernel, fixed, {key: typical[key] for key in places(kernel) if key in typical} | hints, leeway)


def _frame(term: Term, x: Array, raw: bool) -> Iterator[tuple[str, Choice]]:
    """The origin and units of a kernel that is made of products of inputs."""
    if raw or "center" not in PARAMETERS[term.name]:
        return
    if "center" not in term.stated and term.name == "spline":
        below = x.min(axis=0) - np.maximum(np.ptp(x, axis=0), spread(x))
        yield "center" + term.suffix, Choice(_plain(below).tolist(), "one range below each input")
    elif "center" not in term.stated:
        yield "center" + term.suffix, Choice(_plain(x.mean(axis=0)).tolist(), "the mean of each input")
    if term.name != "polynomial":
        yield "lengthscale" + term.suffix, Choice(_plain(spread(x)).tolist(), "the sd of each input")


def _length(term: Term, sds: Array, ard: bool) -> Array:
    lengths = np.sqrt(len(sds)) * (np.ones(len(sds)) if term.name == "periodic" else sds)
    return _plain(lengths) if ard else np.asarray(np.sqrt(np.mean(lengths**2)))


def _shapes(term: Term, data: Dataset) -> Iterator[tuple[str, Array]]:
    """Typical values for the open scales other than the amplitude and the length scale."""
    missing = set(PARAMETERS[term.name]) - set(term.stated)
    if "shape" in missing:
        yield "shape" + term.suffix, np.asarray(1.0)
    if "period" in missing:
        yield "period" + term.suffix, _plain(np.array([_strongest_period(x, data.target) for x in data.x.T]))


def _amplitudes(kernel: Kernel, size: float) -> Iterator[tuple[Term, float]]:
    """The terms whose amplitude is open. A product needs only one, so its other plain factors stay at 1."""
    if isinstance(kernel, Term):
        yield from [] if "amplitude" in kernel.stated else [(kernel, size)]
    elif isinstance(kernel, Sum):
        for part in kernel.parts:
            yield from _amplitudes(part, size)
    elif sums := [part for part in kernel.parts if not isinstance(part, Term)]:
        for index, part in enumerate(sums):
            yield from _amplitudes(part, 1.0 if index else size)
    elif not any("amplitude" in term.stated for term in terms(kernel)):
        yield from _amplitudes(kernel.parts[0], size)


def _strongest_period(x: Array, t: Array) -> float:
    """The periodogram's peak, once a quadratic trend is removed: a search would not find it from afar."""
    rows = np.argsort(x, kind="stable")[:PERIODOGRAM_ROWS]
    span, distinct = np.ptp(x[rows]), len(np.unique(x[rows]))
    if distinct < 6:
        return float(4 * spread(x))
    u = (x[rows] - x.min()) / span
    trend = np.vander(u, 3)
    rest = t[rows] - trend @ np.linalg.lstsq(trend, t[rows])[0]
    cycles = np.arange(1, distinct / 2, 0.125)
    return float(span / cycles[np.argmax([abs(np.exp(2j * np.pi * count * u) @ rest) for count in cycles])])


def _plain(by_input: Array) -> Array:
    return by_input.reshape(()) if len(by_input) == 1 else by_input
