"""Labelled arrays as netCDF, laid out as xarray does it.

xarray's own reader and writer import Dask wherever it is installed, which takes longer than a small fit.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from bayeszoo.data.dataset import Array


@dataclass(frozen=True)
class Group:
    """A variable that is named as an axis holds that axis's labels."""

    values: Mapping[str, Array]
    axes: Mapping[str, tuple[str, ...]]  # by variable
    attrs: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Any) -> Self:
        """From an xarray Dataset, or one node of a DataTree."""
        variables = dataset.variables.items()
        return cls(
            {name: each.data for name, each in variables}, {name: each.dims for name, each in variables}, dataset.attrs
        )

    @property
    def variables(self) -> dict[str, Array]:
        """Without the labels."""
        return {name: values for name, values in self.values.items() if self.axes[name] != (name,)}


def write(groups: Mapping[str, Group], path: Path) -> None:
    import h5netcdf

    content = io.BytesIO()  # through memory, since HDF5 can crash the process when the disk fills under it
    with h5netcdf.File(content, "w") as file:
        for name, group in groups.items():
            _fill(file.create_group(name), group)
    path.write_bytes(content.getbuffer())


def _fill(node: Any, group: Group) -> None:
    import h5py

    node.attrs.update(group.attrs)
    node.dimensions = {
        axis: size
        for name, values in group.values.items()
        for axis, size in zip(group.axes[name], values.shape, strict=True)
    }
    for name, values in group.values.items():
        axes, kind = group.axes[name], values.dtype.kind
        if kind in "UO":
            node.create_variable(name, axes, h5py.string_dtype(), values.astype(object))
        elif kind == "b":  # netCDF has no such type
            node.create_variable(name, axes, data=values.astype(np.int8)).attrs["dtype"] = "bool"
        else:
            node.create_variable(name, axes, data=values, fillvalue=np.nan if kind == "f" else None)


def read(path: Path) -> dict[str, Group]:
    import h5netcdf

    with h5netcdf.File(path, "r", decode_vlen_strings=True) as file:
        return {name: _group(node) for name, node in file.groups.items()}


def _group(node: Any) -> Group:
    variables = node.variables.items()
    values = {
        name: each[...].astype(bool) if each.attrs.get("dtype") == "bool" else each[...] for name, each in variables
    }
    return Group(values, {name: each.dimensions for name, each in variables}, dict(node.attrs))
