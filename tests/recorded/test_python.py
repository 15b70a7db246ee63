"""Python kernels give what numba-cuda gave on an H100."""

import pytest

from simwarp import passes
from tests.support.recorded import each_case


@each_case("python")
@pytest.mark.parametrize("check", [True, False])
def test_result(case, check):
    case.verify(check=check)


@each_case("python")
def test_result_without_passes(case):
    token = passes.enabled.set(False)
    try:
        case.verify()
    finally:
        passes.enabled.reset(token)
