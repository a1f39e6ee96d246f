"""Calls from several threads give what they give one after another."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest

import bayeszoo as bz


@pytest.fixture(autouse=True)
def _switching_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def on_threads(call, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(call, items))


def line(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=20 + seed)
    return {"x": x, "y": seed * x + rng.normal(size=len(x))}


def test_fits_on_threads_give_the_serial_results():
    def fitted(seed):
        run = bz.fit("linear-regression", line(seed), y="y", method="nuts,advi,map", draws=400, chains=2, seed=seed)
        return run.verdicts, run.summary().to_csv(), run.predict({"x": [0.0]}, method="advi").to_csv()

    assert on_threads(fitted, range(12)) == [*map(fitted, range(12))]


def test_targets_of_one_model_do_not_mix_their_points():
    targets = [bz.target("linear-regression", line(seed), y="y") for seed in range(4)]
    points = np.random.default_rng(0).normal(size=(4, 2000, 3))
    serial = [target.constrain(own)["w"] for target, own in zip(targets, points, strict=True)]

    def right(index):
        return all(np.array_equal(targets[index].constrain(points[index])["w"], serial[index]) for _ in range(300))

    assert all(on_threads(right, range(4)))


def test_reports_on_threads_are_the_serial_ones_and_leave_the_users_settings(tmp_path):
    runs = [bz.fit("linear-regression", line(seed), y="y", method="exact") for seed in range(4)]

    def report(index):
        return (runs[index].save(tmp_path / str(index)) / "report.html").read_bytes()

    serial = [*map(report, range(4))]
    before = dict(matplotlib.rcParams.copy()), list(warnings.filters)
    assert on_threads(report, range(4)) == serial
    assert (dict(matplotlib.rcParams.copy()), warnings.filters) == before


def test_workers_that_are_threads_of_this_process_get_their_turn():
    distributed = pytest.importorskip("distributed")
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "scheduler_kwargs": quiet}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **loopback) as cluster:
        here, there = (
            bz.compare("curve-fitting", vary={"degree": [1, 2, 3]}, folds=0, scheduler=address).to_json()
            for address in (None, cluster.scheduler_address)
        )
    assert there == here
