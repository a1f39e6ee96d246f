"""A spline's columns rise and fall, so their range says nothing. That of the column that it is of does."""

from dataclasses import replace

import numpy as np

from bayeszoo.data.core.encoding import Feature, columns_of
from bayeszoo.data.core.expression import has_spline
from bayeszoo.data.dataset import Dataset


def without_splines(data: Dataset) -> Dataset:
    """With the table's own columns in their place."""
    if data.encoding is None or not (bent := [each for each in data.encoding.inputs if has_spline(each.expression)]):
        return data
    columns = {each: values for each, values in zip(data.encoding.inputs, data.x.T, strict=True) if each not in bent}
    columns |= {Feature(name, name): data.columns[name] for name in columns_of(bent) if name in data.columns}
    x, encoding = np.column_stack([*columns.values()]), replace(data.encoding, inputs=tuple(columns))
    return replace(data, x=x, x_names=tuple(each.name for each in columns), encoding=encoding)
