import pytest
from support.ticks import ticking_clock


@pytest.fixture(autouse=True, scope="module")
def time_limits_count_work():
    with ticking_clock():
        yield
