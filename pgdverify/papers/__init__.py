"""The two papers' lemmas, printed formulas, experiments and errata: a package for each, and what they share."""

lazy from pgdverify.papers.audit.findings import activation_finding, symbolic_findings

__all__ = ["activation_finding", "symbolic_findings"]
