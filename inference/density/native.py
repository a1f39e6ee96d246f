"""The compiled density as a C function, so that nutpie's chains run side by side and never wait for Python.

The C function reaches the density through a pointer. It is therefore small, and compiles in a second: linking the
density into it would take as long as compiling the density again.
"""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from nutpie.compile_pymc import CompiledPyMCModel

from bayeszoo.analytic.core.code_cache import kept_on_disk
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density.compiled import Density

_DOUBLES = types.CPointer(types.double)
_RESULTS = types.Tuple([types.Array(types.double, rank, "A") for rank in (0, 1, 1)])  # value, gradient and terms
_FINE, _DIVERGENT = 0, 1  # as nutpie reads them


def nutpie_model(density: Density, center: Array, basis: Array, start: Callable[[int], Array]) -> CompiledPyMCModel:
    """As a function of z, where x = center + basis @ z. `start` gives a z for a seed."""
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
def _read(typing_context: Any, pointer: Any, ranks: Any) -> Any:
    """The address, center, basis and inputs that `pointer` points to. An array is passed alike whatever it holds."""
    inputs = types.Tuple([_array(int(rank)) for rank in ranks.literal_value])
    words = types.Tuple([types.intp, _array(1), _array(2), inputs])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.bitcast(values[0], context.get_value_type(words).as_pointer()))

    return words(pointer, ranks), generate


@intrinsic
def _call(typing_context: Any, address: Any, arguments: Any) -> Any:
    """Whether the Numba function at `address` raised an exception, and its results."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(_RESULTS, [arguments]).as_pointer())
        status, returned = convention.call_function(builder, function, _RESULTS, [arguments], values[1:])
        return context.make_tuple(builder, signature.return_type, [status.is_error, returned])

    return types.Tuple([types.boolean, _RESULTS])(address, arguments), generate


def _array(rank: int) -> Any:
    return types.Array(types.double, rank, "C")


@cache
def _callback(ranks: str) -> Any:
    """`ranks` has a digit for each input: its number of axes."""

    def log_density(size: int, z: Any, slope: Any, height: Any, pointer: Any) -> int:
        address, center, basis, inputs = _read(pointer, ranks)
        x = np.empty(size)
        for row in range(size):
            total, slope[row] = 0.0, 0.0
            for column in range(size):
                total += basis[row, column] * z[column]
            x[row] = center[row] + total
        raised, (value, gradient, _) = _call(address, (x,) + inputs)  # noqa: RUF005, as Numba cannot unpack here
        if raised:  # nutpie's only other answer to an error is to panic
            return _DIVERGENT
        for row in range(size):
            along = gradient[row]
            for column in range(size):
                slope[column] += along * basis[row, column]
        total = height[0] = value[()]
        for column in range(size):
            total += slope[column]
        return _FINE if np.isfinite(total) else _DIVERGENT

    # Numba names its files after the function, and two processes that add to one index at once can cross its entries.
    log_density.__qualname__ += hashlib.sha256(ranks.encode()).hexdigest()[:16]
    signature = types.int64(types.intp, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
    return kept_on_disk(partial(numba.cfunc, signature, fastmath={"reassoc", "contract"}), log_density)


@cache
def _nothing_to_expand() -> Any:
    """nutpie keeps z itself, and the model's variables are worked out from all the draws at once."""

    def expand(size: int, expanded: int, z: Any, values: Any, pointer: Any) -> int:
        return _FINE

    signature = types.int64(types.intp, types.intp, _DOUBLES, _DOUBLES, types.voidptr)
    return kept_on_disk(partial(numba.cfunc, signature), expand)
