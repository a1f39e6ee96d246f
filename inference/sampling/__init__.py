"""What the samplers of PRML chapter 11 are made of. All of it works on the PyMC model's density."""
