"""Reads draws as other samplers keep them: ArviZ netCDF, Stan CSV, NumPy .npz, plain CSV, or in memory."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeszoo.data.dataset import Array
from bayeszoo.data.errors import InputError
from bayeszoo.data.read.decoding import Decoder
from bayeszoo.inference.external.draws import ROLES, role
from bayeszoo.inference.external.names import Found
from bayeszoo.inference.external.stan_csv import rows_before_the_draws
from bayeszoo.inference.fit import PROPOSAL_GROUPS

MAX_BYTES = 2 * 1024**3


def read_samples(source: Any) -> Found:
    """A path, a DataTree, Dataset, DataFrame or dict of arrays; or a list of them, each with its own chains."""
    if isinstance(source, list | tuple):
        return _joined([read_samples(part) for part in source])
    if isinstance(source, str | Path):
        return _from_file(Path(source))
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the table of samples")
    if hasattr(source, "data_vars"):
        return _from_xarray(source)
    if isinstance(source, Mapping):
        labelled = {str(name): values for name, values in source.items() if "draw" in getattr(values, "dims", ())}
        found = _from_labelled(labelled)
        plain = {str(name): _array(str(name), values) for name, values in source.items() if name not in labelled}
        return Found({**plain, **found.arrays}, found.axes)
    raise InputError(
        f"Samples must be files, a DataTree, a DataFrame or a dict of arrays, not {type(source).__name__}."
    )


def _array(name: str, values: Any) -> Array:
    if isinstance(values, list | tuple) and values and np.ndim(values[0]):
        _ensure_even([len(chain) for chain in values], name)
    return np.asarray(values)


def _ensure_even(lengths: Sequence[int], where: str) -> None:
    if len(set(lengths)) > 1:
        counts = ", ".join(f"{length:,}" for length in lengths[:12])
        raise InputError(f"The chains of {where} are ragged: they have {counts} draws. Cut them to one length.")


def _joined(parts: list[Found]) -> Found:
    if not parts:
        raise InputError("No samples were given. Name their files with --samples.")
    if len(parts) == 1:
        return parts[0]
    if partial := {name for part in parts for name in part.arrays if any(name not in other.arrays for other in parts)}:
        raise InputError(f"Only some of the files have {', '.join(sorted(partial)[:8])}.")
    if any(_layout(part) != _layout(parts[0]) for part in parts):
        raise InputError("The files label their axes differently.")
    # A part with any flat array is one chain, with no axis for it.
    flat = [any(values.ndim == 1 for values in part.arrays.values()) for part in parts]
    arrays = {}
    for name in (name for name, values in parts[0].arrays.items() if values.ndim):
        blocks = [part.arrays[name][None] if one else part.arrays[name] for part, one in zip(parts, flat, strict=True)]
        _ensure_even([values.shape[1] for values in blocks for _ in values], name)
        if len({values.shape[2:] for values in blocks}) > 1:
            raise InputError(f"The files give {name} different shapes.")
        arrays[name] = np.concatenate(blocks)
    return Found(arrays, parts[0].axes, tuple(dict.fromkeys(note for part in parts for note in part.notes)))


def _layout(found: Found) -> dict[str, list[Any]]:
    return {name: list(axes.items()) for name, axes in found.axes.items()}


def _from_file(path: Path) -> Found:
    if not path.is_file():
        raise InputError(f"There is no file of samples {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES / 1024**3:g} GB. Thin the draws, or keep only the parameters.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == b"\x89HDF":
            import xarray as xr

            with xr.open_datatree(path, engine="h5netcdf") as tree:
                return _from_xarray(tree)
        if magic[:2] == b"PK":
            with np.load(path, allow_pickle=False) as archive:
                if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_BYTES / 1024**3:g} GB")
                return Found({name: np.asarray(values) for name, values in archive.items()})
        return _from_csv(path)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as netCDF, .npz or CSV samples: {str(error).strip()}") from None


def _from_xarray(tree: Any) -> Found:
    groups = getattr(tree, "children", {})
    # Our own weighted draws are judged as they were made, and not as they were resampled.
    draws, stats = PROPOSAL_GROUPS if groups.keys() >= set(PROPOSAL_GROUPS) else ("posterior", "sample_stats")
    variables = dict(groups.get(draws, tree).data_vars)
    if stats in groups:
        variables = {name: values for name, values in groups[stats].data_vars.items() if role(name)} | variables
    if not (by_draw := {str(name): values for name, values in variables.items() if "draw" in values.dims}):
        raise InputError("The samples have no posterior group with a 'draw' dimension.")
    return replace(_from_labelled(by_draw), interface=groups.get(draws, tree).attrs.get("modeling_interface", ""))


def _from_labelled(variables: Mapping[str, Any]) -> Found:
    ordered = {
        name: (values if "chain" in values.dims else values.expand_dims("chain")).transpose("chain", "draw", ...)
        for name, values in variables.items()
    }
    axes = {
        name: {str(dim): [*map(str, values[dim].to_numpy())] if dim in values.coords else [] for dim in values.dims[2:]}
        for name, values in ordered.items()
    }
    return Found({name: values.to_numpy() for name, values in ordered.items()}, axes)


def _from_csv(path: Path) -> Found:
    decoder = Decoder(str(path), remedy="save it as UTF-8")
    text = decoder.text(path.read_bytes())
    lines = [line for line in text.splitlines() if line.strip(" \t,;") and not line.startswith("#")]
    if not lines:
        raise InputError(f"{path} holds no draws.")
    outside_names = re.sub(r'"[^"]*"|\[[^\]]*\]', "", lines[0])
    separator = max(",;\t", key=outside_names.count)
    # A name such as mu[0,x] is one column, even where its writer did not quote it.
    names = re.findall(rf'(?:^|{separator})\s*("(?:[^"]|"")*"|(?:\[[^\]]*\]|[^{separator}])*)', lines[0])
    names = [name.strip().removeprefix('"').removesuffix('"').replace('""', '"') for name in names]
    body = "\n".join(lines[1:])
    decimal = "," if separator != "," and "," in body else "."
    frame = pd.read_csv(io.StringIO(body), sep=separator, decimal=decimal, header=None)
    if len(names) != frame.shape[1]:
        raise InputError(f"{path} names {len(names)} columns, but its rows have {frame.shape[1]}.")
    skipped, note = rows_before_the_draws(text, len(frame))
    found = _from_frame(frame.set_axis(names, axis=1).iloc[skipped:], str(path))
    return Found(found.arrays, notes=tuple(filter(None, [decoder.guess, note * bool(skipped)])))


def _from_frame(frame: pd.DataFrame, where: str) -> Found:
    frame = frame.reset_index() if any(frame.index.names) else frame
    frame = frame.loc[:, [bool(str(name)) for name in frame.columns]].rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"{where} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}.")
    bare = {name.lower().strip("._"): name for name in frame.columns}
    chain, draw = (next((bare[name] for name in ROLES[key] if name in bare), None) for key in ("chain", "draw"))
    if draw is not None:
        repeats = frame[draw].value_counts()
        if chain is None and repeats.nunique() == 1 and repeats.max() < len(repeats):  # each chain counts afresh
            frame, chain = frame.assign(chain=frame.groupby(draw, dropna=False).cumcount()), "chain"
        frame = frame.sort_values(draw, kind="stable")
    chains = [frame] if chain is None else [rows for _, rows in frame.groupby(chain, dropna=False)]
    if not len(frame):
        raise InputError(f"{where} holds no draws.")
    _ensure_even([len(rows) for rows in chains], where)
    return Found({name: np.stack([rows[name].to_numpy() for rows in chains]) for name in frame.columns})
