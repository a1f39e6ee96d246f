"""It works on machines that are set up unlike the developers'."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bayeszoo as bz

ROOT = Path(bz.__file__).parents[1]
OUTPUTS = {
    "fit beta-bernoulli --method exact": "run.json",
    "zoo beta-bernoulli --method exact": "beta-bernoulli/run.json",
    "export beta-bernoulli": "problem.json",
    "calibrate beta-bernoulli --method exact --replicates 5": "calibration.json",
}
DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "emptied": lambda path: path.write_bytes(b""),
    "lost": Path.unlink,
}


def python(folder, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("words", OUTPUTS)
def test_a_file_browsers_litter_does_not_block_the_folder(cli, no_report, words):
    Path("out").mkdir()
    Path("out/.gitkeep").touch()
    for seed in (1, 2):
        for folder in Path("out").glob("**/"):
            for name in (".DS_Store", "Thumbs.db", "._report.html"):
                (folder / name).write_text("litter")
        assert cli(*words.split(), "--out", "out", "--seed", seed).code in (0, 3)
        assert json.loads(Path("out", OUTPUTS[words]).read_text())["seed"] == seed
    assert Path("out/.gitkeep").exists()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return bz.fit("normal-gamma", method="gibbs").save(tmp_path_factory.mktemp("saved") / "run")


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["run.json", "data.nc", "gibbs.nc"])
def test_a_damaged_run_can_be_fitted_again_as_its_message_advises(cli, saved, no_report, name, damage):
    shutil.copytree(saved, "out")
    DAMAGE[damage](Path("out", name))
    assert cli("report", "out").code == 2
    assert cli("fit", "normal-gamma", "--method", "gibbs", "--out", "out", here=True).code == 0
    assert bz.load("out").verdicts == {"gibbs": "agrees"}


@pytest.mark.parametrize("names", [["data.nc"], ["run.json"], ["run.json", "data.nc", "report.html"], [".env"]])
def test_a_users_own_files_are_not_taken_for_a_damaged_run(cli, names):
    Path("out").mkdir()
    for name in names:
        Path("out", name).write_text("mine")
    assert "left alone" in cli("fit", "beta-bernoulli", "--method", "exact", "--out", "out").err
    assert all(Path("out", name).read_text() == "mine" for name in names)


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps compiled code elsewhere")
@pytest.mark.full
def test_a_home_that_cannot_be_written_costs_no_fit(tmp_path):
    (tmp_path / "file").touch()  # nothing can be made under a file, even by root
    script = "import bayeszoo as bz; bz.build('beta-bernoulli'); print(bz.fit('beta-bernoulli', method='map').verdicts)"
    machine = {"HOME": str(tmp_path / "file/home"), "TMPDIR": str(tmp_path), "PYTENSOR_FLAGS": "cxx="}
    assert "agrees" in python(tmp_path, "-m", "bayeszoo", "fit", "beta-bernoulli", "--method", "map", **machine)
    assert "agrees" in python(tmp_path, "-c", script, **machine)
    (kept,) = tmp_path.glob("bayeszoo-*")
    assert kept.stat().st_mode & 0o077 == 0


@pytest.mark.full
def test_single_precision_in_pytensor_changes_no_result_and_is_left_as_it_was(tmp_path):
    fit = "bz.fit('normal-gamma', method='nuts,advi,map,slice', draws=200).summary().to_csv()"
    script = f"import bayeszoo as bz; print({fit}); import pytensor; print(pytensor.config.floatX)"
    (tmp_path / "rc").write_text("[global]\nfloatX = float32\n")
    usual = python(tmp_path, "-c", script).replace("float64", "float32")
    assert python(tmp_path, "-c", script, PYTENSOR_FLAGS="floatX=float32") == usual
    assert python(tmp_path, "-c", script, PYTENSORRC="rc") == usual


def test_a_clone_without_symbolic_links_runs(tmp_path):
    """Git then writes each link as a file that holds its target."""
    links = [each.name for each in (ROOT / "bayeszoo").iterdir() if (ROOT / each.name / "__init__.py").exists()]
    shutil.copytree(ROOT / "bayeszoo", tmp_path / "bayeszoo", ignore=shutil.ignore_patterns(*links))
    for name in links:
        shutil.copytree(ROOT / name, tmp_path / name)
        (tmp_path / "bayeszoo" / name).write_text(f"../{name}")
    script = "import bayeszoo as bz; bz.fit('curve-fitting', method='exact').save('run'); print(bz.models.__file__)"
    assert python(tmp_path, "-c", script).startswith(str(tmp_path / "models"))
