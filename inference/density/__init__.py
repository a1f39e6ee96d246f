"""A PyMC model to machine code."""
