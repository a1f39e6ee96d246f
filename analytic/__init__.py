"""One companion a model: its mathematics in NumPy and SciPy, with no PyMC."""
