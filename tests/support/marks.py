"""Parts a test's cases between the quick suite and `--slow`."""

import pytest


def slow_if(is_slow, *values, id=None):
    """One case for `parametrize`."""
    return pytest.param(*values, id=id, marks=[pytest.mark.slow] * is_slow)
