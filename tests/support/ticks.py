"""Turns the time limits of proofs into budgets of work, which run out at the same place on any machine."""

from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

from pgdverify.verifier import precision

TICK = 2.0**-13


@contextmanager
def ticking_clock():
    """Each reading of the clock takes TICK seconds, and nothing else takes any."""
    with patch.object(precision, "time", SimpleNamespace(monotonic=count(0.0, TICK).__next__)):
        yield
