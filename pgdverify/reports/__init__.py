"""Results as people and programs read them: the terminal, JSON, plots and HTML."""
