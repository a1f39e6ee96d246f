"""Times one call on a PyMC model, with its compiling: `pm.sample`, or `bz.check` on the draws that it left.

python benchmarks/sample_or_check.py sample|check NAME TABLE
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

import pandas as pd
import pymc as pm

DECLARED = Path(__file__).resolve().parents[1] / "tests/automatic/published_models.py"


def varying_intercepts(table: pd.DataFrame) -> pm.Model:
    group, groups = table["group"].factorize()
    with pm.Model(coords={"group": groups}) as model:
        a = pm.Normal("a", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2), dims="group")
        mean = a[group] + pm.Normal("slope", 0, 5) * table["x"].to_numpy()
        pm.Normal("y", mean, pm.HalfNormal("sigma", 2), observed=table["y"])
    return model


if __name__ == "__main__":
    call, name, table = sys.argv[1:]
    model = (runpy.run_path(str(DECLARED)) | globals())[name](pd.read_csv(table))
    began = time.perf_counter()
    if call == "sample":
        draws = pm.sample(model=model, chains=4, cores=min(4, os.cpu_count() or 1), random_seed=1, progressbar=False)
        print(json.dumps({"seconds": time.perf_counter() - began}))
        draws.to_netcdf(f"{name}.nc")
    else:
        import bayeszoo as bz

        run = bz.check(model, samples=f"{name}.nc")
        found = {"verdict": run.verdicts["external"], "reason": run.fits["external"].reason, "reference": run.truth}
        print(json.dumps({"seconds": time.perf_counter() - began, **found}, default=str))
