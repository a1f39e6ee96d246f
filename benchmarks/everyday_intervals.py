"""How often the everyday regressions' 90% predictions hold new rows and new groups, with default settings.

    python benchmarks/everyday_intervals.py [real | simulated] [--only NAME,...] [--tables FOLDER] [--repeats N]
        [--prior "sd ~ half_normal(0.6)"]...

A real table is cut into four folds, by row and then by each of its groups. A simulated one is fitted whole, and
predicts further rows of its own groups and of new ones. FOLDER holds the public tables. It prints Markdown.
`--prior` is for the simulated tables, to see how much of a gap is the default priors' doing.
"""

import argparse
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import bayeszoo as bz
from bayeszoo.api.arguments.problems import problem_for
from bayeszoo.data.columns.new_rows import load_new_rows
from bayeszoo.inference.predict.predictive import Predictor, predictor

FOLDS, WIDTH, LEAST = 4, 0.9, 0.85
LOW, HIGH = (1 - WIDTH) / 2, (1 + WIDTH) / 2
GROUPS, EACH, NEW_GROUPS = 8, 5, 40  # of a simulated table
COUNTS = ("poisson", "negative-binomial")
REAL: dict[str, tuple[tuple[str, ...], str, dict[str, str]]] = {  # the models, the formula and the roles
    "sleepstudy": (("multilevel",), "Reaction ~ Days + (Days | Subject)", {}),
    "radon": (("multilevel",), "log_radon ~ floor + log_uranium + (1 | county)", {}),
    "penicillin": (("multilevel",), "diameter ~ (1 | plate) + (1 | sample)", {}),
    "epilepsy": (COUNTS, "count ~ zAge + zBase * Trt + (1 | patient)", {}),
    "roaches": (COUNTS, "y ~ roach1 + treatment + senior", {"exposure": "exposure2"}),
    "quine": (COUNTS, "Days ~ Eth + Sex + Age + Lrn", {}),
    "insurance": (COUNTS, "Claims ~ C(District) + Group + Age", {"exposure": "Holders"}),
    "cbpp": (("binomial",), "incidence ~ C(period) + (1 | herd)", {"trials": "size"}),
    "wells": (("binomial",), "switch ~ arsenic + dist100 + assoc + educ4", {}),
    "anes96": (("softmax",), "PID ~ logpopul + selfLR + age + educ + income", {}),
    "housing": (("softmax",), "Sat ~ Infl + Type + Cont", {}),
}
SIMULATED: dict[str, tuple[str, dict[str, str]]] = {
    "multilevel": ("y ~ x + (x | g)", {}),
    "binomial": ("y ~ x + (1 | g)", {"trials": "size"}),
    "poisson": ("y ~ x + (1 | g)", {"exposure": "size"}),
    "negative-binomial": ("y ~ x + (1 | g)", {"exposure": "size"}),
    "softmax": ("y ~ x", {}),
}


def share_within(below: np.ndarray, through: np.ndarray, low: float, high: float) -> np.ndarray:
    """The chance that a uniform draw between `below` and `through` is between `low` and `high`.

    That draw is the randomised PIT, which is uniform under a right model even if outcomes are discrete.
    """
    inside = np.clip(through, low, high) - np.clip(below, low, high)
    return np.divide(inside, through - below, out=1.0 * ((low <= below) & (below <= high)), where=through > below)


def scores(law: Any, t: np.ndarray, is_count: bool) -> dict[str, np.ndarray]:
    """`whole` is whether the interval, or the set of the likeliest classes, holds the row without randomising."""
    if hasattr(law, "probabilities"):
        own = np.take_along_axis(law.probabilities, t.astype(int)[:, None], axis=1)
        likelier, own = np.sum(law.probabilities * (law.probabilities > own), axis=1), own[:, 0]
        held, whole = share_within(likelier, likelier + own, 0, WIDTH), likelier < WIDTH
        return {"held": held, "whole": whole, "log_score": np.log(own)}
    through = law.cdf(t)
    below = np.where(t > 0, law.cdf(np.maximum(t - 1, 0)), 0) if is_count else through
    held, whole = share_within(below, through, LOW, HIGH), (through >= LOW) & (below < HIGH)
    return {"held": held, "whole": whole, "log_score": law.logpdf(t)}


def fitted(model: str, frame: pd.DataFrame, formula: str, roles: dict[str, str], **settings: Any) -> Predictor:
    return predictor(problem_for(f"{model}-regression", frame, formula=formula, roles=roles, settings=settings), {})


def scored(source: Predictor, new: pd.DataFrame) -> pd.DataFrame:
    rows = load_new_rows(source.problem.data.encoding, new, outcome="required")
    is_count = source.problem.target != "real"
    parts = [pd.DataFrame(scores(source(part).outcome, part.target, is_count)) for part in source.chunks(rows)]
    return pd.concat(parts).set_index(new.index)


def figures(found: pd.DataFrame, units: Any) -> str:
    """The standard error treats `units` as independent: rows, groups or tables."""
    held = found["held"].mean()
    gaps = (found["held"] - held).groupby(units).sum()
    error = np.sqrt(len(gaps) * gaps.var()) / len(found)
    return f"{held:.1%} ± {100 * error:.1f} | {found['whole'].mean():.1%} | {found['log_score'].mean():.3f} |"


def real_table(folder: Path, name: str) -> pd.DataFrame:
    path = folder / "tables" / f"{name}.csv"
    frame = pd.read_csv(path if path.exists() else folder / "reference" / name / "data.csv")
    # A row of `housing` stands for `Freq` households, and it is households that are held out.
    return frame.loc[frame.index.repeat(frame.get("Freq", 1))].reset_index(drop=True)


def warns(model: str, frame: pd.DataFrame, formula: str, roles: dict[str, Any]) -> bool:
    """Whether a fit to the whole table says that the model does not suit it."""
    return bool(bz.fit(f"{model}-regression", frame, formula=formula, **roles, method="exact").suitability["warnings"])


def on_real(name: str, frame: pd.DataFrame) -> Iterator[str]:
    models, formula, roles = REAL[name]
    for model in models:
        for by in (None, *re.findall(r"\| (\w+)\)", formula)):
            unit = pd.factorize(frame[by] if by else frame.index)[0]
            fold_of = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % FOLDS
            found = pd.concat(
                scored(fitted(model, frame[fold_of != fold], formula, roles), frame[fold_of == fold])
                for fold in range(FOLDS)
            )
            what, note = f"{unit.max() + 1:,} " + (f"levels of `{by}`" if by else "rows"), ""
            if found["held"].mean() < LEAST:
                note = ", which warns" if warns(model, frame, formula, roles) else ", which does not warn"
            yield f"| {name} | {model}{note} | {what} | {figures(found.sort_index(), unit)}"


def simulated(model: str, rng: np.random.Generator) -> pd.DataFrame:
    """The rows to fit, as many more of the same groups, and then rows of new groups. It uses none of the package."""
    g = np.concatenate([np.arange(GROUPS).repeat(EACH)] * 2 + [GROUPS + np.arange(NEW_GROUPS).repeat(EACH)])
    x, size = rng.normal(size=len(g)), rng.integers(1, 11, len(g))
    u = rng.normal(0, rng.uniform(0, 1, 2), (GROUPS + NEW_GROUPS, 2))[g]
    a = rng.normal(0, 0.5) + rng.normal(0, 0.5) * x + u[:, 0]
    shape = rng.uniform(1, 5)
    y = {
        "multilevel": lambda: rng.normal(a + u[:, 1] * x),
        "binomial": lambda: rng.binomial(size, special.expit(a)),
        "poisson": lambda: rng.poisson(size * np.exp(a)),
        "negative-binomial": lambda: rng.poisson(size * np.exp(a) * rng.gamma(shape, 1 / shape, len(g))),
        "softmax": lambda: np.argmax(rng.gumbel(rng.normal(0, 0.3, 3) + np.outer(x, rng.normal(0, 1, 3))), axis=1),
    }[model]()
    return pd.DataFrame({"g": g, "x": x, "size": size, "y": y})


def on_simulated(model: str, repeats: int, **settings: Any) -> Iterator[str]:
    (formula, roles), parts = SIMULATED[model], []
    for seed in range(repeats):
        frame = simulated(model, np.random.default_rng([list(SIMULATED).index(model), seed]))
        seen, new = frame[: GROUPS * EACH], frame[GROUPS * EACH :]
        kind = np.where((new["g"] >= GROUPS) & ("|" in formula), "new groups", "new rows")
        parts.append(scored(fitted(model, seen, formula, roles, **settings), new).assign(table=seed, kind=kind))
    for kind, found in pd.concat(parts, ignore_index=True).groupby("kind", sort=False):
        yield f"| simulated | {model} | {kind} | {figures(found, found['table'])}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["real", "simulated"])
    parser.add_argument("--only", type=lambda names: names.split(","), default=[*REAL, *SIMULATED])
    parser.add_argument("--tables", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--prior", action="append", type=lambda text: [*map(str.strip, text.split("~"))])
    asked = parser.parse_args()
    stated = {"priors": dict(asked.prior)} if asked.prior else {}
    warnings.simplefilter("ignore")
    print("| Table | Model | Held out | Held | Whole | Log score |", "| --- " * 6 + "|", sep="\n")
    for name in asked.only:
        if name in REAL and asked.part != "simulated":
            print(*on_real(name, real_table(asked.tables, name)), sep="\n", flush=True)
        elif name in SIMULATED and asked.part != "real":
            print(*on_simulated(name, asked.repeats, **stated), sep="\n", flush=True)
