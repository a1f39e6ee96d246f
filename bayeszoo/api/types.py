"""The kinds of argument that the public functions take. Each alias is evaluated only by a type checker."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from bayeszoo.models.core.model import Model

if TYPE_CHECKING:
    import pandas as pd
    import pymc as pm
    import xarray as xr

type ModelName = str | Path | Model | pm.Model  # a name from `bayeszoo list`, a model's file, its record, or your own
type TableLike = str | Path | pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike
type ColumnsLike = str | Sequence[str] | ArrayLike  # names, or the values themselves
type SettingValue = ArrayLike | Mapping[str, SettingValue] | None  # a number and text are ArrayLike too
type Samples = str | Path | Sequence[str | Path] | xr.DataTree | pd.DataFrame | Mapping[str, ArrayLike]
