"""The wheel holds every module and file, under one top-level name, and declares what it needs."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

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


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    found = map(Requirement, [*project["dependencies"], *extras["dask"], *extras["sklearn"]])
    return {each.name: each.specifier for each in found}


def test_what_is_imported_is_declared_and_nothing_else():
    modules = grimp.build_graph("bayeszoo", include_external_packages=True, cache_dir=None).modules
    external = {name.split(".")[0] for name in modules} - {"bayeszoo", *sys.stdlib_module_names}
    owners = packages_distributions()
    imported = {canonicalize_name(owners[name][0]) for name in external}
    used_through_others = {"arviz", "dask", "h5netcdf", "h5py"}  # by nutpie, distributed and xarray
    assert set(declared()) == imported | used_through_others


def test_no_lower_bound_is_below_the_tested_version():
    lines = (line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)
    tested = {canonicalize_name(name): Version(version) for name, version in lines}
    for name, allowed in declared().items():
        (lowest,) = (Version(each.version) for each in allowed if each.operator == ">=")
        assert tested[name] in allowed and lowest.release[:2] == tested[name].release[:2], name
