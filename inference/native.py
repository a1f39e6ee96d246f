"""The compiled density as a C function, so that nutpie's chains run side by side and never wait for Python.

The C function reaches the density through a pointer. It is therefore small, and compiles in a second: linking the
density into it would take as long as compiling the density again.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from nutpie.compile_pymc import CompiledPyMCModel

from bayeszoo.analytic.core.code_cache import checked_cache
from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import Density

_DOUBLES = types.CPointer(types.double)
_FINE, _DIVERGENT, _FAILED = 0, 1, -1  # as nutpie reads them


def nutpie_model(density: Density, center: Array, basis: Array, start: Callable[[int], Array]) -> CompiledPyMCModel:
    """As a function of z, where x = center + basis @ z. `start` gives a z for a seed."""
    function, inputs = density.function, density.arguments()
    size, arrays = len(center), [np.require(each, requirements="C") for each in (center, basis, *inputs)]
    function(arrays[0], *arrays[2:])  # so that there is machine code for exactly these types
    compiled = function.overloads[(numba.typeof((arrays[0], *arrays[2:])),)]
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    # The address, and then each array word for word as Numba holds it. Null owners spare it counting references.
    words = [address]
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
    """The value, gradient and terms from the Numba function at `address`."""
    results = types.Tuple([_array(0), _array(1), _array(1)])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(results, [arguments]).as_pointer())
        status, returned = convention.call_function(builder, function, results, [arguments], values[1:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return returned

    return results(address, arguments), generate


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
        try:
            value, gradient, _ = _call(address, (x,) + inputs)  # noqa: RUF005, as Numba cannot unpack into a tuple
        except Exception:
            return _FAILED
        for row in range(size):
            along = gradient[row]
            for column in range(size):
                slope[column] += along * basis[row, column]
        total = height[0] = value[()]
        for column in range(size):
            total += slope[column]
        return _FINE if np.isfinite(total) else _DIVERGENT

    with checked_cache():
        signature = types.int64(types.intp, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
        return numba.cfunc(signature, cache=True, fastmath={"reassoc", "contract"})(log_density)


@cache
def _nothing_to_expand() -> Any:
    """nutpie keeps z itself, and the model's variables are worked out from all the draws at once."""

    def expand(size: int, expanded: int, z: Any, values: Any, pointer: Any) -> int:
        return _FINE

    with checked_cache():
        signature = types.int64(types.intp, types.intp, _DOUBLES, _DOUBLES, types.voidptr)
        return numba.cfunc(signature, cache=True)(expand)
