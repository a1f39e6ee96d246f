"""The Bayesian models of Bishop's PRML, fitted in PyMC and judged against their closed forms."""

import importlib
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# A clone without symbolic links has plain files in place of the links to data/, models/ and the rest.
if not (_HERE := Path(__file__).parent).joinpath("data").is_dir():
    __path__.append(str(_HERE.parent))

# Each public name and its home, imported on first use so that importing the package is instant.
_PUBLIC = {
    "fit": "api.fit",
    "build": "api.fit",
    "reference": "api.fit",
    "zoo": "api.zoo",
    "compare": "api.compare",
    "Comparison": "api.compare",
    "check": "api.check",
    "target": "api.bench.target",
    "Target": "api.bench.target",
    "suite": "api.bench.suite",
    "scoreboard": "api.bench.suite",
    "calibrate": "api.bench.calibrate",
    "load": "api.run",
    "Run": "api.run",
    "InputError": "data.errors",
    "BayeszooWarning": "data.errors",
    "Reading": "data.read.options",
}
_MODULES = ("testing", "tools")
__all__ = [*_PUBLIC, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"bayeszoo.{name}")
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bayeszoo' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bayeszoo.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
