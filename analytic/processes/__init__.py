"""What the Gaussian processes share: kernels, factorisations and the search for their scales."""
