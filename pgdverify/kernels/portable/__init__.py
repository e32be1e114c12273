"""The kernels, compiled for the portable instruction set."""
