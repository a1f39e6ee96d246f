"""The plain-text maths of a model's docstring, typeset with HTML's own subscripts and Greek letters."""

import re
from html import escape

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


def typeset(line: str) -> str:
    return _TOKEN.sub(_token, line)


def _token(found: re.Match[str]) -> str:
    if found["script"]:
        tag = "sub" if found["script"] == "_" else "sup"
        text = found["braced"] or found["bare"] or ""
        return f"<{tag}>{f'<i>{text}</i>' if _INDICES.fullmatch(text) else typeset(text)}</{tag}>"
    if (name := found["name"]) and len(letter := _GREEK.get(name, name)) == 1:
        index = f"<sub>{found['index']}</sub>" if found["index"] else ""
        is_normal = name == "N" and found.string.startswith("(", found.end())
        return ("𝒩" if is_normal else f"<i>{letter}</i>") + index
    return escape(_SIGNS.get(found[0], found[0]))
