"""The tensor-core GEMM of `programs/`, against a run of it on an H100 under Nsight Compute."""

import runpy

import numpy as np
import pytest

import simwarp
from simwarp.resources import bundled
from tests.support.matrix_cases import digest

pytest.importorskip("cuda.bindings.nvrtc")
SOURCE = bundled("programs") / "tensor_core_gemm.cu"
multiply = runpy.run_path(str(SOURCE.with_suffix(".py")))["multiply"]


def run(source, swizzle=True, **options):
    rng = np.random.RandomState(0)
    a, b = (rng.standard_normal(shape).astype(np.float16) for shape in [(150, 328), (328, 136)])
    return multiply(simwarp.load_source(source)["gemm"], a, b, swizzle, **options)


@pytest.mark.parametrize(("swizzle", "wavefronts"), [(False, 110_592), (True, 13_824)])
def test_bits_and_bank_conflicts_are_the_hardwares(swizzle, wavefronts):
    c, report = run(SOURCE.read_text(), swizzle, timing=True)
    assert digest(c) == "f7f5ddbfb07a4fea"
    assert report.counters.shared_load_wavefronts == wavefronts


@pytest.mark.parametrize(
    ("needed", "instead"), [("__syncthreads();", ""), ('"n"(STAGES - 2)', '"n"(STAGES - 1)')]
)
def test_the_barrier_and_the_wait_are_needed(needed, instead):
    with pytest.raises(simwarp.KernelError) as caught:
        run(SOURCE.read_text().replace(needed, instead))
    assert "race" in {finding.kind for finding in caught.value.findings}
