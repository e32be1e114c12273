"""Curvature and rounding of a function that can only be called."""
