"""The pages of the Python API."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from .markdown import Blocks, anchor, fenced, prose, table
from .surface import API, EXTENDING, RESULTS, Docstring, is_property, members, methods_of, types_of


def heading_of(name: str, thing: object) -> str:
    """A class says that it is one, or `Target` and `target` would have the same anchor."""
    return f"class {name}" if inspect.isclass(thing) else name


def links() -> Iterator[tuple[str, str]]:
    """A function is linked only under its full name, since an argument may have the short one."""
    for page, things in API.items():
        for name, thing in things.items():
            if inspect.isclass(thing):
                yield from ((method, f"{page}.md#{anchor(method)}") for method in methods_of(thing))
            module = "" if inspect.isclass(thing) else "bayeszoo." if page == "python" else f"bayeszoo.{page}."
            yield module + name, f"{page}.md#{anchor(heading_of(name, thing))}"


LINKS = dict(links())


def linked(text: str) -> str:
    return re.sub(
        r"`([^`]*)`", lambda code: f"[{code[0]}]({LINKS[code[1]]})" if code[1] in LINKS else code[0], prose(text)
    )


def signature(name: str, thing: Any) -> str:
    """Without its types, which stand beside the arguments."""

    def bare(each: inspect.Parameter) -> inspect.Parameter:
        is_made = callable(each.default) or repr(each.default) == "<factory>"
        return each.replace(
            annotation=each.empty, default=... if is_made and each.default is not each.empty else each.default
        )

    parameters = [bare(each) for each in inspect.signature(thing).parameters.values() if each.name != "self"]
    text = f"{name}{inspect.Signature(parameters)}".replace("=Ellipsis", "=...")
    return fenced("python", textwrap.fill(text, 88, subsequent_indent="    ", break_on_hyphens=False))


def described(entries: Mapping[tuple[str, ...], str], types: Mapping[str, str]) -> str:
    def line(names: tuple[str, ...], text: str) -> str:
        kinds = {types.get(name.lstrip("*")) for name in names}
        kind = f" (`{kinds.pop()}`)" if len(kinds) == 1 and None not in kinds else ""
        return f"- {', '.join(f'`{name}`' for name in names)}{kind}: {linked(text)}"

    return "\n".join(line(names, text) for names, text in entries.items())


def introduction(module: str) -> Blocks:
    docstring = Docstring.of(importlib.import_module(module))
    yield from map(linked, docstring.paragraphs)
    yield described(docstring.entries("Attributes"), {})


def entry(name: str, thing: Any, level: int, prefix: str = "") -> Blocks:
    docstring, types, is_class = Docstring.of(thing), types_of(thing), inspect.isclass(thing)
    attributes = docstring.entries("Attributes")
    if is_class:
        properties = {key: each for key, each in members(thing).items() if is_property(each)}
        attributes |= {(key,): " ".join(Docstring.of(each).paragraphs) for key, each in properties.items()}
    yield f"{'#' * level} {heading_of(name, thing)}"
    if not is_class or (types and "Attributes" not in docstring.sections):
        yield signature(prefix + name, thing)
    yield from map(linked, docstring.paragraphs)
    for title, entries in (("Arguments", docstring.entries("Args")), ("Attributes", attributes)):
        if entries:
            yield f"**{title}**"
            yield described(entries, types)
    if result := docstring.sections.get("Returns"):
        kind = types["return"]
        yield f"**Returns** {linked(f'`{kind}`')}: {linked(' '.join(result.split()))}"
    if example := docstring.sections.get("Example"):
        yield fenced("pycon", example)
    for method, function in methods_of(thing).items() if is_class else ():
        yield from entry(method, function, level + 1)


def api_page(page: str, title: str, module: str) -> Blocks:
    yield f"# {title}"
    yield from introduction(module)
    if len(API[page]) > 3:
        summaries = {
            name: Docstring.of(each).paragraphs[0].split(". ")[0].rstrip(".") for name, each in API[page].items()
        }
        rows = [
            (f"[`{name}`](#{anchor(heading_of(name, API[page][name]))})", prose(text))
            for name, text in summaries.items()
        ]
        yield table(("Name", "Description"), rows)
    for name, thing in API[page].items():
        yield from entry(name, thing, 2, "" if thing in RESULTS.values() else f"{module}.")


def python_page() -> Blocks:
    yield from api_page("python", "Python API", "bayeszoo")
    yield "## Argument types"
    yield from introduction("bayeszoo.api.types")
    yield "## Other modules"
    yield (
        "[`bayeszoo.tools`](tools.md), [`bayeszoo.sklearn`](sklearn.md), [`bayeszoo.testing`](testing.md) and "
        "[the parts of a model](extending.md) are public too. Anything else may change between versions."
    )


def extending_page() -> Blocks:
    yield "# The parts of a model"
    yield (
        "These are the names that a model's two files import. [Adding a model](../adding-a-model.md) shows how they "
        "fit together. A companion also imports `Dataset` from `bayeszoo.data.dataset`, `InputError` from "
        "`bayeszoo.data.errors`, and `Reference` and `Quantity` from `bayeszoo.analytic.core.reference`."
    )
    yield (
        "When a model does not suit the data, the advice is chosen by the names of its settings. So use `season`, "
        "`ar`, `trend`, `states`, `components`, `kernel`, `nu`, `covariance`, `degree`, `functions`, `units`, `sigma`, "
        "`beta`, `L` and `mu` only as the built-in models do."
    )
    for module, things in EXTENDING.items():
        yield f"## {module}"
        yield from introduction(module)
        for name, thing in things.items():
            yield from entry(name, thing, 3)
