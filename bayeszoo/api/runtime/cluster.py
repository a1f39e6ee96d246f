"""One map, here or on a Dask cluster. Each task carries its own seed, so the results are the same."""

import pickle
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

import bayeszoo
from bayeszoo.api.runtime.lock import LOCK, in_turn
from bayeszoo.data.errors import InputError

CONNECT_SECONDS = 10.0
WORKER_SECONDS = 120.0  # for a first worker to join


def spread[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], scheduler: str | None = None
) -> Iterator[Result]:
    """The results in the order of `items`. With no scheduler, Dask is not imported."""
    if scheduler is None:
        yield from map(function, items)
        return
    with _client(scheduler) as client:
        from distributed import KilledWorker

        # Dask sends an inner function whole, and the rest is bytes. So the scheduler needs none of our code, and
        # a worker's failure to load it comes back as an error.
        def bayeszoo_task(task: bytes) -> bytes:
            return pkgutil.resolve_name("bayeszoo.api.runtime.cluster:_on_worker")(task)

        _check_workers(client, scheduler)
        futures = [client.submit(bayeszoo_task, _packed((function, item)), pure=False) for item in items]
        try:
            while futures:
                with LOCK:  # given up meanwhile, since the workers may be threads of this process
                    while not futures[0].done():
                        LOCK.wait(0.005)
                yield pickle.loads(futures.pop(0).result())
        except ImportError as error:
            raise InputError(
                f"The workers of {scheduler} cannot run this: {error}. Install the same bayeszoo on each, "
                "with any module that your own model imports."
            ) from None
        except KilledWorker:
            raise InputError(
                f"One task killed several workers of {scheduler} in turn. Give them more memory."
            ) from None
        except CancelledError:
            raise InputError(f"The Dask scheduler at {scheduler} was lost before the work was done.") from None


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'bayeszoo[dask]'") from None
    if not scheduler.strip():
        raise InputError("--scheduler needs an address, such as tcp://host:8786.")
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Check the address, as in tcp://host:8786, or leave "
            "out --scheduler to run here."
        ) from None
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The Dask scheduler at {scheduler} has no workers. Start one with: dask worker {scheduler}"
        ) from None
    return client


def _check_workers(client: Any, scheduler: str) -> None:
    """Before any work, which might otherwise reach the one unfit worker only after an hour."""
    found = client.run(pkgutil.resolve_name, "bayeszoo:__version__", on_error="return")
    unfit = {
        worker: f"has bayeszoo {answer}" if isinstance(answer, str) else "lacks bayeszoo"
        for worker, answer in found.items()
        if answer != bayeszoo.__version__ and not isinstance(answer, OSError)  # Dask replaces a worker that is lost
    }
    if unfit:
        worker, fault = min(unfit.items())
        raise InputError(
            f"{len(unfit)} of the {len(found)} workers of {scheduler} cannot run this: {worker} {fault}. "
            f"Install bayeszoo {bayeszoo.__version__} on each."
        )


def _packed(value: Any) -> bytes:
    import cloudpickle

    for name, module in list(sys.modules.items()):
        if name.startswith("bayeszoo_user_model_"):  # the workers do not have its file
            cloudpickle.register_pickle_by_value(module)
    return cloudpickle.dumps(value)


@in_turn
def _on_worker(task: bytes) -> bytes:
    function, item = pickle.loads(task)
    return _packed(function(item))
