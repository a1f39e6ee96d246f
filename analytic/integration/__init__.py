"""Posteriors with no closed form, as weighted points: by quadrature or by importance sampling."""
