"""The modes of a log density, and its Hessian at each."""
