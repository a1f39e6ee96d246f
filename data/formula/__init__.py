"""Formulas such as `y ~ x + log(z)`, parsed and never evaluated."""
