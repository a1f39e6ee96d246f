"""The Bayesian models of Bishop's PRML, fitted in PyMC and judged against their closed forms."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Each public name and its home, imported on first use so that importing the package is instant.
_PUBLIC = {
    "fit": "api.fitting",
    "build": "api.fitting",
    "reference": "api.fitting",
    "zoo": "api.fitting",
    "load": "api.run",
    "Run": "api.run",
    "InputError": "data.errors",
    "Reading": "data.reading",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bayeszoo' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bayeszoo.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
