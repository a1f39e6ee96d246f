"""`fit` runs PyMC in a second process. Nothing but the time may show it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bayeszoo as bz

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it needs Linux and two cores"
)
PROGRAM = """
import atexit, signal, sys
from bayeszoo.cli import run
signal.signal(signal.SIGINT, signal.default_int_handler)
atexit.register(lambda: print("PyMC here:", "pymc" in sys.modules, file=sys.stderr))
run()
"""


def start(folder, *words):
    environment = {name: value for name, value in os.environ.items() if name != "BAYESZOO_DEBUG"}
    command = [sys.executable, "-c", PROGRAM, "fit", *map(str, words), "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes)


def model_that(folder, does):
    source = Path(bz.__file__).parent.joinpath("models", "beta_bernoulli.py").read_text()
    path = folder / "coin.py"
    path.write_text(source.replace("    with pm.Model()", f"    import os, time; {does}\n    with pm.Model()"))
    return path


def test_the_results_are_those_of_one_process_with_second_tries_too(tmp_path):
    methods = "nuts,advi,map,slice"
    out, err = start(tmp_path, "beta-bernoulli", "--method", methods, "--draws", 50).communicate()
    assert "PyMC here: False" in err
    apart, together = json.loads(out)["fits"], bz.fit("beta-bernoulli", method=methods, draws=50).to_json()["fits"]
    assert apart["nuts"]["first_try"]
    assert apart["slice"]["first_try"]
    for method, fit in together.items():
        assert [apart[method][key] for key in ("verdict", "checks", "parameters")] == [
            fit[key] for key in ("verdict", "checks", "parameters")
        ]
    assert apart["advi"]["pareto_k"] == together["advi"]["pareto_k"]


@pytest.mark.parametrize(
    ("does", "words"),
    [("os._exit(9)", "failed with a crash"), ("raise KeyError(lambda: 'no way')", "failed with KeyError")],
)
def test_a_failure_there_costs_the_fit_and_not_the_run(tmp_path, does, words):
    process = start(tmp_path, model_that(tmp_path, does), "--method", "nuts,map")
    result = json.loads(process.communicate()[0])
    assert process.returncode == 3
    assert all(words in fit["reason"] for fit in result["fits"].values())
    assert (tmp_path / result["folder"] / "report.html").exists()


def test_ctrl_c_ends_both(tmp_path):
    process = start(tmp_path, model_that(tmp_path, "os.mkdir(f'pid-{os.getpid()}'); time.sleep(600)"))
    while not (marks := list(tmp_path.glob("pid-*"))):
        assert process.poll() is None
        time.sleep(0.05)
    assert "nuts" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(marks[0].name.removeprefix("pid-")), 0)


def test_it_does_not_outlive_a_first_process_that_is_killed(tmp_path):
    process = start(tmp_path, model_that(tmp_path, "os.mkdir('building'); time.sleep(600)"))
    while not (tmp_path / "building").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.communicate(timeout=300)  # the pipes close only when both have ended
