"""A user's own PyMC model, which holds its data and has no companion."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeszoo.data.dataset import Columns, Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.models.core.model import Example, Model, NoCompanion
from bayeszoo.models.core.settings import Setting, positive

if TYPE_CHECKING:
    import pymc as pm

UNNAMED = "pymc-model"
BUDGET = Setting("budget", "the most seconds to spend on the reference", positive, 120.0)


def is_pymc(model: object) -> bool:
    """Whether it is a PyMC or a Bambi model. Neither library is imported to find out."""
    return any(isinstance(model, sys.modules[name].Model) for name in ("pymc", "bambi") if name in sys.modules)


def of_pymc(model: Any, name: str = UNNAMED) -> Model:
    if hasattr(model, "backend"):
        from bayeszoo.models.core.bambi import pymc_model_of

        model = pymc_model_of(model)
    if not model.free_RVs:
        raise InputError("This PyMC model has no free variables, so it has no posterior.")
    lines = [" ".join(line.split()) for line in model.str_repr().splitlines() if line.strip()]
    observed = "real" if any("float" in each.dtype for each in model.observed_RVs) else "count"
    return described(name, lines, observed, partial(_as_it_is, model))


def described(name: str, lines: list[str], observed: Any, build: Any = None) -> Model:
    """`lines` state its variables. A saved run has no `build`."""
    doc = "A PyMC model.\n\n" + "\n".join(lines)
    return Model(name, "", doc, Columns(observed), (BUDGET,), Example(""), build or _gone, NoCompanion, "none")


def _as_it_is(model: pm.Model, data: Dataset, **settings: Any) -> pm.Model:
    return model


def _gone(data: Dataset, **settings: Any) -> pm.Model:
    raise InputError("A saved run does not hold its PyMC model. Fit the model itself.")


def observations(model: pm.Model) -> Dataset:
    """Every observed number in one column, by which two models are known to be of the same data."""
    from pytensor.compile.mode import Mode

    values = [model.rvs_to_values[each].eval(mode=Mode("py", None)).ravel() for each in model.observed_RVs]
    y = np.concatenate([np.empty(0), *values])
    return Dataset(np.empty((len(y), 0)), y, y_names=tuple(each.name for each in model.observed_RVs))
