"""The wheel holds every module and file, under one top-level name."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("analytic", "data", "inference", "models", "reports")


def test_a_wheel_built_from_the_sdist_runs_on_its_own(tmp_path):
    source = tmp_path / "source"
    left_out = shutil.ignore_patterns(".*", "__pycache__", "runs", "build", "dist", "*.egg-info", "tests")
    shutil.copytree(ROOT, source, symlinks=True, ignore=left_out)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        names = set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"bayeszoo"}
    modules = {f"bayeszoo/{path.relative_to(source)}" for folder in FOLDERS for path in (source / folder).rglob("*.py")}
    modules |= {str(path.relative_to(source)) for path in (source / "bayeszoo").rglob("*.py")}
    assert modules - names == set()

    code = (
        "import bayeszoo as bz, bayeszoo.models as models; "
        "bz.fit('curve-fitting', method='exact').save('run'); print(models.__file__)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path / "site", check=True, capture_output=True, text=True
    )
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert (tmp_path / "site/run/report.html").stat().st_size > 5000
