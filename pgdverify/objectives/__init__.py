"""Error functions of the user's own: callables, formulas, PyTorch modules and JAX functions."""
