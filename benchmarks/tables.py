"""Seeded tables for the benchmarks, written in the current folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

WEIGHTS = np.linspace(-1, 1, 10)


def regression(rows: int) -> Path:
    path, rng = Path(f"regression-{rows}.csv"), np.random.default_rng(0)
    if not path.exists():
        names = [f"x{index}" for index in range(10)] + ["y"]
        with pyarrow.csv.CSVWriter(path, pyarrow.schema(dict.fromkeys(names, pyarrow.float64()))) as writer:
            for start in range(0, rows, 100_000):
                x = rng.normal(size=(min(100_000, rows - start), 10))
                block = np.column_stack([x, 2 + x @ WEIGHTS + rng.normal(size=len(x))]).round(6)
                writer.write_table(pyarrow.table(list(block.T), names))
    return path


def curve(rows: int) -> Path:
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, rows)
    return _saved(f"curve-{rows}.csv", pd.DataFrame({"x": x, "y": np.sinc(x / np.pi) + rng.normal(0, 0.1, rows)}))


def clusters(rows: int) -> Path:
    rng = np.random.default_rng(0)
    points = rng.normal(0, 6, (8, 5))[rng.integers(8, size=rows)] + rng.normal(size=(rows, 5))
    return _saved(f"clusters-{rows}.csv", pd.DataFrame(points, columns=list("abcde")))


def longley() -> Path:
    """Longley's (1967) table, which is in the public domain, from statsmodels."""
    from statsmodels.datasets import longley

    return _saved("longley.csv", longley.load_pandas().data.rename(columns={"TOTEMP": "y"}))


def _saved(name: str, table: pd.DataFrame) -> Path:
    table.to_csv(name, index=False)
    return Path(name)
