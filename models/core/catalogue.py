"""Finds models: each file in `models/` defines one as `MODEL`, and so may a user's own file."""

import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path
from typing import Any

from bayeszoo import models
from bayeszoo.data.errors import InputError, unknown
from bayeszoo.models.core import own
from bayeszoo.models.core.model import Model


def names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(models.__path__) if not module.ispkg]


def built_in(name: str) -> Model:
    if name not in names():
        raise unknown("model", name, names())
    return importlib.import_module(f"{models.__name__}.{name.replace('-', '_')}").MODEL


def every_model() -> list[Model]:
    """In the book's order."""

    def place(model: Model) -> list[int]:
        return [int(part) for part in model.section.split(",")[0].split("-")[0].split(".")]

    return sorted(map(built_in, names()), key=place)


def find(model: Any) -> Model:
    """A model by name, by the path of the Python file that defines it, or as PyMC or Bambi holds it."""
    if isinstance(model, Model):
        return model
    if own.is_pymc(model):
        return own.of_pymc(model)
    return _from_file(Path(model)) if str(model).endswith(".py") else built_in(str(model))


def _from_file(path: Path) -> Model:
    spec = importlib.util.spec_from_file_location(f"bayeszoo_user_model_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no model file {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # so that it can import a companion that stands beside it
    spec.loader.exec_module(module)
    model = getattr(module, "MODEL", None)
    if model is None and own.is_pymc(getattr(module, "model", None)):
        return own.of_pymc(module.model, path.stem)
    if not isinstance(model, Model):
        raise InputError(f"{path} must define MODEL, a bayeszoo Model, or else model, a PyMC or Bambi model.")
    return model
