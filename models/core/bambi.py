"""The PyMC model of a Bambi model, with its intercepts as Bambi reports them."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.model.fgraph import ModelFreeRV, fgraph_from_model, model_from_fgraph


def pymc_model_of(model: Any) -> pm.Model:
    """Bambi samples the intercept at the inputs' means and moves it to zero afterwards. Here a Deterministic does."""
    if not model.built:
        model.build()
    moved = {
        _name(part.component.intercept_term): part
        for part in model.backend.distributional_components.values()
        if part.component.intercept_term and part.component.common_terms and model.center_predictors
    }
    if not moved:
        return model.backend.model
    graph = fgraph_from_model(model.backend.model)[0]
    for node in graph.toposort():
        if isinstance(node.op, ModelFreeRV) and node.op.name in moved:
            renamed = ModelFreeRV(f"{node.op.name}_centered", node.op.dims, node.op.transform)
            node.inputs[1].name = node.inputs[1].name.replace(node.op.name, renamed.name, 1)  # of the copy's value
            graph.replace(node.out, renamed(*node.inputs))
    with model_from_fgraph(graph, mutate_fgraph=True) as copy:
        for name, part in moved.items():
            centred, terms = copy[f"{name}_centered"], part.component.common_terms.values()
            weights = pt.concatenate([copy[_name(term)].reshape((-1, *centred.shape)) for term in terms])
            shift = part.design_matrix_without_intercept.mean(axis=0) @ weights
            pm.Deterministic(name, centred - shift, dims=copy.named_vars_to_dims.get(centred.name))
    return copy


def _name(term: Any) -> str:
    return term.alias or term.name
