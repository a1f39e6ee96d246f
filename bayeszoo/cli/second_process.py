"""Gives the PyMC side of one fit a process of its own.

Most of a small fit is spent loading libraries. One core loads PyMC, compiles and samples, while the other works out
the reference and loads what judges and draws. The results are those of a single process, draw for draw.
"""

from __future__ import annotations

import importlib
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

    from bayeszoo.api.runtime.plan import Plan
    from bayeszoo.inference.engine import Request
    from bayeszoo.inference.estimate import Estimate
    from bayeszoo.inference.problem import Problem

MEANWHILE = ("arviz_base", "arviz_stats", "arviz_plots", "h5netcdf", "bayeszoo.reports.files")


@contextmanager
def beside(problem: Problem, plan: Plan) -> Iterator[Plan]:
    """The same plan, whose engines fit `problem` in a second process where that is safe and saves time."""
    if not _worthwhile(plan):
        yield plan
        return
    import multiprocessing

    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(problem, plan, there, here))
    process.start()
    there.close()
    try:
        engines = (replace(engine, fit=partial(_fit, here, index)) for index, engine in enumerate(plan.engines))
        yield replace(plan, engines=tuple(engines), compare=lambda _, draws: _ask(here, (None, draws)))
    finally:
        process.kill()
        process.join()


def _worthwhile(plan: Plan) -> bool:
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1
    on_pymc_alone = bool(plan.engines) and not any(engine.needs_companion for engine in plan.engines)
    return can_fork and on_pymc_alone and "pymc" not in sys.modules and not os.environ.get("BAYESZOO_DEBUG")


def _fit(line: Connection, index: int, problem: Problem, request: Request) -> Estimate:
    from bayeszoo.inference.engine import silent

    return _ask(line, (index, replace(request, progress=silent)), request.progress)


def _ask(line: Connection, task: tuple[int | None, Any], progress: Callable[[float], None] = lambda _: None) -> Any:
    """The task is an engine's index and its request, or None and the draws at which to compare the log densities."""
    from bayeszoo.inference.runner import EngineError

    try:
        line.send_bytes(pickle.dumps(task))  # a failed `send` leaves a view that crashes Python before 3.12.7
        for name in MEANWHILE:
            importlib.import_module(name)
        while isinstance(reply := line.recv(), float):
            progress(reply)
    except (EOFError, ConnectionError):
        raise EngineError("a crash of the process that ran PyMC, or too little memory for it") from None
    if isinstance(reply, Exception):
        raise reply
    return reply


def _serve(problem: Problem, plan: Plan, line: Connection, other_end: Connection) -> None:
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()
    one_at_a_time = threading.Lock()  # chains report from threads of their own

    def send(message: Any) -> None:
        with one_at_a_time, suppress(ConnectionError):
            line.send(message)

    sys.modules.setdefault("arviz", _Deferred("arviz"))  # nutpie imports it, for a format that is not asked of it
    with suppress(Exception):  # the first engine will meet it again, and report it
        problem.density  # noqa: B018
    streams: dict[int, Any] = {}  # a second try goes on with the first one's random numbers

    def fit(index: int, request: Request) -> Estimate:
        rng = streams.setdefault(index, request.rng)
        return plan.engines[index].fit(problem, replace(request, rng=rng, progress=lambda p: send(float(p))))

    with suppress(EOFError, ConnectionError):
        while True:
            index, given = line.recv()
            try:
                send(plan.compare(problem, given) if index is None else fit(index, given))
            except Exception as error:
                send(_sendable(error))


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    cast("BaseProcess", parent_process()).join()
    os._exit(1)


def _sendable(error: Exception) -> Exception:
    """Ours go as they are. Any other may hold what cannot cross, such as a PyTensor graph, so only its words go."""
    from bayeszoo.inference.runner import EngineError

    return error if type(error).__module__.startswith("bayeszoo.") else EngineError.of(error)


class _Deferred(ModuleType):
    """Stands in for a module until something is asked of it."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        if sys.modules[self.__name__] is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), attribute)
