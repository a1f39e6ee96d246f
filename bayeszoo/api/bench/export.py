"""A problem and its answer as JSON and CSV, for samplers in other languages."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from bayeszoo.api.runtime.plan import MAX_VALUES, SIZES
from bayeszoo.api.storage.folders import EXPORT, writing
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.errors import InputError
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.record import FORMAT, describe, plain
from bayeszoo.models.core.settings import read_all
from bayeszoo.reports.render.spreadsheet import spreadsheet_safe


def export(problem: Problem, path: Path, draws: int, chains: int) -> list[str]:
    """Write the folder, and return its files' names."""
    read_all(SIZES, {"draws": draws, "chains": chains}, "option")
    data, reference, model = problem.data, problem.reference, problem.model
    if chains * draws * len(reference.element_names()) > MAX_VALUES:
        raise InputError(f"That would be over {MAX_VALUES:,} numbers. Lower --draws.")
    tables = {"data.csv": _rows(data)}
    if reference.draw is not None:
        found = reference.canonical(reference.draw(problem.rng("export"), chains * draws))
        values = reference.by_element(lambda name, _: found[name], lead=(chains * draws,))
        frame = pd.DataFrame(values, columns=reference.element_names())
        frame = frame.loc[:, reference.by_element(lambda _, quantity: quantity.parameter)]
        frame.insert(0, "chain", np.repeat(np.arange(chains), draws))
        tables["draws.csv"] = frame
    document = {
        "format": FORMAT,
        "model": model.name,
        "maths": model.maths,
        "remarks": model.remarks,
        "n": data.count,
        "seed": problem.seed,
        "settings": problem.settings,
        "data": {
            "x": data.x,
            "y": data.y,
            "x_names": data.x_names,
            "y_names": data.y_names,
            "labels": data.labels,
            **{str(role): values for role, values in data.roles.items()},
            "groups": [vars(each) for each in data.groups],
        },
        "reference": describe(reference),
    }
    with writing(path, EXPORT) as folder:
        for name, table in tables.items():
            table.rename(columns=spreadsheet_safe).to_csv(folder / name, index=False)
        (folder / "problem.json").write_text(json.dumps(plain(document), allow_nan=False), encoding="utf-8")
    return ["problem.json", *tables]


def _rows(data: Dataset) -> pd.DataFrame:
    """The inputs and targets, each role, and each row's group and what its coefficients multiply."""
    columns, names = [data.x] if data.y is None else [data.x, data.y], [*data.x_names, *data.y_names]
    columns, names = [*columns, *data.roles.values()], [*names, *(f"({role})" for role in data.roles)]
    for each in data.groups:
        columns += [each.index, each.x]
        names += [f"(group {each.name})", *(f"{name}|{each.name}" for name in each.coefficients)]
    return pd.DataFrame(np.column_stack(columns), columns=names)
