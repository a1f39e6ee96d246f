"""One file for a method or a family of them. Each lists what it offers as `ENGINES`, and is found from that alone.

Those outside `companion/` take a `Density` and nothing else.
"""

import importlib
import pkgutil
from functools import cache

from bayeszoo.data.errors import unknown
from bayeszoo.inference.engine import Engine
from bayeszoo.models.core.model import Model


@cache
def every_engine() -> dict[str, Engine]:
    modules = (importlib.import_module(found.name) for found in pkgutil.walk_packages(__path__, f"{__name__}."))
    engines = [engine for module in modules for engine in getattr(module, "ENGINES", ())]
    return {engine.name: engine for engine in sorted(engines, key=lambda engine: engine.place)}


def find(name: str) -> Engine:
    if name not in every_engine():
        raise unknown("method", name, ["exact", *every_engine()])
    return every_engine()[name]


def engines_for(model: Model) -> list[Engine]:
    return [engine for engine in every_engine().values() if not engine.obstacle(model)]
