"""Fusion and reconvergence are the assembler's choices. These kernels show what an H100 made."""

import pytest

from tests.support.recorded import each_case

OTHER_JOINS = {"mask23", "mask74", "mask85"}


@each_case("generated")
def test_products_fuse_and_lanes_meet_where_they_do_on_an_h100(case, request):
    if case.name in OTHER_JOINS:
        request.applymarker(pytest.mark.xfail(reason="ptxas places other joins", strict=True))
    case.verify(seed=int(case.name[-1]))
