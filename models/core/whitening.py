"""Coordinates in which weights and group effects are close to standard normal, whatever the groups' sds.

Centred effects make a funnel when groups are small, and non-centred ones when they are large. Given the scales, a
Gaussian with precision L Lᵀ and mean L⁻ᵀ a is near their posterior, so the sampler moves z = Lᵀ v - a. With Gaussian
noise that is exact. It is only a change of variables: a poor Gaussian slows a sampler, and does not change the model.
"""

from dataclasses import dataclass

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayeszoo.models.core.declare import Tensor
from bayeszoo.models.core.sparse_cholesky import Factor, Pattern


@dataclass(eq=False)
class Whitened(Transform):
    """Of w, with the effects integrated out; or of the effects, given w.

    A transform sees only its variable's parents. `keys` names the last of them: the data of `expansion`, the
    `precision` of one level's effects, the `noise` precision and, for the effects, `w`.
    """

    keys: tuple[str, ...]

    name = "cholesky-whitened"
    ndim_supp = 1

    def _parts(self, parents: tuple[Tensor, ...]) -> tuple[dict[str, Tensor], Factor, Tensor]:
        """The parents by name, L and a."""
        held = dict(zip(self.keys, parents[-len(self.keys) :], strict=True))
        prior = held["prior"] + held["together"] * held["precision"].ravel()[held["cells"]]
        pattern = Pattern(held["starts"], held["rows"], held["targets"])
        factor = Factor.of(prior + held["noise"] * held["information"], pattern)
        white = factor.solve(held["prior_pull"] + held["noise"] * held["pull"])
        return held, factor._replace(starts=held["effect_starts"]) if "w" in held else factor, white

    def backward(self, value: Tensor, *parents: Tensor) -> Tensor:
        held, factor, white = self._parts(parents)
        if "w" in held:
            known = pt.concatenate([white[: value.size] + value[held["order"]], held["w"] - held["origin"]])
            return factor.solve_transposed(known)[held["places"]]
        effects = held["order"].size
        return held["origin"] + factor.solve_transposed(white[effects:].inc(value))[effects:]

    def forward(self, value: Tensor, *parents: Tensor) -> Tensor:
        held, factor, white = self._parts(parents)
        u, w = (value[held["order"]], held["w"]) if "w" in held else (held["no_effects"], value)
        z = factor.times_transposed(pt.concatenate([u, w - held["origin"]])) - white
        return z[held["places"]] if "w" in held else z[u.size :]

    def log_jac_det(self, value: Tensor, *parents: Tensor) -> Tensor:
        held, factor, _ = self._parts(parents)
        return -pt.log(factor.entries[held["effect_diagonal" if "w" in held else "weight_diagonal"]]).sum()
