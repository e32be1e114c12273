"""Methods, and the runs that they produce."""
