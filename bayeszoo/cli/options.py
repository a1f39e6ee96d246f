"""Options that several commands share. Nothing heavy is imported here, so `--help` is instant."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bayeszoo.data.errors import InputError

if TYPE_CHECKING:
    from bayeszoo.data.reading import Reading
    from bayeszoo.inference.problem import Problem

ModelArgument = Annotated[
    str, Argument(metavar="MODEL", help="A name from `bayeszoo list`, or your own model's .py file.")
]
TableArgument = Annotated[
    str | None,
    Argument(
        metavar="[TABLE]",
        help="CSV, TSV, xlsx, Parquet (file or folder), or - for standard input. Default: the example.",
    ),
]
RunArgument = Annotated[Path, Argument(metavar="RUN", help="A saved run's folder.")]
ModelFile = Annotated[str | None, Option("--model", metavar="FILE", help="The model's file, if it is your own.")]
Draws = Annotated[int, Option(help="Draws in each chain.")]
Chains = Annotated[int, Option(help="Chains of each sampler.")]
Seed = Annotated[int, Option(help="Seed of every random draw.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where to save. Default: a fresh folder under runs/.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to spread the work on. Default: run here.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{flag} takes two things joined by =, as in NAME=VALUE; got {text!r}.")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts or ())}


@dataclass(frozen=True)
class ReadingOptions:
    sep: Annotated[str | None, Option(help="The table's separator. Default: detected.")] = None
    decimal: Annotated[str | None, Option(help="Its decimal mark, . or , Default: detected.")] = None
    encoding: Annotated[str | None, Option(help="Its text encoding. Default: detected.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether it names its columns.")] = None
    skip_rows: Annotated[int | None, Option(help="Title rows above it. Default: detected.")] = None
    sheet: Annotated[str | None, Option(help="Its sheet in a workbook.")] = None
    dates: Annotated[str | None, Option(help="The order of its dates: dmy or mdy.")] = None
    categorical: Annotated[str | None, Option(metavar="COL,COL", help="Columns to take as categories.")] = None

    def reading(self) -> "Reading":
        from bayeszoo.data.reading import Reading

        return Reading(**{field.name: getattr(self, field.name) for field in fields(ReadingOptions)})


@dataclass(frozen=True)
class ProblemOptions:
    y: Annotated[str | None, Option(metavar="COL", help="The target column.")] = None
    x: Annotated[str | None, Option(metavar="COL,COL", help="The input columns. Default: all the others.")] = None
    formula: Annotated[str | None, Option(help='Instead of --y and --x: "y ~ x + log(z) + group".')] = None
    set: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A setting, or a method's option as nuts.tune=1000. Repeats."),
    ] = None
    seed: Seed = 1

    @property
    def settings(self) -> dict[str, str]:
        return {name: value for name, value in pairs("--set", self.set).items() if "." not in name}

    @property
    def method_options(self) -> dict[str, str]:
        return {name: value for name, value in pairs("--set", self.set).items() if "." in name}

    def problem(self, model: str, table: str | None, reading: ReadingOptions, **how: Any) -> "Problem":
        """`how` may let a large table be read in chunks, as `problem_for` describes."""
        from bayeszoo.api.posing import problem_for

        columns: dict[str, Any] = {"y": self.y, "x": self.x, "formula": self.formula}
        return problem_for(
            model, table, **columns, reading=reading.reading(), seed=self.seed, settings=self.settings, **how
        )


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take the records above as parameters: Typer sees their fields, and the command the records."""
    parameters = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in parameters if each.annotation in (ProblemOptions, ReadingOptions)}

    @functools.wraps(command)
    def flat(**values: Any) -> None:
        records = {name: group(*(values.pop(field.name) for field in fields(group))) for name, group in groups.items()}
        command(**values, **records)

    spread = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for each in parameters
        for parameter in (inspect.signature(groups[each.name]).parameters.values() if each.name in groups else [each])
    ]
    flat.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return flat
