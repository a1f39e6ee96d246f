"""The records that a `Dataset` is made of. They need NumPy alone, and read no table."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
