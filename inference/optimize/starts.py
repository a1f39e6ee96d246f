"""Where PyMC engines start: the modes of the PyMC model's own density, never the reference."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import NoAnswerError
from bayeszoo.inference.density.compiled import Density
from bayeszoo.inference.optimize.kinks import find_kinked_mode, kinks_of
from bayeszoo.inference.optimize.mode import Mode, find_mode

RESTARTS = 8
MAX_STEPS = 100
NEGLIGIBLE = 8  # nats below the heaviest mode
LARGE = 100  # free parameters
MAX_DIMENSION = 2500  # the Hessian is a dense matrix

# Found once, for all the engines that start from them.
_FOUND: WeakKeyDictionary[Density, dict[tuple[bool, int | None], list[Mode]]] = WeakKeyDictionary()


def starting_points(density: Density) -> list[Array]:
    """The model's own, or else PyMC's initial point."""
    if density.starts is None:
        return [density.start]
    return [density.unconstrain(start)[0] for start in density.starts(RESTARTS if density.multimodal else 1)]


def require_dense(density: Density) -> None:
    if density.size > MAX_DIMENSION:
        raise NoAnswerError(
            f"It has {density.size:,} free parameters, and this method takes at most {MAX_DIMENSION:,}. "
            "Use --method nuts or exact, or fewer rows or columns."
        )


def modes(density: Density, jacobian: bool = True, max_steps: int | None = None) -> list[Mode]:
    """One from each start, those that converged first and then the highest."""
    require_dense(density)
    known = _FOUND.setdefault(density, {})
    jacobian = jacobian or not any(density.model.rvs_to_transforms.values())  # with no transform, one search serves
    if (jacobian, max_steps) not in known:
        kinks, log_density = kinks_of(density), density.weighted(jacobian=jacobian)
        find = find_mode if kinks is None else partial(find_kinked_mode, kinks=kinks)
        if not jacobian and not max_steps and kinks is None and (nearby := _ends_with_jacobian(density)):
            found = [find_mode(log_density, mode.x, MAX_STEPS, mode.basis) for mode in nearby]
        else:
            found = [find(log_density, x, max_steps or MAX_STEPS) for x in starting_points(density)]
        # Rounded, so that of two labellings of one mode the earlier start's comes first on every machine.
        found.sort(key=lambda mode: (not mode.converged, -round(float(np.nan_to_num(mode.value, nan=-np.inf)), 6)))
        known[jacobian, max_steps] = found
    return known[jacobian, max_steps]


def _ends_with_jacobian(density: Density) -> list[Mode]:
    """Where searches are many and dear, those with no Jacobian go on from where those with it ended, if all did."""
    if not density.multimodal or density.size < LARGE or not all(mode.converged for mode in modes(density)):
        return []
    return list({round(mode.value, 6): mode for mode in modes(density)}.values())


def usable_modes(density: Density) -> list[Mode]:
    """Those that converged or, failing that, the highest."""
    return [mode for mode in modes(density) if mode.converged] or modes(density)[:1]


def chain_modes(density: Density, chains: int) -> list[Mode]:
    """One for each chain, from separate starts, leaving out only those whose mass is negligible."""
    found = usable_modes(density)
    heavy = [mode for mode in found if not mode.log_mass < max(each.log_mass for each in found) - NEGLIGIBLE]
    return [heavy[chain % len(heavy)] for chain in range(chains)]
