"""The host API, and standing in for numba.cuda."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from tests.support.python_kernels import finding


@cuda.jit
def double(x):
    i = cuda.grid(1)
    if i < len(x) and x[i] != 0:
        x[i] *= 2


class Tensor:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_device_arrays_are_copies_and_their_slices_are_views():
    host = np.asfortranarray(np.arange(12.0).reshape(3, 4))
    device = cuda.to_device(host)
    double.forall(4)(device[1])
    device[2, 1:] = cuda.to_device([7, 8, 9])
    assert host[1, 1] == 5 and device[1, 1] == 10 and device.is_f_contiguous()
    want = [[0, 1, 2, 3], [8, 10, 12, 14], [8, 7, 8, 9]]
    assert device.copy_to_host().tolist() == want == device.T.T.copy_to_host().tolist()
    assert np.asarray(pickle.loads(pickle.dumps(device))).tolist() == want
    with pytest.raises(TypeError, match="dtype"):
        device.copy_to_host(np.zeros((3, 4), np.float32))
    with pytest.raises(ValueError, match="shape"):
        device.copy_to_device(np.zeros((4, 3)))


def test_only_what_nothing_has_written_is_uninitialized():
    fresh = cuda.device_array(4)
    fresh[:2] = 1
    copied = cuda.to_device(np.zeros(4))
    copied.copy_to_device(fresh)
    for array in (fresh, copied):
        double[1, 2](array)
        assert finding(double, array, threads=3).findings[0].kind == "uninitialized"


def test_memory_that_the_host_shares():
    managed, host = cuda.managed_array(3), np.ones(6)
    managed[:] = 1
    double[1, 3](managed)
    double[1, 3](cuda.as_cuda_array(Tensor(host[::-2])))
    double[1, 1](Tensor(host))
    double[1, 1](cuda.In(host))
    with cuda.mapped(host) as mapped:
        double[1, 1](mapped[2:])
    assert managed.copy_to_host().tolist() == [2] * 3 and host.tolist() == [2, 2, 2, 2, 1, 2]
    assert list(map(cuda.is_cuda_array, (managed, mapped, host))) == [True, True, False]


def test_streams_and_events():
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    with stream.auto_synchronize():
        start.record(stream)
        x = cuda.to_device(np.ones(2), stream=stream)
        double[1, 2, stream](x)
        end.record(stream)
    assert x.copy_to_host(stream=stream).tolist() == [2, 2] and start.elapsed_time(end) > 0


def test_the_device_is_the_current_target():
    device = cuda.get_current_device()
    assert (device.WARP_SIZE, device.compute_capability) == (32, (9, 0))
    with simwarp.options(target="mi300x"):
        assert device.WARP_SIZE == 64


@pytest.mark.parametrize("count", [0, 1, 33, 64, 128, 129, 9000])
def test_reduce(count):
    values = np.arange(count) % 91 - 40
    assert cuda.reduce(lambda a, b: a + b)(values, init=5) == values.sum() + 5


def test_vectorize_into_an_output():
    hypot = cuda.vectorize(["float64(float64, float64)"])(lambda a, b: (a * a + b * b) ** 0.5)
    spread = cuda.guvectorize("f8[:], f8[:]", "(n)->()")(_spread)
    out = cuda.device_array((2, 2))
    assert hypot([[3.0], [0.0]], np.float64([4, 0]), out=out) is out
    assert spread(out).copy_to_host().tolist() == [2, 4]
    with pytest.raises(TypeError, match="complex128"):
        hypot([1j], 1)


def _spread(row, out):
    out[0] = row.max() - row.min()


def test_transpose():
    from simwarp.cuda.kernels.transpose import transpose

    matrix = np.arange(17 * 33).reshape(17, 33)
    np.testing.assert_array_equal(transpose(cuda.to_device(matrix)).copy_to_host(), matrix.T)


USE = """
import numpy as np
import numba
assert numba.cuda is simwarp.cuda
from numba import cuda, float32, guvectorize, vectorize
from numba.cuda.cudadrv.devicearray import DeviceNDArray
from numba.cuda.random import create_xoroshiro128p_states

assert cuda is numba.cuda is simwarp.cuda and cuda.is_available()

def puzzle(cuda):
    def call(out):
        out[cuda.threadIdx.x] = float32(cuda.shfl_xor_sync(3, cuda.laneid, 1))
    return call

@vectorize(["int32(int32, int32)", "float32(float32, float32)"], target="cuda")
def add(a, b):
    return a + b

@guvectorize(["void(float32[:], float32, float32[:])"], "(n),()->()", target="cuda")
def scaled_sum(row, scale, out):
    out[0] = row.sum() * scale

out = np.zeros(2, np.float32)
cuda.jit(puzzle(cuda))[1, 2](out)
table = add(out[:, None], cuda.to_device(out))
assert isinstance(table, DeviceNDArray) and add(out, 1.5).dtype == np.float32
print(out, table.copy_to_host().tolist(), scaled_sum(table.copy_to_host(), 2.0), add.reduce(out))
"""


@pytest.mark.parametrize("before", ["", "import numba.cuda.random"])
def test_replacing_numba_cuda(before):
    script = f"import simwarp\n{before}\nsimwarp.replace_numba_cuda()\n{USE}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[1. 0.] [[2.0, 1.0], [1.0, 0.0]] [6. 2.] 1.0\n", done.stderr


TOO_LATE = """
import numpy as np
from numba import cuda, njit
from numba.cuda import jit, to_device

@cuda.jit(device=True)
def three():
    return 3

@njit
def twice(n):
    return 2 * n

@jit
def early(x):
    x[cuda.grid(1)] = twice(three())

def main():
    from numba import cuda as held
    import simwarp
    simwarp.replace_numba_cuda()

    @held.jit
    def late(x):
        x[held.threadIdx.x] += 1

    x = to_device(np.zeros(2))
    early[1, 2](x)
    late[1, 1](x)
    cuda.current_context().deallocations.clear()
    print(x.copy_to_host(), cuda is simwarp.cuda, jit is cuda.jit)

main()
"""


@pytest.mark.parametrize("setting", [{}, {"NUMBA_ENABLE_CUDASIM": "1", "NUMBA_DISABLE_JIT": "1"}])
def test_replacing_what_was_imported_before(setting, tmp_path):
    (tmp_path / "late.py").write_text(TOO_LATE)
    command = [sys.executable, tmp_path / "late.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | setting)
    assert done.stdout == "[7. 6.] True True\n", done.stderr


LOWER = """
import numba
from simwarp.native.jit import build_module, jitted

@jitted
def clamp(a: int, b: int) -> int:
    return a // b if a > 0 else 0

print(str(build_module({"clamp": clamp})).count("!dbg"), numba.config.DISABLE_JIT)
"""


def test_a_projects_numba_settings_do_not_reach_the_engine(tmp_path):
    (tmp_path / "lower.py").write_text(LOWER)
    names = "DISABLE_JIT", "ENABLE_CUDASIM", "BOUNDSCHECK", "DEBUGINFO", "JIT_COVERAGE"
    settings = os.environ | {f"NUMBA_{name}": "1" for name in names} | {"NUMBA_OPT": "0"}
    command = [sys.executable, tmp_path / "lower.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=settings)
    assert done.stdout == "0 1\n", done.stderr
