"""The small tools that the book uses: information, Gaussian algebra, density estimates and decisions."""

from bayeszoo.analytic.tools.decisions import REJECT, Decisions, decide
from bayeszoo.analytic.tools.densities import histogram_density, kernel_density, neighbour_density
from bayeszoo.analytic.tools.gaussians import Moments, gaussian_conditional, gaussian_joint, gaussian_marginal
from bayeszoo.analytic.tools.information import (
    conditional_entropy,
    entropy,
    gaussian_conditional_entropy,
    gaussian_entropy,
    gaussian_kl_divergence,
    gaussian_mutual_information,
    kl_divergence,
    mutual_information,
)

__all__ = [
    "REJECT",
    "Decisions",
    "Moments",
    "conditional_entropy",
    "decide",
    "entropy",
    "gaussian_conditional",
    "gaussian_conditional_entropy",
    "gaussian_entropy",
    "gaussian_joint",
    "gaussian_kl_divergence",
    "gaussian_marginal",
    "gaussian_mutual_information",
    "histogram_density",
    "kernel_density",
    "kl_divergence",
    "mutual_information",
    "neighbour_density",
]
