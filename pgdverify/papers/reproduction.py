"""`reproduce`: both papers' tables, figures and errata, computed afresh."""

from pgdverify.papers.ding_wang.errata import recurrent_errata
from pgdverify.papers.ding_wang.figures import recurrent_figures
from pgdverify.papers.ding_wang.table import RecurrentStudy
from pgdverify.papers.results import Reproduction
from pgdverify.papers.shao_wu_liu.errata import online_errata
from pgdverify.papers.shao_wu_liu.figures import online_figures
from pgdverify.papers.shao_wu_liu.table import OnlineStudy

NOTE = (
    "The matching conventions are inferred from the printed numbers, and do not come from the authors. "
    "They were found by searching for a match, so a match is no independent test of them."
)


def reproduce() -> Reproduction:
    """The result is plain data: `dataclasses.asdict` turns it into numbers, text, tuples and dicts."""
    recurrent, online = RecurrentStudy(), OnlineStudy()
    return Reproduction(
        (recurrent.table, online.table),
        (*recurrent_figures(recurrent), *online_figures(online)),
        (*recurrent_errata(recurrent), *online_errata(online)),
        NOTE,
    )
