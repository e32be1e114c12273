"""The papers' statements as checks on a run."""
