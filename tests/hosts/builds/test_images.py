"""From what a build makes to kernels that run, in both forms."""

import ctypes
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from simwarp import CompileError, KernelError, cuda
from simwarp.device.binding import RawParameters
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options
from simwarp.frontend.module import UnknownName
from simwarp.frontend.ptx.names import demangle, is_all_library
from simwarp.hosts.cuda import images
from simwarp.targets import get_target
from simwarp.toolchains.nvrtc_programs import compile_program

H100 = get_target("h100")
FUSED = """
extern "C" __global__ void __launch_bounds__(64) fused(float* x, int i) {
  __shared__ float tile[100];
  tile[threadIdx.x] = x[0];
  __syncthreads();
  float dropped = x[i];
  x[0] = tile[threadIdx.x] * x[1] + x[2];
}"""


def loaded(*contents, target=H100):
    buffers = [ctypes.create_string_buffer(content) for content in contents]
    addresses = map(ctypes.addressof, buffers)
    return images.load_together([images.read_image(ctypes.string_at, a, target) for a in addresses])


def launch(binary, name, number, values=(0, 0, 0, 0), dtype=np.int32):
    x = cuda.to_device(np.array(values, dtype))
    raw = struct.pack("<Qi", x.address, number)
    if name == "in_struct":
        raw = struct.pack("<i4xQ", number, x.address)
    run_kernel(binary.kernel_by_symbol(name), 1, 1, RawParameters(raw), current_options())
    return x.copy_to_host().tolist()


def finding(*launched):
    with pytest.raises(KernelError) as raised:
        launch(*launched)
    return raised.value.findings[0]


@pytest.fixture(scope="module")
def linked(shell, tmp_path_factory):
    """Its source is gone before anything is launched."""
    folder = shutil.copytree(Path(__file__).parent / "linked", tmp_path_factory.mktemp("a") / "b c")
    shell("nvcc -w -rdc=true -fatbin -gencode arch=compute_80,code=sm_80 one.cu two.cu", folder)
    contents = [(folder / f"{name}.fatbin").read_bytes() for name in ("one", "two")]
    shutil.rmtree(folder)
    return loaded(*contents)


def test_files_share_public_names_and_keep_private_ones(linked):
    assert launch(linked, "across", 0) == [1, 2, 20 + 5, 20 * 7]
    assert linked.variable_by_symbol("table").size == 8
    with pytest.raises(UnknownName):
        linked.variable_by_symbol("chair")


@pytest.mark.parametrize(
    ("kernel", "number", "kind", "text"),
    [
        ("across", 4, "out-of-bounds", "in the other file"),
        ("in_struct", 4, "out-of-bounds", "past the end"),
        ("constants", 1, "uninitialized", "never_set"),
        ("unset", 0, "uninitialized", "before it is set"),
    ],
)
def test_the_source_is_judged_as_it_was_written(linked, kernel, number, kind, text):
    found = finding(linked, kernel, number)
    assert found.kind == kind
    assert text in str(found)


def test_a_constant_that_is_set_to_zero_is_set(linked):
    assert launch(linked, "constants", 0, [9]) == [0]


def test_pointers_have_their_names(linked):
    assert "x[4]" in finding(linked, "across", 4).message
    assert "span.data[4]" in finding(linked, "in_struct", 4).message


def test_a_launch_from_the_device_is_refused_by_name(linked):
    with pytest.raises(CompileError, match="dynamic parallelism"):
        launch(linked, "parent", 0)


@pytest.fixture(scope="module")
def made(shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "k.cu").write_text(FUSED)
    script = """
        nvcc -w -arch=native -ptx k.cu
        nvcc -w -arch=native -ptx -G k.cu -o debug.ptx
        nvcc -w -arch=native -cubin -fmad=false k.cu -o apart.cubin
        nvcc -arch=native -fatbin --compress-mode=speed k.ptx -o lz4.fatbin
        nvcc -arch=native -fatbin -no-compress k.ptx -o plain.fatbin
        nvcc -arch=native -fatbin k.ptx -o zstd.fatbin
        "$CUDA_HOME"/libexec/ptxas -arch=sm_90 k.ptx -o foreign.cubin
        fatbinary --image3=kind=elf,sm=90,file=foreign.cubin --create=foreign.fatbin"""
    shell(script, folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["k.ptx", "apart.cubin", "lz4.fatbin", "plain.fatbin", "zstd.fatbin"]
)
def test_every_kind_of_image_has_both_forms_and_its_options(made, name):
    binary, near_one = loaded(made[name]), 1 + 2**-13
    # The product is 1 + 2^-12 + 2^-26, whose last term only a fused multiply-add keeps.
    result = launch(binary, "fused", 0, [near_one, near_one, -1], np.float32)[0]
    assert result == 2**-12 + 2**-26 * (name != "apart.cubin")
    assert finding(binary, "fused", 4).sites[0].span.line == 6


@pytest.mark.parametrize("name", ["k.ptx", "debug.ptx"])
def test_ptx_that_was_edited_is_not_replaced_by_its_source(made, name):
    edited = re.sub(rb"(st(\.global)?\.f32\s+\S+ )%f\d+", rb"\g<1>0f42280000", made[name])
    assert launch(loaded(edited), "fused", 0, [2, 3, 1], np.float32)[0] == 42


def test_a_registered_binary_is_read_at_its_first_use(made):
    fatbin, reads = ctypes.create_string_buffer(made["zstd.fatbin"]), []
    wrapper = ctypes.create_string_buffer(
        struct.pack("<IiQQ", 0x466243B1, 1, ctypes.addressof(fatbin), 0)
    )

    def read(address, size):
        reads.append(address)
        return ctypes.string_at(address, size)

    binary = images.load_registered(read, ctypes.addressof(wrapper), H100)
    assert not reads
    kernel = binary.kernel_by_symbol("fused")
    used = kernel.usage(H100)
    assert kernel.parameter_places == [(0, 8), (8, 4)]
    assert (used.static_shared_bytes, used.max_threads, used.ptx_version) == (400, 64, 90)


@pytest.mark.parametrize("name", ["foreign.cubin", "foreign.fatbin"])
def test_machine_code_alone_is_refused_with_the_cure(made, name):
    with pytest.raises(images.NoKernelImage, match=r"no PTX.*simwarp exec"):
        loaded(made[name])


def test_code_for_another_machine_is_refused_with_the_cure(made):
    with pytest.raises(images.NoKernelImage, match=r"sm_100.*-arch=sm_90.*--target b200"):
        loaded(made["k.ptx"].replace(b"sm_90", b"sm_100"))
    with pytest.raises(images.NoKernelImage, match="mi300x runs no CUDA"):
        loaded(made["k.ptx"], target=get_target("mi300x"))


def test_a_damaged_image_is_named(made):
    fatbin = made["zstd.fatbin"]
    for damaged in (
        fatbin.replace(b"\x28\xb5\x2f\xfd", b"junk"),
        fatbin[:20] + bytes(len(fatbin)),
        made["k.ptx"][:-5000],
    ):
        with pytest.raises(CompileError, match=r"damaged|decompressed"):
            loaded(damaged)


def test_what_nvrtc_makes_has_both_forms_and_lines(tmp_path):
    source = '#include "peek.h"\ntemplate <int N> __global__ void k(int* x, int i) {\n'
    source += "x[0] = N; peek(x, i); }"
    headers = {"peek.h": "__device__ void peek(int* x, int i) { int dropped = x[i]; }"}
    options = ["-arch=sm_70", "-G", "--dopt", "on", "-Xptxas", "-O1"]
    made = compile_program('my "k".cu', source, headers, ["k<3>"], options, str(tmp_path))
    for image in (made.ptx, made.cubin):
        binary, name = loaded(image), made.symbols["k<3>"]
        assert launch(binary, name, 0, [0]) == [3]
        span = finding(binary, name, 4).sites[0].span
        assert (Path(span.file).name, span.text) == ("peek.h", headers["peek.h"])
    failed = compile_program("k.cu", "nothing", {}, [], [], str(tmp_path))
    assert (failed.status, failed.log[:14]) == (6, "k.cu(1): error")


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_ZN3cub6KernelIPKfN4cuda3std4plusIvEELi4EEEvT_", True),
        ("_ZN3cub6KernelIP5PointN4cuda3std4plusIvEEEEvT_", False),
        ("_ZN6thrust6KernelIPFiiEEEvT_", False),  # a pointer to a function
        ("_ZN3cub6KernelIZ4mainEUliE_EEvT_", False),  # a lambda
        ("_Z6kernelPf", False),
    ],
)
def test_a_librarys_kernel_is_judged_as_written_if_it_has_the_users_code(symbol, expected):
    assert demangle(symbol)
    assert is_all_library(symbol) is expected
