"""How often 90% predictive intervals hold new rows, with default settings.

    python benchmarks/intervals.py [MODEL...] [--tables FOLDER] [--only TABLE,...]

Each real table is cut into four folds, and each fold is predicted from a fit to the others. FOLDER holds the public
tables that are not bundled; without it they are left out. Errors and log scores are in sds of the table's target.
It prints a line for each model and table, and then the pooled figures as Markdown.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.inference import engines
from bayeszoo.inference.predict.predictive import predictor
from bayeszoo.inference.runner import run_engine
from bayeszoo.models.core import catalogue

ROOT = Path(__file__).resolve().parents[1]
MODELS = (
    *("curve-fitting", "linear-regression", "basis-regression", "evidence-regression", "lasso", "robust-regression"),
    *("multilevel-regression", "neural-network", "gp-regression", "gp-sparse", "gp-hyperparameters", "rvm"),
)
FOLDS, NOISE_TABLES, NEW_ROWS, LEAST = 4, 20, 100, 0.75
# A model with no reference predicts from NUTS. Its full run takes minutes for each fold, so this one is shorter.
SHORT_RUN: dict[str, Any] = {"draws": 150, "chains": 2, "options": {"tune": 150}}
PUBLIC = {  # the file, the target, and the input for a model that takes only one
    "attitude": ("tables/attitude.csv", "rating", "complaints"),
    "mtcars": ("reference/mtcars/data.csv", "mpg", "wt"),
    "uscrime": ("tables/uscrime.csv", "y", "Po1"),
    "usarrests": ("tables/usarrests.csv", "Murder", "Assault"),
    "kilpisjarvi": ("reference/posteriordb_kilpisjarvi/data.csv", "y", "x"),
    "lake_huron": ("reference/lake_huron/data.csv", "level", "year"),
    "airline": ("tables/airline.csv", "passengers", "date"),
    "roaches": ("tables/roaches.csv", "y", "roach1"),
    "kidiq": ("tables/kidiq.csv", "kid_score", "mom_iq"),
}
BUNDLED = {"cars": ("cars.csv", "dist", "speed"), "nile": ("nile.csv", "volume", "year")}


class Table(NamedTuple):
    frame: pd.DataFrame
    y: str
    x: str

    def columns(self, model: str) -> dict[str, Any]:
        return {"y": self.y, "x": [self.x] if catalogue.find(model).columns.inputs == "one" else None}


def real_tables(folder: Path) -> dict[str, Table]:
    found = {
        name: Table(pd.read_csv(place / file), y, x)
        for place, listed in ((folder, PUBLIC), (ROOT / "data" / "tables", BUNDLED))
        for name, (file, y, x) in listed.items()
        if (place / file).exists()
    }
    return found | {
        "iris": Table(datasets.load_iris(as_frame=True).data, "petal width (cm)", "petal length (cm)"),
        "wine": Table(datasets.load_wine(as_frame=True).data, "alcohol", "proline"),
        "diabetes": Table(datasets.load_diabetes(as_frame=True).frame, "target", "bmi"),
    }


def scored(model: str, table: Table, new: pd.DataFrame, sd: float) -> np.ndarray:
    """For each new row: whether its interval holds it, its squared error and its log score."""
    problem, fits = problem_for(model, table.frame, **table.columns(model)), {}
    if problem.reference.grade == "none":
        fits["nuts"] = run_engine(problem, engines.find("nuts"), **SHORT_RUN)
    rows = load_new_rows(problem.data.encoding, new, outcome="required")
    law, t = predictor(problem, fits)(rows).outcome, rows.target
    return np.column_stack([np.abs(law.cdf(t) - 0.5) <= 0.45, ((t - law.mean) / sd) ** 2, law.logpdf(t) + np.log(sd)])


def cross_validated(model: str, table: Table) -> Iterator[np.ndarray]:
    frame = table.frame
    fold_of = np.random.default_rng(0).permutation(len(frame)) % FOLDS
    for fold in range(FOLDS):
        yield scored(model, table._replace(frame=frame[fold_of != fold]), frame[fold_of == fold], frame[table.y].std())


def on_noise(model: str, rows: int) -> Iterator[np.ndarray]:
    """Half of the tables have one input, and half have three. The target is standard normal whatever they are."""
    for seed in range(NOISE_TABLES):
        rng, inputs = np.random.default_rng([rows, seed]), ["a", "b", "c"][: 1 + 2 * (seed % 2)]
        frame = pd.DataFrame(rng.random((rows + NEW_ROWS, len(inputs))), columns=inputs)
        frame["y"] = rng.standard_normal(len(frame))
        yield scored(model, Table(frame[:rows], "y", "a"), frame[rows:], 1.0)


def warns(model: str, table: Table) -> bool:
    """Whether a fit to the whole table says that its intervals are too narrow."""
    checks = bz.fit(model, table.frame, **table.columns(model), method="exact").suitability["checks"]
    return any("calibration" in check["name"] and not check["passed"] for check in checks)


def measured(model: str, tables: dict[str, Table], only: list[str]) -> Iterator[dict[str, Any]]:
    work = {name: cross_validated(model, table) for name, table in tables.items()}
    work |= {f"noise{rows}": on_noise(model, rows) for rows in (12, 40)}
    for name in only or work:
        held, squares, log_score = np.concatenate(list(work[name])).mean(axis=0)
        line = f"{model:22}{name:12} held {held:.3f}  error {squares**0.5:.3f}  log score {log_score:.3f}"
        if held < LEAST and name in tables:
            line += "  the fit warns" if warns(model, tables[name]) else "  THE FIT DOES NOT WARN"
        print(line, flush=True)
        yield {"model": model, "table": name, "held": held, "error": squares**0.5, "log_score": log_score}


def pooled(found: pd.DataFrame) -> Iterator[str]:
    """Each table counts alike, since by rows the few large tables would hide the small ones."""
    yield "| Model | Real tables | Lowest | Error | Log score | Noise, 12 rows | Noise, 40 rows |"
    yield "| --- " * 7 + "|"
    for model, own in found.set_index("table").groupby("model", sort=False):
        real, noise = own.drop(["noise12", "noise40"]), own["held"]
        yield (
            f"| `{model}` | {real['held'].mean():.1%} | {real['held'].min():.0%} ({real['held'].idxmin()}) "
            f"| {real['error'].mean():.3f} | {real['log_score'].mean():.3f} "
            f"| {noise['noise12']:.1%} | {noise['noise40']:.1%} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--tables", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--only", type=lambda names: names.split(","), default=[])
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = real_tables(asked.tables)
    rows = [row for model in asked.models for row in measured(model, tables, asked.only)]
    if not asked.only:
        print("", *pooled(pd.DataFrame(rows)), sep="\n")
