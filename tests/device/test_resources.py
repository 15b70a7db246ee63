"""Launches that a GPU refuses. The limits are those of the CUDA programming guide."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.engine.occupancy import resident_blocks
from tests.support.findings import findings_of
from tests.support.snippets import cuda_kernel


def with_shared(static_bytes):
    @cuda.jit
    def kernel(out):
        fixed, sized = cuda.shared.array(static_bytes, np.uint8), cuda.shared.array(0, np.uint8)
        fixed[out[0]] = sized[out[0]] = 1
        out[0] = fixed[0] + sized[0]

    return kernel


@cuda.jit
def meet(x):
    tile = cuda.shared.array(4096, np.int32)
    tile[x[0]] = 1
    cuda.cg.this_grid().sync()


def zero():
    return np.zeros(1, np.int32)


def test_static_shared_memory_ends_at_48_kb_on_nvidias_targets():
    simwarp.launch(with_shared(49152), 1, 1, (zero(),), shared_bytes=16)
    simwarp.launch(with_shared(49168), 1, 1, (zero(),), shared_bytes=16, target="mi300x")
    with pytest.raises(simwarp.LaunchError, match="static shared memory"):
        simwarp.launch(with_shared(49168), 1, 1, (zero(),), shared_bytes=16)


def test_a_numba_launch_does_not_opt_in_to_more():
    kernel = with_shared(1024)
    kernel[1, 1, 0, 48128](zero())
    with pytest.raises(simwarp.LaunchError, match="opts in"):
        kernel[1, 1, 0, 48129](zero())
    simwarp.launch(kernel, 1, 1, (zero(),), shared_bytes=48129)


@pytest.mark.parametrize("timing", [False, True])
def test_a_block_must_fit_the_register_file(timing):
    kernel = with_shared(16)
    simwarp.launch(kernel, 1, 1, (zero(),), shared_bytes=16, registers=255, timing=timing)
    with pytest.raises(simwarp.LaunchError, match="at most 64"):
        simwarp.launch(kernel, 1, 1024, (zero(),), shared_bytes=16, registers=65, timing=timing)


@pytest.mark.parametrize(
    ("threads", "shared", "registers", "blocks"),
    [(32, 0, 16, 32), (256, 0, 32, 8), (256, 0, 33, 6), (32, 16384, 16, 13), (1024, 0, 64, 1)],
)
def test_occupancy_is_that_of_an_h100(threads, shared, registers, blocks):
    assert resident_blocks(simwarp.get_target("h100"), threads, shared, registers) == blocks


@pytest.mark.parametrize("timing", [False, True])
def test_both_schedulers_hold_the_same_grid_at_a_barrier(timing):
    simwarp.launch(meet, 13 * 132, 1, (zero(),), timing=timing, check=False)
    with pytest.raises(simwarp.LaunchError, match="holds 1716"):
        simwarp.launch(meet, 14 * 132, 1, (zero(),), timing=timing, check=False)


@pytest.mark.parametrize("language", ["python", "c++"])
def test_max_steps_ends_a_loop_that_prints(language, monkeypatch):
    """Once the output is cut, no print leaves the engine."""

    @cuda.jit
    def endless(x):
        while x[0] == 0:
            print(1)

    from_cxx = cuda_kernel("volatile int* x", 'while (!*x) printf("1\\n");')
    monkeypatch.setattr("simwarp.device.terminal.MAX_PRINTS_IF_LIMITED", 100)
    kernel = endless if language == "python" else from_cxx
    with simwarp.options() as run:
        (finding,) = findings_of(kernel, 1, 32, zero(), max_steps=5_000_000)
    assert finding.kind == "max-steps"
    assert run.reports[0].output == "1\n" * 100 + "[output cut after 100 prints]\n"


def test_printf_takes_32_arguments():
    arguments = ", ".join(map(str, range(33)))
    kernel = cuda_kernel("", f'printf("{"%d " * 33}", {arguments});')
    assert simwarp.launch(kernel, 1, 1).output.split()[-2:] == ["31", "%d"]
