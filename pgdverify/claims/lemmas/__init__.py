"""The papers' lemmas and intermediate inequalities, as claims about a run. docs/statements.md lists them."""
