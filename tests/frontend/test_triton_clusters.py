"""With `num_ctas`, each of a Triton kernel's programs is a cluster."""

import numpy as np
import pytest

import simwarp

pytest.importorskip("triton")
from tests.support.triton_kernels import CASES


@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        ("layer_norm", 2),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [("matmul_f16", 2), ("matmul_s8", 4), ("matmul_described", 2)]
        ),
    ],
)
def test_a_kernel_is_right_and_passes_its_checks(name, blocks):
    case = CASES[name]()
    options = case.options | {"num_ctas": blocks}
    report = simwarp.launch(case.kernel, case.grid, None, (*case.args, options))
    np.testing.assert_allclose(case.result, case.expected, rtol=0, atol=case.tolerance)
    assert report.grid[0] == case.grid[0] * blocks
