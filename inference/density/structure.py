"""What a PyMC model's graph says of the shape of its posterior."""

from itertools import permutations

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import ancestors, applys_between
from pytensor.tensor.math import Dot


def is_hierarchical(model: pm.Model) -> bool:
    """Whether some variables are drawn at a scale that only they inform, so that the joint mode misleads or is absent.

    A regression's noise may also scale its weights, but the rows inform that directly.
    """
    free = set(model.free_RVs)

    def parents(*outputs: Variable) -> set[Variable]:
        return free.intersection(ancestors(outputs, blockers=free))

    # Centred: a variable that is in other variables' priors, and not in the likelihood.
    in_priors = parents(*(each for variable in free for each in variable.owner.inputs))
    if in_priors - parents(*model.observed_RVs, *model.potentials):
        return True
    # Not centred: a constrained variable, as a scale is, that multiplies a vector of others.
    scales = {variable for variable in free if model.rvs_to_transforms[variable] is not None}
    vectors = {variable for variable in free if variable.ndim}
    return any(
        parents(first) & scales and (parents(second) - parents(first)) & vectors
        for node in applys_between(free, [*model.observed_RVs, *model.potentials])
        if node.op == pt.mul or isinstance(getattr(node.op, "core_op", node.op), Dot)
        for first, second in permutations(node.inputs, 2)
    )
