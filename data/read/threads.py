"""Work for the other cores. Arrow and NumPy release the interpreter's lock, so threads are enough."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from types import GeneratorType

from bayeszoo.data.limits import cores

_LEAST_RUN = 16  # items that are worth a thread


def for_each[Item](work: Callable[[Item], None], items: Sequence[Item]) -> None:
    """Each core takes a run of consecutive items. The error raised is that of the earliest item to fail."""

    def run(some: Sequence[Item]) -> None:
        for item in some:
            work(item)

    if (threads := min(cores(), len(items) // _LEAST_RUN)) < 2:
        run(items)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, batched(items, -(-len(items) // threads))))


@contextmanager
def one_ahead[Item](items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items and errors in the same order, each made while the one before it is used."""

    def ready() -> Iterator[Item]:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

    try:
        with ThreadPoolExecutor(1) as pool:
            yield ready()
    finally:
        # It may have a thread of its own, which an error's traceback would keep alive.
        if isinstance(items, GeneratorType) and not items.gi_running:
            items.close()
