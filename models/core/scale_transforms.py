"""Coordinates for a vector of sds that is one variable, with one density for all of them."""

import pytensor.tensor as pt
from pymc.logprob.transforms import LogTransform, Transform

from bayeszoo.models.core.declare import Tensor


class Logs(LogTransform):
    """PyMC's own log applies only to a variable with a density for each element."""

    ndim_supp = 1
    reaches_all_values = True

    def log_jac_det(self, value: Tensor, *parents: Tensor) -> Tensor:
        return pt.sum(value, axis=-1)


class CubeRoot(Transform):
    """sd = knee softplus(z)³, which is a log again below the knee. That is its variable's last parent.

    It is for an sd that may well be zero, and that trades off against others. Its log has a long tail towards zero and
    a wall on the other side, and a ridge between two variances turns a right angle there. Its cube root has neither, as
    Wilson and Hilferty (1931) found for the Gamma.
    """

    name = "cube-root"
    ndim_supp = 1
    reaches_all_values = True  # so the evidence can be had from the density alone

    def backward(self, value: Tensor, *parents: Tensor) -> Tensor:
        return parents[-1] * pt.softplus(value) ** 3

    def forward(self, value: Tensor, *parents: Tensor) -> Tensor:
        root = (value / parents[-1]) ** (1 / 3)
        return root + pt.log1mexp(-root)

    def log_jac_det(self, value: Tensor, *parents: Tensor) -> Tensor:
        return pt.sum(pt.log(3 * parents[-1]) + 2 * pt.log(pt.softplus(value)) - pt.softplus(-value), axis=-1)
