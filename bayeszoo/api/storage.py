"""Runs on disk: JSON and netCDF, and never a pickle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayeszoo.api.folders import writing
from bayeszoo.api.posing import ModelName
from bayeszoo.data.dataset import Dataset
from bayeszoo.data.encoding import Encoding
from bayeszoo.data.errors import InputError
from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.fit import Fit
from bayeszoo.inference.judge import Check
from bayeszoo.inference.problem import Problem
from bayeszoo.inference.record import FORMAT, RunRecord, plain
from bayeszoo.models.core import catalogue
from bayeszoo.models.core.settings import read_all

MANIFEST = "run.json"
REPORT = "report.html"


def save(run: RunRecord, path: Path) -> Path:
    with writing(path) as folder:
        write(run, folder)
    return path


def write(run: RunRecord, folder: Path) -> None:
    import xarray as xr

    from bayeszoo.reports.html import write_report

    data, fitted = run.problem.data, {name: fit for name, fit in run.fits.items() if fit.estimate is not None}
    arrays = {"x": (("row", "input"), data.x)} if data.x.size else {}
    if data.y is not None:
        arrays["y"] = (("row", "target")[: data.y.ndim], data.y)  # type: ignore[assignment]
    trees = {"data": xr.DataTree.from_dict({"observed_data": xr.Dataset(arrays)})}
    for name, tree in (
        trees | {name: fit.idata for name, fit in fitted.items() if fit.idata is not None}
    ).items():
        # Through memory, since HDF5 can crash the process when the disk fills under it.
        (folder / f"{name}.nc").write_bytes(tree.to_netcdf(engine="h5netcdf"))
    manifest = run.to_json()
    manifest["data"] |= {"intercept": data.intercept, "encoding": data.encoding and data.encoding.to_json()}
    for name, fit in fitted.items():
        assert fit.estimate is not None
        manifest["fits"][name] |= plain({"history": fit.estimate.history, "figures": fit.estimate.figures})
    write_report(run, folder / REPORT)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, allow_nan=False), encoding="utf-8")


def read(path: Path, model: ModelName | None = None) -> RunRecord:
    folder = path.parent if path.name == MANIFEST else path
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{path} is not a saved run: it has no {MANIFEST}. Make one with `bayeszoo fit --out`."
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path} was saved in format {manifest['format']}, and this version reads up to {FORMAT}. Upgrade bayeszoo."
            )
        problem = _problem(folder, manifest, model)
        fits = {name: _fit(folder, name, saved) for name, saved in manifest["fits"].items()}
        return RunRecord(
            problem,
            manifest["reference"],
            fits,
            manifest["versions"],
            manifest["command"],
            manifest["seconds"],
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"The run in {path} is damaged ({type(error).__name__}: {error}). Fit it again."
        ) from None


def _problem(folder: Path, manifest: Mapping[str, Any], model: ModelName | None) -> Problem:
    name = manifest["model"]
    if model is None and name not in catalogue.names():
        raise InputError(
            f"The run in {folder} is of the model {name!r}, which is not built in. Name its file with --model."
        )
    found = catalogue.built_in(name) if model is None else catalogue.find(model)
    if found.name != name:
        raise InputError(f"The run in {folder} is of the model {name!r}, not {found.name!r}.")
    arrays, saved = _open(folder / "data.nc")["observed_data"], manifest["data"]
    data = Dataset(
        x=arrays["x"].to_numpy() if "x" in arrays else np.empty((manifest["n"], 0)),
        y=arrays["y"].to_numpy() if "y" in arrays else None,
        x_names=tuple(saved["x"]),
        y_names=tuple(saved["y"]),
        labels=tuple(saved["labels"]),
        intercept=saved["intercept"],
        encoding=saved["encoding"] and Encoding.from_json(saved["encoding"]),
        source=saved["source"],
        notes=tuple(saved["notes"]),
        warnings=tuple(saved["warnings"]),
    )
    if data.digest() != saved["hash"]:
        raise ValueError("data.nc does not match its hash")
    read_values = read_all(found.settings, manifest["settings"])
    settings = {setting.name: read_values.get(setting.name, setting.default) for setting in found.settings}
    return Problem(found, data, settings, manifest["origins"], int(manifest["seed"]))


def _fit(folder: Path, method: str, saved: Mapping[str, Any]) -> Fit:
    estimate, axes = None, {}
    if "kind" in saved:
        tree = _open(folder / f"{Path(method).name}.nc")
        posterior = tree["posterior"].to_dataset()
        stats = tree["sample_stats"].to_dataset() if "sample_stats" in tree else {}
        estimate = Estimate(
            saved["kind"],
            {name: values.to_numpy() for name, values in posterior.items()},
            {name: values.to_numpy() for name, values in stats.items()},
            history={
                name: [list(map(_number, curve)) for curve in curves]
                for name, curves in saved["history"].items()
            },
            figures={name: _number(value) for name, value in saved["figures"].items()},
            evidence=saved.get("log_evidence_is", ""),
            notes=tuple(saved["notes"]),
        )
        axes = {
            name: {dim: posterior[dim].to_numpy().tolist() for dim in values.dims[2:]}
            for name, values in posterior.items()
            if all(dim in posterior.coords for dim in values.dims)
        }
    checks = tuple(
        Check(**row | {"value": _number(row["value"]), "limit": _number(row["limit"])})
        for row in saved["checks"]
    )
    return Fit(
        method,
        saved["verdict"],
        saved["reason"],
        checks,
        saved["resolution"],
        saved["seconds"],
        saved["parameters"],
        estimate,
        axes,
        saved["options"],
        saved["first_try"] and _fit(folder, method, saved["first_try"]),
    )


def _number(value: float | None) -> float:
    return np.nan if value is None else value


def _open(path: Path) -> Any:
    import xarray as xr

    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return tree.load()
