"""Ctrl-C stops compiled work. Left alone, each job here would use up its CPU time many times over."""

import sys
import time
from itertools import count

import pytest
from support.interrupts import assert_ctrl_c_stops

from pgdverify.kernels.workers import BRIEF, perform

SETUP = """
problem = pv.Problem(pv.{model}, pv.Dataset(np.ones(({samples}, 1)), np.zeros({samples})), pv.L2(0.01))
starts = np.zeros(({runs}, problem.size))
pv.train_many(pv.Problem(problem.model, pv.Dataset([[1]], [0]), pv.L2(0.01)), pv.{method}(1e-9), 1, starts)
"""
WORK = "pv.train_many(problem, pv.{method}(1e-9), {steps}, starts, threads={threads})"
JOBS = {
    "many brief steps": ("FeedForward(3)", "Online", 1000, 10**7, 1, 1),
    "one huge batch step": ("FeedForward(300_000)", "Batch", 10**6, 1, 1, 1),
    "one huge epoch": ("FeedForward(300_000)", "Online", 10**6, 1, 1, 1),
    "a long sequence": ("RecurrentNeuron()", "Batch", 10**6, 10**6, 1, 1),
    "packs on two threads": ("FeedForward(100)", "Online", 10**6, 10**4, 128, 2),
}
LONG = BRIEF + 1


@pytest.mark.parametrize("job", JOBS)
def test_ctrl_c_stops(job):
    names = ("model", "method", "samples", "steps", "runs", "threads")
    fields = dict(zip(names, JOBS[job], strict=True))
    assert_ctrl_c_stops(SETUP.format(**fields), WORK.format(**fields))


def interrupt_at(place, fired):
    """A profiler that raises where Python looks for signals: on entering a function, and after a C call."""
    places = count()

    def profiler(frame, event, argument):
        # Python does not look between taking a lock and entering its `with` block.
        looks = event == "call" or (event == "c_return" and argument.__name__ != "__enter__")
        if looks and next(places) == place:
            fired.append(place)
            raise KeyboardInterrupt

    return profiler


def test_an_interrupt_at_any_place_stays_one_and_leaves_no_call_running():
    running, fired = [], []

    def call(stop):
        running.append(None)
        time.sleep(0.001)
        running.pop()

    for place in count():
        sys.setprofile(interrupt_at(place, fired))
        try:
            perform([call] * 4, LONG, threads=2)
        except KeyboardInterrupt:
            assert not running
        finally:
            sys.setprofile(None)
        if place not in fired:
            break
    assert place > 4


def test_a_failing_call_is_raised_and_stops_the_others():
    def fail(stop):
        raise ZeroDivisionError

    def wait(stop):
        while not stop[0]:
            time.sleep(0.001)

    with pytest.raises(ZeroDivisionError):
        perform([fail, wait, wait, wait], LONG, threads=2)


def test_every_call_is_made_once_and_reported_after_it():
    made, reported = [], []
    calls = [lambda stop, number=number: made.append(number) for number in range(50)]
    perform(calls, LONG, 3, lambda: reported.append(len(reported) in made))
    assert (sorted(made), reported) == (list(range(50)), [True] * 50)
