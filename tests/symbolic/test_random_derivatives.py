"""Nothing false is proved, nothing true is refuted, and most is decided."""

from collections import Counter

from support.random_formulas import example

import pgdverify as pv


def verdict(expression, claimed, time_limit=3600):
    try:
        return str(pv.check_derivative(expression, "x", claimed, time_limit=time_limit).verdict)
    except pv.InputError:
        return "refused"


def test_random_formulas_with_pieces_sums_superscripts_and_large_floats():
    seeds, counts = range(30), Counter()
    for seed in seeds:
        expression, true, wrong = example(seed)
        on_true, on_wrong = verdict(expression, true), verdict(expression, wrong)
        assert on_true != "violated", (seed, expression, true)
        assert on_wrong != "proved", (seed, expression, wrong)
        counts.update([on_true, on_wrong])
    assert min(counts["proved"], counts["violated"]) >= 0.8 * len(seeds), counts
