"""The Python API. Its public names are listed in the package's own `__init__`."""
