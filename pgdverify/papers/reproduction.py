"""`reproduce`: both papers' tables, figures and errata, computed afresh."""

from pgdverify.papers.errata import errata
from pgdverify.papers.figures import figures
from pgdverify.papers.online_table import OnlineStudy
from pgdverify.papers.recurrent_table import RecurrentStudy
from pgdverify.papers.results import Reproduction

NOTE = (
    "The matching conventions are inferred from the printed numbers, and do not come from the authors. "
    "They were found by searching for a match, so a match is no independent test of them."
)


def reproduce() -> Reproduction:
    """The result is plain data: `dataclasses.asdict` turns it into numbers, text, tuples and dicts."""
    recurrent, online = RecurrentStudy(), OnlineStudy()
    return Reproduction(
        (recurrent.table, online.table), figures(recurrent, online), errata(recurrent, online), NOTE
    )
