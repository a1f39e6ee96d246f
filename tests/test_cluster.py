"""Work spread on a real Dask cluster, which is started here on loopback, gives what it gives locally."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeszoo as bz
from bayeszoo.api.runtime import cluster as spreading
from bayeszoo.data import limits
from bayeszoo.models import beta_bernoulli

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


def local_cluster(workers):
    """Even with no dashboard a scheduler serves HTTP, so that too is held to a free port on loopback."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=workers, scheduler_kwargs=quiet, **LOOPBACK)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as started:
        yield started


@pytest.fixture
def address(cluster):
    return cluster.scheduler_address


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_CELLS", 1000)  # so that the local fit streams too
    rng = np.random.default_rng(5)
    x, site = rng.normal(size=30_000), rng.choice(list("abcdef"), 30_000)
    frame = pd.DataFrame({"x": x, "site": site, "y": 2 * x + (site == "f") + rng.normal(size=len(x))})
    frame.loc[[7, 29_000], "x"] = np.nan
    frame.to_parquet(tmp_path / "parts", partition_cols=["site"], index=False)
    return tmp_path / "parts"


def timeless(value):
    if isinstance(value, dict):
        return {
            key: timeless(item) for key, item in value.items() if not key.endswith(("seconds", "command", "folder"))
        }
    return [timeless(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "words",
    [
        "zoo beta-bernoulli normal-gamma --method gibbs,vb --draws 500",
        "compare curve-fitting --vary degree=0..4",
        "calibrate normal-gamma --method gibbs --replicates 23 --draws 100",
    ],
)
def test_commands_give_the_local_results(words, cli, address):
    here = cli(*words.split(), "--json", "--out", "here")
    there = cli(*words.split(), "--json", "--out", "there", "--scheduler", address)
    assert here.code in (0, 3)
    assert (there.code, timeless(there.json)) == (here.code, timeless(here.json))


def test_a_sampled_run_comes_back_whole(address):
    (here,), (there,) = (bz.zoo("beta-bernoulli", method="nuts", scheduler=each) for each in (None, address))
    assert timeless(there.to_json()) == timeless(here.to_json())
    assert there.fits["nuts"].idata["posterior"].equals(here.fits["nuts"].idata["posterior"])


def test_a_parquet_folder_is_reduced_by_the_workers(cli, folder, address, cluster):
    words = "fit", "linear-regression", folder, "--y", "y", "--method", "exact", "--json"
    here, before = cli(*words).json, cluster.scheduler.n_tasks
    assert timeless(cli(*words, "--scheduler", address).json) == timeless(here)
    assert cluster.scheduler.n_tasks - before == 12  # each of six files is surveyed, then reduced
    assert here["n"] == 29_998


def test_bad_input_on_a_worker_comes_back_as_it_is(cli, folder, address):
    pd.DataFrame({"x": [1.5, np.inf], "y": [1.0, 2.0]}).to_parquet(folder / "site=f" / "z.parquet")
    finished = cli("fit", "linear-regression", folder, "--y", "y", "--scheduler", address)
    assert finished.code == 2
    assert "row 2 of site=f/z.parquet, column 'x': the value is infinite" in finished.err


def test_a_users_model_survives_a_worker_killed_midway(tmp_path, address, cluster):
    """The first worker to reach its eighth fit kills itself, as running out of memory would."""
    victim = tmp_path / "victim"
    (tmp_path / "fragile.py").write_text(
        Path(beta_bernoulli.__file__).read_text()
        + f"""
import dataclasses, os

class Fragile(BetaBernoulli):
    def reference(self, rng):
        os.environ["FITS"] = os.environ.get("FITS", "") + "|"
        if os.getpid() != {os.getpid()} and len(os.environ["FITS"]) == 8 and not os.path.exists({str(victim)!r}):
            with open({str(victim)!r}, "w") as file:
                file.write(str(os.getpid()))
            os.kill(os.getpid(), {int(signal.SIGKILL)})
        return super().reference(rng)

MODEL = dataclasses.replace(MODEL, companion=Fragile)
"""
    )
    workers = {nanny.pid for nanny in cluster.workers.values()}
    there = bz.calibrate(tmp_path / "fragile.py", method="exact", replicates=100, scheduler=address)
    assert int(victim.read_text()) in workers
    assert there.to_json() == bz.calibrate("beta-bernoulli", method="exact", replicates=100).to_json()


def test_an_unreachable_scheduler_is_one_error(cli, monkeypatch):
    monkeypatch.setattr(spreading, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # bound, so that nothing else takes the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        finished = cli("zoo", "beta-bernoulli", "--scheduler", address)
    assert (finished.code, finished.out, finished.err.count("\n")) == (2, "", 1)
    assert f"No Dask scheduler answers at {address}" in finished.err


def test_a_scheduler_without_workers_is_one_error(monkeypatch):
    monkeypatch.setattr(spreading, "WORKER_SECONDS", 0.3)
    with local_cluster(0) as empty, pytest.raises(bz.InputError, match="has no workers"):
        bz.zoo("beta-bernoulli", method="exact", scheduler=empty.scheduler_address)


def test_a_missing_dask_is_one_error(cli, monkeypatch, address):
    monkeypatch.setitem(sys.modules, "distributed", None)
    finished = cli("calibrate", "beta-bernoulli", "--scheduler", address)
    assert (finished.code, finished.out, finished.err.count("Error")) == (2, "", 1)
    assert "bayeszoo[dask]" in finished.err.splitlines()[-1]


def test_one_fit_spreads_only_a_folder_that_it_can_stream(folder, address):
    with pytest.raises(bz.InputError, match="folder of Parquet files"):
        bz.fit("linear-regression", scheduler=address)
    with pytest.raises(bz.InputError, match="needs every row on one machine"):
        bz.fit("lasso", folder, y="y", scheduler=address)


def test_dask_is_not_imported_without_a_scheduler():
    script = (
        "import sys, bayeszoo as bz; bz.calibrate('beta-bernoulli', method='exact', replicates=5);"
        "bz.zoo('beta-bernoulli', method='exact'); print({'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
