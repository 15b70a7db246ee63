"""With `num_ctas`, each of a Triton kernel's programs is a cluster."""

import numpy as np
import pytest

import simwarp

triton = pytest.importorskip("triton")
from tests.support.triton_kernels import CASES  # noqa: E402

# Triton 3.6's own pass that plans clusters crashes on a reduction.
REDUCTIONS = [] if triton.__version__.startswith("3.6.") else [("layer_norm", 2)]


@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        *REDUCTIONS,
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
