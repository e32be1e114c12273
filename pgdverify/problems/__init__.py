"""Error functions: models, activations, penalties and their combination with data."""
