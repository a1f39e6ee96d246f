"""Writes docs/models.md from the models themselves. A test keeps the two the same."""

from pathlib import Path

from bayeszoo.inference.engines import engines_for, every_engine
from bayeszoo.models.core.catalogue import every_model
from bayeszoo.models.core.model import Model
from bayeszoo.reports.text import setting

PAGE = Path(__file__).resolve().parents[1] / "docs" / "models.md"
INTRODUCTION = """# Models

Sections and equations are those of Bishop's *Pattern Recognition and Machine Learning* (2006). `alpha` is a weight
precision and `beta` a noise precision, as there. Gamma has a shape and a rate. Every log evidence has all its
constants, and is that of the rows in their order.

A setting that you give is read in your own units, on the raw columns. One that you leave out is chosen from the data:
priors are weak on the data's own scale, and what a model takes as known is [fitted to the rows](fitted-settings.md).
A change of units then changes only the units of the answer. Every fit prints the settings in force and where each came
from. With no table, the example's settings apply.

`scripts/model_reference.py` writes this page, and `bayeszoo show MODEL` adds the PyMC source.
"""


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _section(model: Model) -> str:
    rows = [
        f"| `{each.name}` | {_cell(each.meaning)} | {'chosen' if each.default is None else setting(each.default)} |"
        for each in model.listed
    ]
    example = ", ".join(f"{name}={setting(value)}" for name, value in model.example.settings.items())
    parts = [
        f"## {model.name}",
        f"{model.title}.",
        "```text\n" + "\n".join(model.maths) + "\n```",
        model.remarks,
        "\n".join(["| Setting | Meaning | Default |", "| --- | --- | --- |", *rows]),
        f"The example is the table `{model.example.table}`" + (f", with `{example}`." if example else "."),
    ]
    return "\n\n".join(filter(None, parts))


def text() -> str:
    models = every_model()
    everywhere = [name for name, engine in every_engine().items() if not any(map(engine.obstacle, models))]
    rows = [
        f"| [{model.name}](#{model.name}) | {model.section} | {model.grade} | "
        f"{', '.join(engine.name for engine in engines_for(model) if engine.name not in everywhere)} |"
        for model in models
    ]
    table = "\n".join(["| Model | PRML | Example's reference | Further methods |", "| --- | --- | --- | --- |", *rows])
    methods = f"Every model takes these [methods](methods.md): {', '.join(everywhere)}."
    return "\n\n".join([INTRODUCTION + "\n" + methods, table, *map(_section, models)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
