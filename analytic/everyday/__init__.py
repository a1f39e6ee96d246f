"""What the everyday regressions share: priors by name, likelihoods, and the integrals over group effects."""
