"""Prints the rows of expected_verdicts.csv afresh: what each method makes of each model's example.

python tests/expected_verdicts.py [MODEL ...] [--method A,B] [--write]

A row that changes is a change in the product. Find out why before writing it.
"""

import argparse
import csv
import re
import sys
from pathlib import Path

import numpy as np

from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.inference.engines import engines_for
from bayeszoo.inference.runner import run_engine
from bayeszoo.models.core import catalogue

TABLE = Path(__file__).with_suffix(".csv")
FIELDS = ("model", "method", "verdict", "shift", "narrowest", "widest", "cause")


def read():
    with TABLE.open(encoding="utf-8", newline="") as file:
        return {(row["model"], row["method"]): row for row in csv.DictReader(file)}


def distances(fit):
    """Of an `approximate` fit, in reference sd: its furthest mean, and its least and greatest sd."""
    if fit.verdict != "approximate":
        return {}
    shift = next(check.value for check in fit.checks if check.name == "mean")
    ratios = np.array([each["sd_ratio"] for each in fit.parameters.values()], dtype=float)
    return {"shift": shift, "narrowest": np.nanmin(ratios), "widest": np.nanmax(ratios)}


def cause(fit):
    """Of a fit that was not judged: the first sentence of its reason, without the figures."""
    if fit.verdict not in ("skipped", "unverified"):
        return ""
    return re.sub(r"\d[\d,.]*\d|\d", "N", fit.reason.split(". ")[0].rstrip("."))


def band(name, value):
    """Room for the Monte Carlo error of 4,000 draws: a tenth either way, and for a mean 0.05 sd more."""
    room = value / 10 + 0.05 * (name == "shift")
    return f"{max(value - room, 0):.3g} to {value + room:.3g}"


def row_of(model, fit):
    bands = {name: band(name, value) for name, value in distances(fit).items()}
    return {"model": model, "method": fit.method, "verdict": fit.verdict, "cause": cause(fit)} | bands


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=catalogue.names())
    parser.add_argument("--method", help="by default, every one that applies")
    parser.add_argument("--write", action="store_true", help="also put the rows in the table")
    asked = parser.parse_args()
    for model in asked.models:
        problem = problem_for(model)
        for engine in engines_for(problem.model):
            if asked.method and engine.name not in asked.method.split(","):
                continue
            row = row_of(model, run_engine(problem, engine))
            csv.DictWriter(sys.stdout, FIELDS, lineterminator="\n").writerow(row)
            if asked.write:
                _write(read() | {(model, engine.name): row})


def _write(rows):
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, FIELDS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[key] for key in sorted(rows))


if __name__ == "__main__":
    main()
