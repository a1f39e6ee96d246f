"""New PyMC models made of another's own variables, which leave that one as it was."""

from collections.abc import Collection, Mapping

import pymc as pm
from pytensor.graph.basic import Variable


def copy_of(
    model: pm.Model, without: Collection[Variable] = (), observed: Mapping[Variable, Variable] | None = None
) -> pm.Model:
    """`observed` gives some of its observed variables other values."""
    with pm.Model(model=None) as copy:
        for dim, length in model.dim_lengths.items():
            copy.add_coord(dim, model.coords[dim], length=length)
        values = {each: model.rvs_to_values[each] for each in model.observed_RVs} | dict(observed or {})
        for each in (*model.basic_RVs, *model.deterministics, *model.potentials):
            dims = model.named_vars_to_dims.get(each.name)
            if each in without:
                continue
            if each in model.basic_RVs:
                transform, start = model.rvs_to_transforms[each], model.rvs_to_initial_values.get(each)
                copy.register_rv(
                    each, each.name, observed=values.get(each), dims=dims, default_transform=transform, initval=start
                )
            else:
                (pm.Deterministic if each in model.deterministics else pm.Potential)(each.name, each.copy(), dims=dims)
    return copy
