"""The plain-text maths of a model's docstring, typeset with HTML's own subscripts and Greek letters."""

import re
from typing import Literal, NamedTuple

_NAMES = "alpha beta gamma delta epsilon eta theta kappa lambda mu nu xi pi rho sigma tau phi psi omega"
_CAPITALS = "Theta Lambda Sigma Phi Psi Omega"  # not Beta or Gamma, which are distributions
_GREEK = dict(zip(f"{_NAMES} {_CAPITALS}".split(), "αβγδεηθκλμνξπρστφψωΘΛΣΦΨΩ", strict=True))
_SIGNS = {"~": "∼", "...": "⋯", "-": "−", "*": "·", "<=": "≤", ">=": "≥", "sum": "∑", "prod": "∏", "'": "′"}
_INDICES = re.compile("[ijkmn]{2}")
_TOKEN = re.compile(
    r"(?P<script>[_^])(?:\{(?P<braced>[^{}]*)\}|(?P<bare>-?[A-Za-z0-9]+))"
    r"|(?P<hyphenated>[A-Za-z]{2,}(?:-[A-Za-z]+)+)"
    r"|(?P<name>[A-Za-z]+)(?P<index>\d*)|\d+(?:\.\d+)?(?:e-?\d+)?|\.\.\.|[<>]=|.",
    re.DOTALL,
)


class Element(NamedTuple):
    tag: Literal["i", "sub", "sup"]
    inside: list["str | Element"]


def typeset(line: str) -> list[str | Element]:
    return [piece for found in _TOKEN.finditer(line) for piece in _token(found)]


def _token(found: re.Match[str]) -> list[str | Element]:
    if found["script"]:
        text = found["braced"] or found["bare"] or ""
        inside: list[str | Element] = [Element("i", [text])] if _INDICES.fullmatch(text) else typeset(text)
        return [Element("sub" if found["script"] == "_" else "sup", inside)]
    if (name := found["name"]) and len(letter := _GREEK.get(name, name)) == 1:
        is_normal = name == "N" and found.string.startswith("(", found.end())
        index = [Element("sub", [found["index"]])] if found["index"] else []
        return ["𝒩" if is_normal else Element("i", [letter]), *index]
    return [_SIGNS.get(found[0], found[0])]
