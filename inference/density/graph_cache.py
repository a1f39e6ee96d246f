"""Compiles each PyTensor graph once a process, however many tables and settings it then meets.

Across processes, PyTensor keeps the machine code on disk.
"""

import hashlib
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, toposort

from bayeszoo.data.dataset import Array

type Function = Callable[..., Sequence[Array]]
type Compile = Callable[[list[Variable], list[Variable]], Function]

_COMPILED: dict[Hashable, Function] = {}


def compiled(
    compile: Compile, inputs: list[Variable], outputs: list[Variable]
) -> tuple[Function, list[SharedVariable]]:
    """A function of `inputs` and then of the values of the shared variables, which are returned with it."""
    shared = [variable for variable in ancestors(outputs, blockers=inputs) if isinstance(variable, SharedVariable)]
    stand_ins = {variable: variable.type() for variable in [*inputs, *shared]}
    key = (compile, _structure([*inputs, *shared], outputs))
    if key not in _COMPILED:
        _COMPILED[key] = compile(list(stand_ins.values()), graph_replace(outputs, stand_ins, strict=False))
    return _COMPILED[key], shared


def _structure(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Hashable:
    """Equal for two graphs only if they compute the same thing from their inputs."""
    places = {variable: index for index, variable in enumerate(inputs)}

    def refer(variable: Variable) -> Hashable:
        if isinstance(variable, Constant) and variable not in places:
            data = variable.data
            if isinstance(data, np.ndarray):
                return variable.type, data.shape, hashlib.sha256(data.tobytes()).digest()
            return variable.type, repr(data)
        return places[variable]

    steps: list[Hashable] = [tuple(variable.type for variable in inputs)]
    for node in toposort(outputs, blockers=inputs):
        steps.append((node.op, tuple(map(refer, node.inputs)), tuple(output.type for output in node.outputs)))
        places.update({output: len(places) + index for index, output in enumerate(node.outputs)})
    return (*steps, tuple(map(refer, outputs)))
