"""What the two papers' lemmas share, as claims about a run. docs/statements.md lists them."""
