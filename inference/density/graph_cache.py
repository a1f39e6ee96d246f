"""Compiles each PyTensor graph once a process, however many tables and settings it then meets.

Across processes, PyTensor keeps the machine code on disk, but rewrites and links the graph to learn its key.
A note of that key, under a digest of the graph as it was given, spares that work.
"""

import hashlib
import io
import pickle
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache
from types import FunctionType, NotImplementedType

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.extending import overload
from pytensor import config
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, toposort

from bayeszoo.data.dataset import Array

type Function = Callable[..., Sequence[Array]]
type Compile = Callable[[list[Variable], list[Variable]], Function]

NOTES = config.base_compiledir / "bayeszoo"
_COMPILED: dict[Hashable, Function] = {}
_LIBRARIES = ("builtins", "copyreg", "numpy", "scipy", "pytensor", "pymc")
_NAME = "numba_funcified_fgraph"  # with the source and the key, how Numba knows a function of PyTensor's
_SOURCE = f"def {_NAME}(*args): return jitable_func(*args)"


def compiled(
    compile: Compile, inputs: list[Variable], outputs: list[Variable]
) -> tuple[Function, list[SharedVariable]]:
    """A function of `inputs` and then of the values of the shared variables, which are returned with it."""
    shared = [variable for variable in ancestors(outputs, blockers=inputs) if isinstance(variable, SharedVariable)]
    stand_ins = {variable: variable.type() for variable in [*inputs, *shared]}
    key = (compile, structure([*inputs, *shared], outputs))
    if key not in _COMPILED:
        _COMPILED[key] = compile(list(stand_ins.values()), graph_replace(outputs, stand_ins, strict=False))
    return _COMPILED[key], shared


def structure(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Hashable:
    """Equal for two graphs only if they compute the same thing from their inputs."""
    places = {variable: index for index, variable in enumerate(inputs)}

    def refer(variable: Variable) -> Hashable:
        if isinstance(variable, Constant) and variable not in places:
            data = variable.data
            plain = isinstance(data, np.ndarray) and not data.dtype.hasobject
            content = data.tobytes() if plain else pickle.dumps(data)  # such as a sparse matrix
            return variable.type, getattr(data, "shape", ()), hashlib.sha256(content).digest()
        return places[variable]

    steps: list[Hashable] = [tuple(variable.type for variable in inputs)]
    for node in toposort(outputs, blockers=inputs):
        steps.append((node.op, tuple(map(refer, node.inputs)), tuple(output.type for output in node.outputs)))
        places.update({output: len(places) + index for index, output in enumerate(node.outputs)})
    return (*steps, tuple(map(refer, outputs)))


def remembered(link: Callable[[], Dispatcher], recipe: object) -> Dispatcher:
    """The function that `link` returns, which is not called if its machine code is on disk.

    `recipe` is all that the function depends on. A note that is damaged, or whose code is gone, only costs the time.
    """
    try:
        from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src

        _OfLibraries(written := io.BytesIO()).dump(recipe)
    except Exception:  # an operation may hold anything, and another PyTensor may keep its code in another way
        return link()
    note = NOTES / hashlib.sha256(written.getvalue()).hexdigest()
    with suppress(OSError, ValueError):
        if re.fullmatch(r"[0-9a-f]{64}_fastmath[01]", key := note.read_text(encoding="ascii")):
            scope = {"__name__": __name__, "jitable_func": _when_compiled(cache(link))}
            return numba.njit(compile_numba_function_src(_SOURCE, _NAME, scope, cache_key=key), cache=True)
    function = link()
    if function.py_func in CACHED_SRC_FUNCTIONS and vars(function.py_func).get("__source__") == _SOURCE:
        with suppress(OSError):
            NOTES.mkdir(exist_ok=True)
            note.write_text(CACHED_SRC_FUNCTIONS[function.py_func], encoding="ascii")
    return function


def _when_compiled(link: Callable[[], Dispatcher]) -> Callable[..., None]:
    """The linked function, for Numba code to call. Numba asks for it only if it has to compile that code."""

    def function(*args: Array) -> None: ...

    overload(function)(lambda *args: link().py_func)
    return function


class _OfLibraries(pickle.Pickler):
    """Writes a graph out to be hashed. It refuses a user's own operation, whose code can change under one name."""

    def reducer_override(self, part: object) -> NotImplementedType:
        foreign = isinstance(part, type | FunctionType) and part.__module__.partition(".")[0] not in _LIBRARIES
        if foreign and not hasattr(part, "keyed_by_its_source"):
            raise pickle.PicklingError(part)
        return NotImplemented
