"""The two papers' experiments, printed results and errata."""
