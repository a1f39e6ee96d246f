"""A problem and its answer as JSON and CSV, for samplers in other languages."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from bayeszoo.api.runtime.plan import MAX_VALUES, SIZES
from bayeszoo.api.storage.folders import EXPORT, writing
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
    rows = np.column_stack([data.x] if data.y is None else [data.x, data.y])
    tables = {"data.csv": pd.DataFrame(rows, columns=[*data.x_names, *data.y_names])}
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
        "n": len(data),
        "seed": problem.seed,
        "settings": problem.settings,
        "data": {
            "x": data.x,
            "y": data.y,
            "x_names": data.x_names,
            "y_names": data.y_names,
            "labels": data.labels,
        },
        "reference": describe(reference),
    }
    with writing(path, EXPORT) as folder:
        for name, table in tables.items():
            table.rename(columns=spreadsheet_safe).to_csv(folder / name, index=False)
        (folder / "problem.json").write_text(json.dumps(plain(document), allow_nan=False), encoding="utf-8")
    return ["problem.json", *tables]
