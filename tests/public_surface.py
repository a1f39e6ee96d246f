"""The package's public surface, as lists of names. Run as a script, it prints them as JSON."""

import inspect
import io
import json
import pkgutil
import re
import sys
from contextlib import chdir, redirect_stdout, suppress
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import typer

import bayeszoo as bz
import bayeszoo.sklearn
from bayeszoo.cli import application, main
from bayeszoo.inference.engines import every_engine

# What docs/adding-a-model.md imports or names, and what the public functions return.
PARTS = {
    "analytic.core.companion": "Choice Prediction NoAnswerError Answer Iteration Sweep Companion Predicts LeavesOneOut "
    "HasML HasEM HasVB HasEP HasEvidence HasGibbs",
    "analytic.core.counts": "Poisson NegativeBinomial",
    "analytic.core.discrete": "Categorical bernoulli",
    "analytic.core.laws": "Normal StudentT Gamma Beta",
    "analytic.core.reference": "Quantity Reference single",
    "data.dataset": "Dataset",
    "data.errors": "InputError",
    "models.core": "Columns Dataset Example Model Setting inputs pm pt raw_weights script",
    "models.core.settings": "real positive fraction reals positives reals_or_matrix numbers whole one_of flag labels "
    "points positive_definite",
}
JSON_COMMANDS = {
    "list": "list",
    "show": "show beta-bernoulli",
    "fit": "fit linear-regression --method nuts,advi,map,ml,laplace,importance --draws 400 --chains 2 --out run",
    "report": "report run --markdown",
    "zoo": "zoo beta-bernoulli --method ml",
    "compare": "compare curve-fitting --vary degree=1,2",
    "export": "export beta-bernoulli --out export",
    "check": "check beta-bernoulli --samples export/draws.csv",
    "calibrate": "calibrate beta-bernoulli --method exact --replicates 100 --out calibration",
    "predict to a file": "predict run rows.csv --out predicted.csv",
    "predict": "predict run rows.csv",
}
JSON_FILES = ("run/run.json", "export/problem.json", "calibration/calibration.json")
ROWS = "air_flow,water_temp,acid_conc,speed\n60,20,85,4\n62,22,87,5\n58,18,80,7\n70,25,90,20\n72,24,89,22\n"
NAMED_BY_THE_RUN = ("parameters", "ranks", "standard_errors", "mode", "files")  # their keys are a model's own


def commands():
    program = typer.main.get_command(application())
    found = [flag for parameter in program.params for flag in parameter.opts]
    for name, command in program.commands.items():
        arguments = [each.name for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each.param_type_name == "option"]
        found += [name, *(f"{name} argument {place}: {each}" for place, each in enumerate(arguments, 1))]
        found += [f"{name} {flag}" for each in options for flag in (*each.opts, *each.secondary_opts)]
    return found


def python():
    """Each name; and for what can be called, each parameter by keyword, by position, and as optional."""
    found = []
    for name, thing in _public().items():
        found.append(name)
        for place, each in enumerate(_parameters(thing), 1):
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                found.append(f"{name}({'*' if each.kind == each.VAR_POSITIONAL else '**'})")
                continue
            found += [f"{name}({each.name}=)"] * (each.kind != each.POSITIONAL_ONLY)
            found += [f"{name}({each.name} at {place})"] * (each.kind != each.KEYWORD_ONLY)
            found += [f"{name}({each.name} optional)"] * (each.default is not each.empty)
    return found


def required():
    """The parameters that a caller cannot leave out. A new one would break every call."""
    return [
        f"{name}({each.name})"
        for name, thing in _public().items()
        for each in _parameters(thing)
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def methods():
    engines = every_engine().values()
    return [name for each in engines for name in (each.name, *(f"{each.name}.{one.name}" for one in each.options))]


def models():
    found = []
    for model in _printed("list"):
        name = model["name"]
        found += [f"{name} by {method}" for method in model["methods"]]
        found += [f"{name} setting {setting}" for setting in _printed(f"show {name}")["settings"]]
        # How many numbered elements there are can be a result, as an RVM's vectors are. Where they start is not.
        quantities = bz.reference(name).quantities.items()
        elements = [each for key, quantity in quantities if quantity.parameter for each in quantity.element_names(key)]
        found += [f"{name} parameter {each}" for each in elements if not re.search(r"\[([2-9]|\d\d+)[],]", each)]
    return found


def json_keys():
    with TemporaryDirectory() as folder, chdir(folder):
        Path("rows.csv").write_text(ROWS)
        documents = {name: _printed(line) for name, line in JSON_COMMANDS.items()}
        documents["evidence"] = bz.fit("curve-fitting", method="evidence").to_json()["fits"]
        documents["mixture"] = bz.fit("gaussian-mixture", "rows.csv", x="speed", method="em,vb").to_json()["fits"]
        documents |= {name: json.loads(Path(name).read_text(encoding="utf-8")) for name in JSON_FILES}
    return [f"{name}: {key}" for name, document in documents.items() for key in dict.fromkeys(_keys(document))]


def columns():
    """Of the frames that Python users get."""
    x, t = [0.0, 1.0, 2.0, 3.0, 7.0, 8.0], [0, 1, 0, 1, 1, 1]

    def predicted(model, rule=None, **words):
        table = {"x": x, "t": t, "u": x[::-1]}
        return bz.fit(model, table, method="exact", **words).predict(table, **rule or {})

    frames = {
        "predict a number": predicted("linear-regression", y="t", x="x"),
        "predict several": predicted("basis-regression", y="t,u", x="x"),
        "predict a count": predicted("gamma-poisson", y="t"),
        "predict two classes": predicted("logistic-regression", {"reject": 0.6}, y="t", x="x"),
        "predict a category": predicted("dirichlet-categorical", {"loss": [[0, 1], [2, 0]]}, y="t"),
        "predict a density": predicted("normal-wishart", x="x,t"),
        "predict a mixture": predicted("gaussian-mixture", x="x"),
        "summary": bz.fit("linear-regression", method="ml").summary(),
        "comparison": bz.compare("curve-fitting", vary={"degree": [1, 2]}).table(),
        "scoreboard": bz.scoreboard(lambda target, rng: rng.normal(size=(4, 200, 1)), "gaussian"),
    }
    found = [f"{name}: {column}" for name, frame in frames.items() for column in frame.columns]
    return [*found, *(f"suite: {name}" for name in bz.suite())]


SECTIONS = {section.__name__: section for section in (commands, python, methods, models, json_keys, columns)}


@cache
def _public():
    modules = {"bz": bz, "bz.tools": bz.tools, "bz.testing": bz.testing, "bayeszoo.sklearn": bayeszoo.sklearn}
    found = {f"{home}.{name}": getattr(module, name) for home, module in modules.items() for name in module.__all__}
    for home, names in PARTS.items():
        for name in names.split():
            with suppress(ImportError, AttributeError):  # it is then reported as gone, with all the others
                found[f"bayeszoo.{home}.{name}"] = pkgutil.resolve_name(f"bayeszoo.{home}:{name}")
    classes = {name: thing for name, thing in found.items() if inspect.isclass(thing)}
    classes["Fit"] = type(bz.fit("beta-bernoulli", method="ml").fits["ml"])
    classes["Calibration"] = type(bz.calibrate("beta-bernoulli", method="exact", replicates=1))
    return found | {f"{name}.{key}": member for name, each in classes.items() for key, member in _members(each).items()}


def _members(cls):
    own = [base for base in reversed(cls.__mro__) if base.__module__.startswith("bayeszoo")]
    members = {name: member for base in own for name, member in vars(base).items()}
    members |= dict.fromkeys(each.name for each in fields(cls)) if is_dataclass(cls) else {}
    # scikit-learn writes the set_..._request methods.
    return {name: member for name, member in members.items() if not re.match(r"_|set_\w+_request", name)}


def _parameters(thing):
    if not inspect.isfunction(thing) and not (inspect.isclass(thing) and not issubclass(thing, Exception)):
        return []
    return [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]


def _printed(line):
    with (
        patch.object(sys, "argv", ["bayeszoo", *line.split(), "--json"]),
        redirect_stdout(io.StringIO()) as out,
        suppress(SystemExit),
    ):
        main()
    return json.loads(out.getvalue())


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path.endswith(NAMED_BY_THE_RUN) else key}"
            yield inner
            if key != "first_try":  # a fit again, when chance calls for one
                yield from _keys(item, inner)


if __name__ == "__main__":
    print(json.dumps({name: section() for name, section in SECTIONS.items()} | {"required": required()}, indent=0))
