"""Checking many runs at once, and searching them for counterexamples."""
