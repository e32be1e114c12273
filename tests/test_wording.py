import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgdverify.wording import rounded_down, rounded_up


@settings(max_examples=300)
@given(st.floats(allow_nan=False), st.integers(1, 12))
def test_a_printed_bound_reads_back_on_its_safe_side(value, digits):
    assert float(rounded_down(value, digits)) <= value <= float(rounded_up(value, digits))


@pytest.mark.parametrize(
    ("value", "down", "up"),
    [(2 / 3, "0.666", "0.667"), (0.1, "0.1", "0.1"), (-1234.5, "-1.24e+03", "-1.23e+03"), (0.0, "0", "0")],
)
def test_it_is_the_nearest_such_number(value, down, up):
    assert (rounded_down(value), rounded_up(value)) == (down, up)
