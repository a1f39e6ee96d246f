"""What version 0.1.0 offered keeps working. Anything may be added, and nothing removed or renamed.

That version printed `release-0.1.0.json` with `public_surface.py`, and saved the runs and their predictions in
`saved_runs/release-0.1.0`. Never regenerate them.
"""

import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import public_surface
import pytest
from threadpoolctl import threadpool_info

import bayeszoo as bz

RELEASED = json.loads(Path(__file__).with_name("release-0.1.0.json").read_text(encoding="utf-8"))
SAVED = Path(__file__).parent / "saved_runs" / "release-0.1.0"
RUNS = ["formula", "mixture", "gp-regression", "gp-hyperparameters", "rvm", "classifier"]


@pytest.mark.parametrize("section", public_surface.SECTIONS)
def test_nothing_that_was_released_is_gone(section):
    present = set(public_surface.SECTIONS[section]())
    assert [name for name in RELEASED[section] if name not in present] == []


def test_nothing_that_was_released_needs_a_new_argument():
    new = set(public_surface.required()) - set(RELEASED["required"])
    assert [name for name in new if name.partition("(")[0] in RELEASED["python"]] == []


@pytest.mark.parametrize("name", RUNS)
def test_a_run_that_the_release_saved_opens_whole(cli, name):
    shutil.copytree(SAVED / name, "run")
    saved, run = json.loads(Path("run/run.json").read_text(encoding="utf-8")), bz.load("run")
    assert {key: run.to_json()["settings"][key] for key in saved["settings"]} == saved["settings"]
    assert run.verdicts == {method: fit["verdict"] for method, fit in saved["fits"].items()}

    summary = run.summary()
    for source, found in {"reference": saved["reference"], **saved["fits"]}.items():
        for parameter, figures in found["parameters"].items():
            known = {figure: value for figure, value in figures.items() if value is not None}
            assert summary.loc[parameter, source][list(known)].to_dict() == known
    for fit in run.fits.values():
        assert fit.idata.posterior.data_vars
        assert all(np.isfinite(draws).all() for draws in fit.idata.posterior.data_vars.values())

    assert cli("report", "run").code == 0
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert saved["model"] in page and "<figure" in page


@pytest.mark.parametrize("name", RUNS)
def test_a_run_that_the_release_saved_predicts_what_it_did(name, monkeypatch):
    """Given f itself, a GP's sd near a row is rounding. So 0.1.0 has figures for AVX-512, and others for AVX2."""
    if name == "gp-regression" and any(each.get("architecture") in ("Haswell", "Zen") for each in threadpool_info()):
        # BLAS may be held to AVX2 on a processor with more. NumPy must be too, and reads this as it loads.
        monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            fresh.submit(assert_predicts, name, f"{name}-avx2.csv").result()
    else:
        assert_predicts(name, f"{name}.csv")


def assert_predicts(name, predictions):
    run, table = bz.load(SAVED / name), pd.read_csv(SAVED / predictions, index_col="method")
    inputs = list(run.problem.data.encoding.input_columns)
    for method, rows in table.groupby("method"):
        expected = rows.drop(columns=inputs)
        found = run.predict(rows[inputs], method=None if method == "exact" else method)[expected.columns]
        if method == "exact" and run.truth["grade"] == "simulated":
            # The reference is sampled again, so only its Monte Carlo error may differ.
            np.testing.assert_allclose(found["density"], expected["density"], rtol=0.02)
            np.testing.assert_allclose(found.filter(like="resp"), expected.filter(like="resp"), atol=1e-3)
        else:
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12, err_msg=method)
