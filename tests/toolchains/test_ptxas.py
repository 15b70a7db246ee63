"""NVIDIA's assembler judges PTX and counts registers; without it, simwarp's own gates judge."""

import numpy as np
import pytest

import simwarp
from simwarp.toolchains import installed, process
from simwarp.toolchains.ptxas import Assembler
from tests.support.ptx import ADD, assert_adds, line_of, wrap

HUNGRY = """__global__ void k(float* p, int n) {
  __shared__ float tile[100];
  float a[100], sum = tile[threadIdx.x % 100] = 0;
  #pragma unroll
  for (int j = 0; j < 100; j++) a[j] = p[j];
  for (int i = 0; i < n; i++)
    #pragma unroll
    for (int j = 0; j < 100; j++) a[j] = a[j] * a[(j + 1) % 100] + tile[i];
  #pragma unroll
  for (int j = 0; j < 100; j++) sum += a[j];
  p[100 + threadIdx.x] = sum;
}"""


@pytest.fixture
def no_ptxas(monkeypatch):
    monkeypatch.setattr(installed, "find_ptxas", lambda: None)


@pytest.fixture(params=["ptxas", "inside-nvrtc"])
def either_assembler(request):
    if request.param != "ptxas":
        request.getfixturevalue("no_ptxas")


def test_what_only_ptxas_knows_to_be_illegal_is_refused_with_its_line():
    text = wrap("add.u32 r1, r1, 1;\nred.global.acquire.gpu.add.u32 [d1], 1;")
    with pytest.raises(simwarp.CompileError, match=r"ptxas: .*acquire") as caught:
        simwarp.load_source(text, "ptx")["k"].listing()
    assert caught.value.line == line_of(text, "red.")


def test_illegal_inline_ptx_is_refused_at_the_line_of_the_source():
    text = """__global__ void k(int* x) {
      *x = 1;
      asm volatile("red.global.acquire.gpu.add.u32 [%0], 1;" :: "l"(x));
    }"""
    with pytest.raises(simwarp.CompileError, match="ptxas") as caught:
        simwarp.load_source(text)["k"].listing()
    assert caught.value.line == 3


def test_a_block_must_fit_the_register_file(either_assembler):
    def launch(threads, **settings):
        kernel = simwarp.load_source(HUNGRY, **settings)["k"]
        simwarp.launch(kernel, 1, threads, (np.zeros(2000, np.float32), 0), check=False)

    launch(256)
    launch(1024, options="-maxrregcount=64")
    with pytest.raises(simwarp.LaunchError, match="registers"):
        launch(1024)  # 65,536 registers leave 64 for each, and 100 values are live


def test_the_report_is_read_and_kept(monkeypatch):
    module = simwarp.load_source(HUNGRY, options="-maxrregcount=32")

    def usage():
        assembler = Assembler(module.ptx, module._request, whole=False)
        return assembler.assemble("sm_90", "_Z1kPfi").kernels["_Z1kPfi"]

    first = usage()
    assert (first.registers, first.static_shared_bytes) == (32, 400)
    assert min(first.spill_store_bytes, first.spill_load_bytes) >= 4 * (100 - 32)
    monkeypatch.delattr(process, "run")
    assert usage() == first


def test_ptx_runs_if_it_is_newer_than_the_assembler_or_there_is_none(request):
    assert_adds(simwarp.load_source(ADD.replace("8.7", "99.0"), "ptx"))
    request.getfixturevalue("no_ptxas")
    assert_adds(simwarp.load_source(ADD, "ptx"))


FORMS = [
    "shfl.down.b32 r1, r1, 1, 31;",
    "vote.ballot.b32 r1, p;",
    "vote.sync.ballot.b32 r1, p, -1;",
    "barrier.sync 0;",
    "fence.acq_rel.gpu;",
    "ld.acquire.gpu.global.u32 r1, [d1];",
    "atom.global.add.noftz.f16 h1, [d1], h1;",
    "atom.global.add.noftz.f16x2 r1, [d1], r1;",
    "atom.global.add.noftz.bf16 h1, [d1], h1;",
    "red.global.v2.f32.add [d1], {r1, r2};",
    "dp4a.u32.u32 r1, r1, r1, r1;",
    "bmsk.clamp.b32 r1, r1, r1;",
    "tanh.approx.f32 r1, r1;",
    "max.f16 h1, h1, h1;",
    "max.NaN.f32 r1, r1, r1;",
    "cvt.rna.tf32.f32 r1, r1;",
    "cvt.rn.satfinite.e4m3x2.f32 h1, r1, r1;",
]


@pytest.mark.parametrize(
    ("version", "target"), [("5.0", "sm_60"), ("6.3", "sm_70"), ("7.0", "sm_75"), ("8.7", "sm_90")]
)
def test_the_gates_refuse_what_ptxas_does(version, target, request):
    text = wrap("\n".join(FORMS)).replace("8.7", version).replace("sm_90", target)
    expected = {line for line, _ in Assembler(text, None, False).parse("sm_90").errors}
    request.getfixturevalue("no_ptxas")
    with pytest.raises(simwarp.CompileError) as caught:
        simwarp.load_source(text, "ptx")["k"].listing()
    lines = (line_of(text, form) for form in FORMS)
    assert {line for line in lines if f".ptx:{line}: " in caught.value.message} == expected


def test_an_assembler_that_crashes_gives_no_verdict(tmp_path, monkeypatch):
    program = tmp_path / "ptxas"
    program.write_text("#!/bin/sh\nkill -SEGV $$\n")
    program.chmod(0o755)
    monkeypatch.setattr(installed, "find_ptxas", lambda: str(program))
    assert_adds(simwarp.load_source(ADD, "ptx"))


def test_an_assembler_that_lacks_the_virtual_architecture_still_judges(tmp_path):
    program = tmp_path / "ptxas"
    program.write_text(f"""#!/bin/sh
case $1 in --gpu-name=compute_90a)
  echo "ptxas fatal   : Unsupported gpu architecture 'compute_90a'"; exit 255;;
  --version) echo 12.8; exit;;
esac
exec '{installed.find_ptxas()}' "$@"
""")
    program.chmod(0o755)

    def errors(text):
        return Assembler(text, None, False, str(program)).parse("sm_90a").errors

    wrong = wrap("add.s32 r1, r1;")
    assert not errors(ADD) and errors(wrong)[0][0] == line_of(wrong, "add.s32 r1, r1;")
