"""The compiled density as a C function, so that nutpie's chains run side by side and never wait for Python.

The C function reaches the density through a pointer. It is therefore small, and compiles in a second: linking the
density into it would take as long as compiling the density again. It leans on the insides of Numba and nutpie, so
it is checked before each use.
"""

import ctypes
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.core.datamodel import default_manager
from numba.core.typing import Signature
from numba.extending import intrinsic
from nutpie.compiled_pyfunc import from_pyfunc
from nutpie.sample import CompiledModel

from bayeszoo.analytic.core.code_cache import kept_on_disk
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import LogDensity, whitened
from bayeszoo.inference.density.compiled import Density

type Intrinsic = tuple[Signature, Callable[..., object]]

_DOUBLES = types.CPointer(types.double)
_RESULTS = types.Tuple([types.Array(types.double, rank, "A") for rank in (0, 1, 1)])  # value, gradient and terms
_ARRAY_FIELDS = ("meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides")
_FINE, _DIVERGENT = 0, 1  # as nutpie reads them


def nutpie_model(
    density: Density, center: Array, basis: Array | None, start: Callable[[int], Array]
) -> tuple[CompiledModel, str]:
    """As a function of z, where x = center + basis @ z, or center + z with no basis. `start` gives a z for a seed.

    If the C function fails its check, nutpie calls the density through Python instead, and the text says why.
    """
    log_density = whitened(density.weighted(), center, basis)
    try:
        model = _through_c(density, center, np.empty((0, 0)) if basis is None else basis, start)
        _check(model, log_density, len(center))
    except Exception as error:  # another version of Numba or nutpie may fail in any way
        return _through_python(log_density, len(center), start), f"{type(error).__name__}: {error}".splitlines()[0]
    return model, ""


def _through_python(log_density: LogDensity, size: int, start: Callable[[int], Array]) -> CompiledModel:
    """nutpie's supported route."""

    def or_divergent(z: Array) -> tuple[float, Array]:
        try:
            return log_density(z)
        except Exception:  # as in C
            return -np.inf, np.zeros(size)

    return from_pyfunc(size, lambda: or_divergent, lambda *_: lambda _: {}, [], [], [], make_initial_point_fn=start)


def _check(model: CompiledModel, log_density: LogDensity, size: int) -> None:
    """At the origin, and one step along an axis: there both sides round x alike, however they order their sums."""
    for z in (np.zeros(size), np.eye(1, size, size - 1)[0]):
        value, gradient = np.zeros(1), np.zeros(size)
        pointers = [each.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for each in (z, gradient, value)]
        status = model.compiled_logp_func.ctypes(size, *pointers, model.user_data.ctypes.data)
        expected = np.full(size + 1, np.nan)
        with np.errstate(all="ignore"), suppress(Exception):  # a point outside the model, which C must refuse too
            expected = np.append(*log_density(z))
        if np.isfinite(expected).all():
            right = status == _FINE and np.allclose(np.append(value, gradient), expected, rtol=1e-6, atol=1e-6)
        else:
            right = status == _DIVERGENT
        if not right:
            raise ValueError("it gave another value or gradient than the density")


def _through_c(density: Density, center: Array, basis: Array, start: Callable[[int], Array]) -> CompiledModel:
    from nutpie.compile_pymc import CompiledPyMCModel

    layout = default_manager[_array(1)]
    if [layout.get_field_position(name) for name in _ARRAY_FIELDS] != list(range(layout.field_count)):
        raise TypeError("Numba lays out its arrays in another way")  # calling it would crash, so this comes first
    function, inputs = density.function, density.arguments()
    size, arrays = len(center), [np.require(each, requirements="C") for each in (center, basis, *inputs)]
    # The address, and then each array word for word as Numba holds it. Null owners spare it counting references.
    words = [_address(function, (arrays[0], *arrays[2:]))]
    for each in arrays:
        words += [0, 0, each.size, each.itemsize, each.ctypes.data, *each.shape, *each.strides]
    return CompiledPyMCModel(
        compiled_logp_func=_callback("".join(str(each.ndim) for each in inputs)),
        compiled_expand_func=_nothing_to_expand(),
        initial_point_func=start,
        user_data=np.array(words, dtype=np.intp),
        shared_data=dict(enumerate(arrays)),  # keeps alive what the words point to
        shared_var_keys={},
        n_expanded=0,
        shape_info=([], [], []),
        logp_func=function,
        expand_func=None,
        dims={},
        _n_dim=size,
        _shapes={},
        _coords={},
    )


def _address(function: Any, arguments: tuple[Array, ...]) -> int:
    """Of the machine code for exactly these types. PyTensor packs the arguments only of a function that it caches."""
    function(*arguments)
    kinds = numba.typeof(arguments)
    compiled = function.overloads.get((kinds,)) or function.overloads[tuple(kinds)]
    if [each.copy(layout="A", readonly=False) for each in compiled.signature.return_type] != list(_RESULTS):
        raise TypeError(f"the compiled density returns {compiled.signature.return_type}")
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic(prefer_literal=True)
def _read(typing_context: object, pointer: types.Type, ranks: types.StringLiteral) -> Intrinsic:
    """The address, center, basis and inputs that `pointer` points to. An array is passed alike whatever it holds."""
    inputs = types.Tuple([_array(int(rank)) for rank in ranks.literal_value])
    words = types.Tuple([types.intp, _array(1), _array(2), inputs])

    def generate(context: BaseContext, builder: Any, signature: Signature, values: list[object]) -> object:
        return builder.load(builder.bitcast(values[0], context.get_value_type(words).as_pointer()))

    return words(pointer, ranks), generate


@intrinsic
def _call(typing_context: object, address: types.Type, arguments: types.Type) -> Intrinsic:
    """Whether the Numba function at `address` raised an exception, and its results."""

    def generate(context: BaseContext, builder: Any, signature: Signature, values: list[object]) -> object:
        convention = context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(_RESULTS, [arguments]).as_pointer())
        status, returned = convention.call_function(builder, function, _RESULTS, [arguments], values[1:])
        return context.make_tuple(builder, signature.return_type, [status.is_error, returned])

    return types.Tuple([types.boolean, _RESULTS])(address, arguments), generate


def _array(rank: int) -> types.Array:
    return types.Array(types.double, rank, "C")


@cache
def _callback(ranks: str) -> CFunc:
    """`ranks` has a digit for each input: its number of axes."""

    def log_density(size: int, z: Array, gradient: Array, value: Array, pointer: int) -> int:
        address, center, basis, inputs = _read(pointer, ranks)
        x, columns = np.empty(size), basis.shape[1]  # none, for the identity
        for row in range(size):
            total = 0.0 if columns else z[row]
            for column in range(columns):
                total += basis[row, column] * z[column]
            x[row] = center[row] + total
        raised, (at_x, by_x, _) = _call(address, (x,) + inputs)  # noqa: RUF005, as Numba cannot unpack here
        if raised:  # nutpie's only other answer to an error is to panic
            return _DIVERGENT
        for row in range(size):
            gradient[row] = 0.0 if columns else by_x[row]
        for row in range(size):
            along = by_x[row]
            for column in range(columns):
                gradient[column] += along * basis[row, column]
        total = value[0] = at_x[()]
        for column in range(size):
            total += gradient[column]
        return _FINE if np.isfinite(total) else _DIVERGENT

    # Numba names its files after the function, and two processes that add to one index at once can cross its entries.
    log_density.__qualname__ += hashlib.sha256(ranks.encode()).hexdigest()[:16]
    signature = types.int64(types.intp, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
    return kept_on_disk(partial(numba.cfunc, signature, fastmath={"reassoc", "contract"}), log_density)


@cache
def _nothing_to_expand() -> CFunc:
    """nutpie keeps z itself, and the model's variables are worked out from all the draws at once."""

    def expand(size: int, expanded: int, z: Array, values: Array, pointer: int) -> int:
        return _FINE

    signature = types.int64(types.intp, types.intp, _DOUBLES, _DOUBLES, types.voidptr)
    return kept_on_disk(partial(numba.cfunc, signature), expand)
