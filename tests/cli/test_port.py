"""`simwarp port`. The expected differences follow from 32 lanes against 64."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from simwarp.cli import main
from simwarp.cli.port import differences, journal
from simwarp.engine.address_map import Pointer
from tests.support.programs import ROOT, needs_hipcc

slow = pytest.mark.slow
KERNELS = """
__global__ void sums(const float* x, float* sum, int* count) {
  float v = x[threadIdx.x];
  unsigned votes = __ballot_sync(0xffffffff, v > 3);
  for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
  if (threadIdx.x == 0) *sum = v, *count = __popc(votes);
}
__global__ void portable(const float* x, float* sum) {
#if __CUDA_ARCH__ >= 300
  float v = x[threadIdx.x];
  for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
  if (threadIdx.x % warpSize == 0) atomicAdd(sum, v);
#endif
}
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* at, double value) { return 0; }
#endif
"""
IN_LOCKSTEP = """#include <hip/hip_runtime.h>
__global__ void swap(int* out) {
  __shared__ int tile[64];
  tile[hipThreadIdx_x] = __shfl(int(threadIdx.x), 1, 32);
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}
"""
PROGRAM = r"""#include <cstdio>
#include <cuda_runtime.h>
#define cudaCheck(call) if (cudaError_t e = (call); e != cudaSuccess) return 3
__global__ void k(int* out) { out[threadIdx.x] = __shfl_sync(0xffffffff, int(threadIdx.x), 0); }
int main(int count, char**) {
  int *there, *here, processors;
  cudaDeviceProp properties;
  cudaCheck(cudaGetDeviceProperties(&properties, 0));
  cudaCheck(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  cudaCheck(cudaMalloc(&there, 256));
  cudaCheck(cudaMallocHost(&here, 256));
  k<<<1, 64>>>(there);
  cudaCheck(cudaMemcpyAsync(here, there, 256, cudaMemcpyDeviceToHost));
  cudaCheck(cudaDeviceSynchronize());
  printf("last %d\n", here[count > 1 ? 31 : 63]);
  cudaFree(there), cudaFreeHost(here);
}
"""
IN_HIP = {
    "cuda_runtime.h": "hip/hip_runtime.h",
    "cudaDeviceProp ": "hipDeviceProp_t ",
    "cudaDevAttrMultiP": "hipDeviceAttributeMultip",
    "cudaMallocHost": "hipHostMalloc",
    "cudaFreeHost": "hipHostFree",
    "__shfl_sync(0xffffffff, ": "__shfl(",
    "cuda": "hip",
}
SCRIPT = """
import os, sys, time
import numpy as np
from numba import cuda

@cuda.jit
def lanes(out, step):
    out[0, cuda.threadIdx.x] = 1 + step * cuda.laneid

out = np.frombuffer(os.urandom(512), np.float32).reshape(2, 64).copy()
lanes[1, 64](out, float(sys.argv[1]))
print("last", out[0, 63])
print(time.time_ns(), "ns")
"""
TRITON = """
import numpy as np, simwarp, triton, triton.language as tl

@triton.autotune([triton.Config({}, num_warps=n) for n in (1, 2, 32)], key=[])
@triton.jit
def lanes(out, HIP: tl.constexpr):
    tl.store(out + tl.arange(0, 64), tl.arange(0, 64) * (1 + HIP))

is_hip = triton.runtime.driver.active.get_current_target().backend == "hip"
simwarp.launch(lanes, 1, None, (np.zeros(64, np.int32), is_hip))
"""


@pytest.fixture
def port(folder, capsys, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")

    def run(name, text, *words, before=()):
        Path(name).write_text(text)
        status = main(["port", *before, name, *words])
        return status, *capsys.readouterr()

    return run


def test_a_cuda_kernel_shows_its_elements_and_a_ballot_kept_in_32_bits(port):
    pytest.importorskip("ziglang")
    words = "-ksums", "-b64", "arange:64", "zeros:1", "zeros:1", "--json=found.json", "-oout.npz"
    status, output, _ = port("a k.cu", KERNELS, *words)
    assert status == 1
    assert f"sum[0] is {sum(range(32))}.0 on h100, {sum(range(64))}.0 on mi300x" in output
    assert re.search(r"Only on mi300x:\nerror\[sync-mask\].*32 bits.*\n.*a k.cu:4", output)
    assert "count[0]" not in output
    found = [json.loads(Path(f"found.{t}.json").read_text()) for t in ("h100", "mi300x")]
    assert [len(each["findings"]) for each in found] == [0, 1]
    assert np.load("out.h100.npz")["sum"] == sum(range(32))


@slow
def test_a_portable_kernel_agrees_and_one_that_cannot_be_built_differs(port):
    pytest.importorskip("ziglang")
    words = ["-k", "portable", "-b", "64", "arange:64", "zeros:1"]
    status, output, _ = port("k.cu", KERNELS, *words)
    assert status == 0 and "agree: the arrays of 1 launch" in output
    status, output, _ = port("k.cu", KERNELS + "__device__ int f() { return __vabs4(1); }", *words)
    assert status == 1 and re.search(r"On mi300x it ends with status 2\n.*__vabs4", output)
    status, _, errors = port("k.cu", "nonsense", *words)
    assert status == 2 and "neither run succeeded" in errors


@slow
def test_a_hip_kernel_that_relies_on_its_wave_races_on_an_h100(port):
    pytest.importorskip("ziglang")
    status, output, _ = port("k.hip", IN_LOCKSTEP, "-b", "64", "zeros:64", "--targets=mi300x,h100")
    assert status == 1 and "Only on h100:\nerror[race]" in output
    assert "Only on mi300x" not in output


@slow
@needs_hipcc
@pytest.mark.parametrize("suffix", ["cu", "hip"])
def test_a_whole_program_shows_its_output(port, suffix):
    hip = re.sub("|".join(map(re.escape, IN_HIP)), lambda match: IN_HIP[match[0]], PROGRAM)
    name, text = f"p.{suffix}", hip if suffix == "hip" else PROGRAM
    status, output, errors = port(name, text)
    assert status == 1 and "-last 32\n+last 0\n" in output, errors
    assert port(name, text, "--", "31")[0] == 0


def test_a_script_shows_what_its_kernels_changed_and_its_output(port):
    status, output, _ = port("s.py", SCRIPT, "2", "--targets", "ascend950,mi300x")
    assert status == 1
    assert "out: float32[2, 64] differs in 32 of 128 elements, by at most 64" in output
    assert "out[0, 32] is 1.0 on ascend950, 65.0 on mi300x" in output
    assert "-last 63.0" in output and "+last 127.0" in output


@slow
def test_a_script_that_names_its_own_target_is_not_called_portable(port):
    text = SCRIPT.replace("lanes[1, 64](", "simwarp.launch(lanes, 1, 64, target='h100', args=(")
    text = "import simwarp\n" + text.replace("argv[1]))", "argv[1])))")
    status, _, errors = port("s.py", text, "1")
    assert status == 2 and "names the target h100 itself" in errors


@slow
def test_tolerances_and_ignored_lines(port):
    assert port("s.py", SCRIPT, "1e-6", before=["--rtol=1e-4", "--ignore= ns$"])[0] == 0
    assert port("s.py", SCRIPT, "1e-6", before=["--rtol=1e-5", "--ignore= ns$"])[0] == 1


@slow
def test_a_triton_kernel_is_compared_without_its_tuning(port):
    pytest.importorskip("triton")
    status, output, errors = port("t.py", TRITON)
    assert status == 1 and "out[1] is 1 on h100, 2 on mi300x" in output, errors
    assert "Launch 2" not in output and " launches on " not in output


@pytest.mark.parametrize(
    "words", ["--targets h100", "--targets h100,h100", "--target h100", "--rtol -1", "--ignore ("]
)
def test_a_wrong_option_is_a_usage_error(port, words):
    with pytest.raises(SystemExit, match="2"):
        port("k.cu", KERNELS, *words.split())


def test_an_unknown_target_or_file_is_bad_input(port):
    assert port("k.cu", KERNELS, "--targets", "h100,mi3000")[0] == 2
    assert main(["port", "missing.cu"]) == 2


def compared(tmp_path, *results, outputs=("", "")):
    runs = []
    for name, values, output in zip("ab", results, outputs):
        (tmp_path / name).mkdir()
        kept, array = journal.Journal(tmp_path / name), np.zeros_like(values)
        with kept.watch("k", [Pointer(0, "x", array)], is_trial=False):
            array[...] = values
        runs.append(differences.Outcome(name, 0, output, "", [*kept.entries()], [], kept))
    return "\n".join(differences.between(*runs, differences.Tolerance(0, 0), []))


def test_all_nans_are_alike_and_large_integers_are_exact(tmp_path_factory):
    nans = np.array([0x7FC00000, 0xFFFFFFFF], np.uint32).view(np.float32)
    assert compared(tmp_path_factory.mktemp("nans"), nans, nans[::-1]) == ""
    large = np.array([[2**60], [2**60 + 1]])
    assert f"x[0] is {2**60} on a, {2**60 + 1} on b" in compared(
        tmp_path_factory.mktemp("i"), *large
    )


def test_an_array_that_is_too_large_to_keep_still_differs(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_KEPT_BYTES", 8)
    assert "x: int64[4] differs, but only" in compared(tmp_path, np.arange(4), -np.arange(4))


def test_lines_in_another_order_are_a_difference(tmp_path):
    said = compared(tmp_path, np.ones(1), np.ones(1), outputs=("1\n2\n", "2\n1\n"))
    assert "the same lines in another order" in said


def test_a_status_is_compared_though_both_runs_have_a_finding(command, folder):
    (folder / "status.py").write_text("""
import sys, numpy as np, simwarp
from numba import cuda

@cuda.jit
def clash(x):
    x[0] = cuda.blockIdx.x

try:
    clash[2, 1](np.zeros(1))
except simwarp.KernelError as error:
    sys.exit(3 * (error.report.target.warp_size == 64))
""")
    status, said = command("port", "status.py")
    assert status == 1 and "On mi300x it ends with status 3" in said
