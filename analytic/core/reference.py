"""The truth that a fit is held against."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal

import numpy as np
from numpy.random import Generator

from bayeszoo.analytic.core.laws import Law
from bayeszoo.data.dataset import Array

# Values by variable name. Each array's first axis runs over draws, even when there is only one.
type Draws = dict[str, Array]
type Grade = Literal["exact", "numerical", "simulated", "none"]


@dataclass(frozen=True)
class Quantity:
    """One named variable, with the marginal posterior of each of its elements."""

    law: Law | None  # None when the grade is "none"
    axes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # labels by dimension, in order
    ess: Array | float = np.inf  # effective draws behind a simulated law: its own Monte Carlo error
    parameter: bool = True  # False for one that is only judged, such as a mixture's density at a point
    fixed: Array | bool = False  # the elements that are not judged, such as a correlation's diagonal

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.axes.values())

    def element_names(self, name: str) -> list[str]:
        if not self.axes:
            return [name]
        return [f"{name}[{','.join(labels)}]" for labels in product(*self.axes.values())]


def _unchanged(draws: Draws) -> Draws:
    return draws


@dataclass(frozen=True)
class Reference:
    grade: Grade
    method: str  # in words, to follow "the reference is": "the Beta posterior (2.18)"
    quantities: Mapping[str, Quantity]
    log_evidence: float | None = None
    log_evidence_error: float = 0.0  # one standard error, or the change on refining a quadrature
    # The joint mode in the parameters as the model states them, with no Jacobian; or why there is none.
    mode: Draws | None = None
    no_mode: str = ""
    # Draws of every PyMC variable: independent and exact unless the grade is "simulated", where they
    # are picked from those of the reference's own sampler.
    draw: Callable[[Generator, int], Draws] | None = None
    log_density: Callable[[Draws], Array] | None = None  # the normalised joint posterior
    # (draws, k) coordinates that are independent standard normals under the posterior, along its
    # principal axes, widest first. Without it the judge learns the dependence from `draw`.
    whiten: Callable[[Draws], Array] | None = None
    # Applied to every fit before it is summarised or judged. It undoes label switching, and adds the
    # variables that follow from the parameters and are absent. Applying it twice changes nothing.
    canonical: Callable[[Draws], Draws] = _unchanged
    gaussian: bool = False  # then Laplace and full-rank ADVI must be exact, and mean-field's mean too
    notes: tuple[str, ...] = ()
    draw_ess: float = np.inf  # of the fixed set that `draw` picks from, if it has that error whatever the grade
    no_evidence: str = ""  # why there is none, if the prior is the cause

    def element_names(self) -> list[str]:
        return [element for name, quantity in self.quantities.items() for element in quantity.element_names(name)]

    def by_element(self, values: Callable[[str, Quantity], Array | float], lead: tuple[int, ...] = ()) -> Array:
        """`values` of each quantity side by side: shape (*lead, elements), in the order of `element_names`."""
        blocks = [
            np.broadcast_to(values(name, quantity), (*lead, *quantity.shape)).reshape(*lead, -1)
            for name, quantity in self.quantities.items()
        ]
        return np.concatenate(blocks, axis=-1)


def numbered(count: int) -> list[str]:
    return [str(index) for index in range(count)]


def single(**values: Array | float) -> Draws:
    """One point, as draws."""
    return {name: np.asarray(value, dtype=float)[None] for name, value in values.items()}
