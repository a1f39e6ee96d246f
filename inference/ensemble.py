"""The posterior of the settings that were fitted to the rows, as weighted alternatives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bayeszoo.analytic.core.companion import Choice, Settings
from bayeszoo.analytic.core.fitted import Fitted, interval

NOISE, KERNEL = ("beta", "sigma"), ("amplitude", "lengthscale", "scales")


@dataclass(frozen=True)
class Ensemble:
    """It holds only what JSON can. A fitted setting that has no alternatives is taken as known."""

    alternatives: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # of each setting, one for each member
    weights: Sequence[float] = ()

    @classmethod
    def of(cls, chosen: Mapping[str, Choice]) -> Self:
        varied = {name: choice for name, choice in chosen.items() if isinstance(choice, Fitted) and choice.weights}
        weights = next((list(choice.weights) for choice in varied.values()), [])
        return cls({name: list(choice.alternatives) for name, choice in varied.items()}, weights)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def members(self) -> list[Settings]:
        """The settings that each puts in place of the fitted ones."""
        return [
            dict(zip(self.alternatives, each, strict=True)) for each in zip(*self.alternatives.values(), strict=True)
        ]

    @property
    def of_noise(self) -> bool:
        """Whether only the level of the noise varies."""
        return set(self.alternatives) <= set(NOISE)

    def intervals(self, points: Mapping[str, float]) -> dict[str, Any]:
        """These quantiles of the noise and of a kernel's scales, each in the shape of its setting."""
        shown = (*NOISE, *KERNEL) if len(self) > 1 else ()
        return {name: self._ends(values, points) for name, values in self.alternatives.items() if name in shown}

    def _ends(self, values: Sequence[Any], points: Mapping[str, float]) -> dict[str, Any]:
        if isinstance(values[0], Mapping):
            parts = {key: self._ends([each[key] for each in values], points) for key in values[0]}
            return {end: {key: part[end] for key, part in parts.items()} for end in points}
        if np.all((numbers := np.array(values)) == numbers[0]):  # such as a kernel's origin, which may be negative
            return dict.fromkeys(points, values[0])
        found = np.apply_along_axis(interval, 0, numbers, self.weights, list(points.values()))
        return dict(zip(points, found.tolist(), strict=True))
