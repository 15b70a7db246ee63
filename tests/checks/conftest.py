import pytest

import simwarp


@pytest.fixture(params=[1, 2], ids=["in full", "screened"])
def either_check(request):
    """Asking for two workers has even a small launch screened."""
    with simwarp.options(workers=request.param):
        yield
