"""Sums a PyMC model's finite discrete variables out, which leaves a model with gradients."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.traversal import ancestors

from bayeszoo.data.dataset import Array
from bayeszoo.inference.density import NoAnswerError
from bayeszoo.inference.density.copies import copy_of
from bayeszoo.inference.density.graphs import INTERPRETED

SUMMED_OUT = "summed_out"  # the Potential that takes their place
MOST_STATES = 1024  # of one variable, or of each of its elements if those are summed one by one


def discrete_in(model: pm.Model) -> list[Variable]:
    return [model.values_to_rvs[value] for value in model.discrete_value_vars]


def summed_out(model: pm.Model) -> pm.Model:
    """A new model of the same continuous variables. What depended on a discrete one becomes a Potential."""
    if not (discrete := discrete_in(model)):
        return model
    if not all(isinstance(each, pt.TensorVariable) for each in model.basic_RVs):
        raise NoAnswerError(f"{discrete[0].name} is discrete, and is not summed out of a model that uses pymc.dims")
    depends = partial(_depends, model, set(discrete))
    if free := [each.name for each in model.free_RVs if each not in discrete and depends(*each.owner.inputs)]:
        raise NoAnswerError(f"the prior of {free[0]} depends on a discrete variable, so that cannot be summed out")
    observed = [each for each in model.observed_RVs if depends(*each.owner.inputs)]
    # Each term is written in stand-ins for the discrete variables, which are then given every value in turn.
    values = {each: each.type(each.name) for each in discrete}
    terms = [pm.logp(each, values[each], warn_rvs=False) for each in discrete]
    terms += [pm.logp(each, model.rvs_to_values[each], warn_rvs=False) for each in observed]
    terms = graph_replace([*terms, *filter(depends, model.potentials)], values, strict=False)
    for variable in discrete:
        terms = _without(model, variable, values, terms)
    with copy_of(model, [*discrete, *observed, *filter(depends, [*model.deterministics, *model.potentials])]) as smooth:
        pm.Potential(SUMMED_OUT, sum(map(pt.sum, terms)))
    return smooth


def _depends(model: pm.Model, on: set[Variable], *outputs: Variable) -> bool:
    return not on.isdisjoint(ancestors(outputs, blockers=model.free_RVs))


def _without(
    model: pm.Model, variable: Variable, values: dict[Variable, Variable], terms: list[Variable]
) -> list[Variable]:
    """The terms, with those that hold this variable replaced by the log of their sum over it."""
    value, states = values[variable], _states(variable)
    own = [term for term in terms if _depends(model, {value}, term)]
    shape = tuple(variable.shape.eval(mode=INTERPRETED))
    if shape and _is_by_element(model, variable, values, own, states):
        total = sum(term.sum(axis=tuple(range(len(shape), term.ndim))) for term in own)
        tried = states.reshape(-1, *[1] * len(shape)) + np.zeros(shape, dtype=int)
    elif len(states) ** int(np.prod(shape)) <= MOST_STATES:
        total = sum(map(pt.sum, own))
        tried = np.reshape([*product(states, repeat=int(np.prod(shape)))], (-1, *shape))
    else:
        raise NoAnswerError(f"the elements of {variable.name} act together, and have too many states to sum out")
    each = vectorize_graph(total, {value: pt.as_tensor(tried.astype(value.dtype))})
    return [*(term for term in terms if term not in own), pt.logsumexp(each, axis=0)]


def _states(variable: Variable) -> Array:
    op = variable.owner.op
    parameters = op.dist_params(variable.owner)
    if isinstance(op, pm.Bernoulli):
        ends = [pt.as_tensor(0), pt.as_tensor(1)]
    elif isinstance(op, pm.Categorical):
        ends = [pt.as_tensor(0), parameters[0].shape[-1] - 1]
    elif isinstance(op, pm.DiscreteUniform):
        ends = list(parameters)
    elif isinstance(op, pm.Binomial | pm.BetaBinomial) and not pm.pytensorf.find_rng_nodes(parameters[:1]):
        ends = [pt.as_tensor(0), parameters[0]]
    else:
        raise NoAnswerError(f"{variable.name} is discrete with no last value, so it cannot be summed out")
    if isinstance(op, pm.DiscreteUniform) and pm.pytensorf.find_rng_nodes(ends):
        raise NoAnswerError(f"the range of {variable.name} depends on other variables, so it cannot be summed out")
    low, high = ends[0].min().eval(mode=INTERPRETED), ends[1].max().eval(mode=INTERPRETED)
    if high - low >= MOST_STATES:
        raise NoAnswerError(f"{variable.name} has over {MOST_STATES:,} values, which are too many to sum out")
    return np.arange(low, high + 1)


def _is_by_element(
    model: pm.Model, variable: Variable, values: dict[Variable, Variable], terms: list[Variable], states: Array
) -> bool:
    """Whether each element of each term depends on just the same element of the variable, tried at random states."""
    rng, shape = np.random.default_rng(0), tuple(variable.shape.eval(mode=INTERPRETED))
    smooth = [each for each in model.value_vars if model.values_to_rvs[each] not in values]
    outputs = model.replace_rvs_by_values(terms)
    function = pytensor.function([*smooth, *values.values()], outputs, mode=INTERPRETED, on_unused_input="ignore")
    start = model.initial_point(random_seed=0)
    point = [start[each.name] + rng.normal(0, 0.3, start[each.name].shape) for each in smooth]

    def at(own: Array) -> Iterator[Array]:
        given = [own if each is variable else start[each.name] for each in values]
        for term in function(
            *point, *(np.asarray(each, value.dtype) for each, value in zip(given, values.values(), strict=True))
        ):
            yield term.reshape(*shape, -1).sum(axis=-1) if term.shape[: len(shape)] == shape else np.full(shape, np.nan)

    with np.errstate(all="ignore"):
        alike = np.array([sum(at(np.full(shape, state))) for state in states])
        mixed = rng.integers(len(states), size=(4, *shape))
        return all(np.allclose(sum(at(states[each])), np.take_along_axis(alike, each[None], 0)[0]) for each in mixed)
