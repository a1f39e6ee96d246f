"""Numba's cache of machine code, where there is one to be had."""

from collections.abc import Callable


def kept_on_disk[F, Compiled](decorator: Callable[..., Callable[[F], Compiled]], function: F) -> Compiled:
    """`function` under a Numba decorator, which refuses to cache if there is nowhere to write."""
    try:
        return decorator(cache=True)(function)
    except RuntimeError:
        return decorator(cache=False)(function)
