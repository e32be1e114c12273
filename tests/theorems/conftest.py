from unittest import SkipTest

import pytest


@pytest.fixture
def decided():
    """Whether a case of `parametrize_with_claims` holds or is proved. Its skip must not pass for success."""

    def outcome(check, run):
        try:
            check(run)
        except SkipTest:
            return False
        return True

    return outcome
