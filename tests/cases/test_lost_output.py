"""What a command saves does not depend on its printing, and exit code 1 means `disagrees` alone."""

import errno
import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bayeszoo as bz

FIT = "fit beta-bernoulli --method exact"
# Each command, and a file that it must leave.
SAVING = {
    FIT: "out/run.json",
    "zoo beta-bernoulli --method exact": "out/index.html",
    "check beta-bernoulli --samples target/draws.csv": "out/run.json",
    "export beta-bernoulli": "out/problem.json",
    "calibrate beta-bernoulli --method exact --replicates 5": "out/calibration.json",
    "compare curve-fitting --vary degree=1,2 --folds 0": "out/comparison.html",
    "book 2.3": "out/book.html",
}


@pytest.fixture
def program(tmp_path, users_environment):
    def run(words, environment=None, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command, environment = [sys.executable, "-m", "bayeszoo", *words.split()], environment or {}
        return subprocess.run(command, cwd=tmp_path, env=users_environment | environment, encoding="cp1252", **streams)

    return run


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("words", SAVING)
def test_every_command_has_saved_when_it_first_prints(words, cli, monkeypatch):
    from bayeszoo.cli import main

    class Watching:
        def __getattr__(self, name):
            return getattr(sys.__stdout__, name)

        def write(self, text):
            saved.append(Path(SAVING[words]).exists())

    cli("export", "beta-bernoulli", "--out", "target")
    saved = []
    monkeypatch.setattr(sys, "argv", ["bayeszoo", *words.split(), "--out", "out"])
    monkeypatch.setattr(sys, "stdout", Watching())
    with pytest.raises(SystemExit):
        main()
    assert saved and all(saved)


def test_a_closed_pipe_loses_nothing(tmp_path, program, closed_pipe):
    done = program(f"{FIT} --out out", stdout=closed_pipe, stderr=closed_pipe)
    assert done.returncode == 141
    assert bz.load(tmp_path / "out").truth["grade"] == "exact"
    for words in ("list", "list --json", "--help"):
        done = program(words, stdout=closed_pipe)
        assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device")
def test_a_full_device_loses_nothing(tmp_path, program):
    with Path("/dev/full").open("w") as full:
        done = program(f"{FIT} --out out --json", stdout=full)
        assert (done.returncode, done.stderr.count("Error"), "Traceback" in done.stderr) == (2, 1, False)
        assert os.strerror(errno.ENOSPC) in done.stderr
        assert bz.load(tmp_path / "out").truth["grade"] == "exact"
        done = program(f"{FIT} --out other", stderr=full)
        assert done.returncode == 0 and "Report: other" in done.stdout


def test_a_narrow_encoding_escapes_what_it_lacks(tmp_path, program):
    (tmp_path / "t.csv").write_text("é,θ,y\n1,2,3\n2,1,5\n3,5,4\n4,3,9\n5,5,7\n", encoding="utf-8")
    narrow = {"PYTHONIOENCODING": "cp1252"}
    done = program("fit linear-regression t.csv --y y --method exact --out out", narrow)
    assert done.returncode == 0 and "w[é]" in done.stdout and r"w[\u03b8]" in done.stdout
    assert "w[θ]" in bz.load(tmp_path / "out").summary().index
    assert program("show gp-hyperparameters", {"PYTHONIOENCODING": "ascii"}).returncode == 0


def test_a_run_that_cannot_be_saved_is_shown_and_the_failure_told(cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", full)
    done = cli(*FIT.split(), "--out", "out")
    assert done.code == 2 and "Posterior" in done.out and "No space left" in done.err
    gc.collect()  # which crashes Python before 3.12.7, if the traceback holds a view of a buffer


@pytest.mark.parametrize("line", ["1 / 0", "def", "raise SystemExit('no')", "import not_there"])
def test_a_broken_model_file_is_one_message_with_its_line(tmp_path, program, line):
    (tmp_path / "mine.py").write_text(f"# a model\n{line}\n")
    done = program("fit mine.py")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "mine.py, line 2" in done.stderr


def test_a_crash_and_a_disagreement_have_different_codes(tmp_path, program):
    script = "import bayeszoo.cli, bayeszoo.api.runtime.execute as f; f.execute = None; bayeszoo.cli.run()"
    done = subprocess.run([sys.executable, "-c", script, *FIT.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 70 and "Traceback" in done.stderr
    (tmp_path / "mine.py").write_text("raise EOFError")  # which Click takes for a refusal at a prompt
    assert program("fit mine.py").returncode == 70
    program("export beta-bernoulli --set a=40 --out wrong")
    assert program("check beta-bernoulli --samples wrong/draws.csv").returncode == 1
