"""The public Python names, page by page, and what their source says of them."""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Mapping
from functools import cached_property
from typing import Any


@dataclasses.dataclass(frozen=True)
class Docstring:
    """A docstring in Google's style, where one entry may describe several names."""

    paragraphs: list[str]
    sections: dict[str, str]

    @classmethod
    def of(cls, thing: object) -> "Docstring":
        text, *rest = re.split(r"^(Args|Attributes|Returns|Example):\n", inspect.getdoc(thing) or "", flags=re.M)
        sections = {name: textwrap.dedent(body).strip() for name, body in zip(rest[::2], rest[1::2], strict=True)}
        return cls([re.sub(r"\n(?![-|])\s*", " ", each) for each in text.strip().split("\n\n")], sections)

    def entries(self, section: str) -> dict[tuple[str, ...], str]:
        lines = re.sub(r"\n +", " ", self.sections.get(section, "")).splitlines()
        return {tuple(names.split(", ")): text for names, text in (line.split(": ", 1) for line in lines)}


def found_in(module: str, names: str = "") -> dict[str, Any]:
    """Those functions and classes of a module, or by default its public ones."""
    home = importlib.import_module(module)
    return {name: each for name in names.split() or home.__all__ if callable(each := getattr(home, name))}


def in_order(names: str, things: Mapping[str, Any]) -> dict[str, Any]:
    return {name: things[name] for name in names.split()} | dict(things)


RESULTS = {
    name: pkgutil.resolve_name(f"bayeszoo.{home}:{name}")
    for name, home in {
        "Fit": "inference.fit",
        "Reference": "analytic.core.reference",
        "Quantity": "analytic.core.reference",
        "Law": "analytic.core.laws",
        "Calibration": "inference.calibration",
    }.items()
}
PYTHON = in_order(
    "fit reference build load compare zoo check target suite scoreboard calibrate "
    "Run Fit Reference Quantity Law Comparison Target Calibration",
    found_in("bayeszoo") | RESULTS,
)
PARTS = {
    "models.core": "Model Example Columns Dataset Setting inputs raw_weights script",
    "models.core.settings": "whole one_of numbers flag labels points positive_definite",
    "models.core.axes": "",
    "models.core.priors": "by_name parameter",
    "analytic.core.companion": "Companion Choice Prediction NoAnswerError Predicts LeavesOneOut CouplesRows Sequential "
    "HasHidden Hidden",
    "analytic.core.algorithms": "HasML HasEM HasVB HasEP HasEvidence HasGibbs Answer Iteration Sweep",
    "analytic.core.reference": "single",
    "analytic.core.laws": "Normal StudentT Gamma Beta",
    "analytic.core.counts": "Poisson NegativeBinomial",
    "analytic.core.discrete": "Categorical bernoulli",
}
EXTENDING = {f"bayeszoo.{home}": found_in(f"bayeszoo.{home}", names) if names else {} for home, names in PARTS.items()}
API = {
    "python": PYTHON,
    "tools": found_in("bayeszoo.tools"),
    "sklearn": found_in("bayeszoo.sklearn"),
    "testing": found_in("bayeszoo.testing"),
    "extending": {name: each for things in EXTENDING.values() for name, each in things.items()},
}


def members(cls: type) -> dict[str, Any]:
    """Its documented public methods and properties. The records of a model's file show only their fields."""
    if cls in API["extending"].values() and not getattr(cls, "_is_protocol", False):
        return {}
    own = [base for base in cls.__mro__ if base.__module__.startswith("bayeszoo")]
    names = dict.fromkeys(name for base in own for name in vars(base) if not re.match(r"_|set_\w+_request", name))
    found = {name: inspect.getattr_static(cls, name) for name in names}
    return {
        name: each for name, each in found.items() if (is_property(each) or inspect.isfunction(each)) and each.__doc__
    }


def is_property(member: object) -> bool:
    return isinstance(member, property | cached_property)


def methods_of(cls: type) -> dict[str, Any]:
    return {f"{cls.__name__}.{name}": each for name, each in members(cls).items() if not is_property(each)}


def types_of(thing: Any) -> dict[str, str]:
    """As the source spells them, which is shorter than their values, and the same whatever the libraries' versions."""
    if inspect.ismodule(thing):
        return {}
    if not inspect.isclass(thing):
        function = ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
        named = {each.arg: each.annotation for each in ast.walk(function.args) if isinstance(each, ast.arg)}
        return {name: ast.unparse(kind) for name, kind in (named | {"return": function.returns}).items() if kind}
    if not (dataclasses.is_dataclass(thing) or issubclass(thing, tuple)):
        return types_of(thing.__init__) if "__init__" in vars(thing) and Docstring.of(thing).entries("Args") else {}
    own = [base for base in reversed(thing.__mro__) if base.__module__.startswith("bayeszoo")]
    nodes = [node for base in own for node in ast.parse(inspect.getsource(base)).body[0].body]
    return {node.target.id: ast.unparse(node.annotation) for node in nodes if isinstance(node, ast.AnnAssign)}
