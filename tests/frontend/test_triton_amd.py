"""Triton's AMD back end on mi300x, against NumPy."""

import inspect

import ml_dtypes
import numpy as np
import pytest

import simwarp
from tests.support import programs
from tests.support.findings import findings_of

triton = pytest.importorskip("triton")
import triton.language as tl  # noqa: E402

from tests.support.triton_kernels import CASES, matmul  # noqa: E402

QUICK = ("matmul_f16_odd_sizes", "layer_norm", "scatter")
AMD = {"target": "mi300x"}


def launch(kernel, grid, *args, **options):
    return simwarp.launch(kernel, grid, None, args, **AMD, **options)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(n for n, line in enumerate(lines) if text in line)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK))
        for name in CASES
        if name != "matmul_e4m3"
    ],
)
def test_a_kernel_passes_its_checks_and_is_right(name):
    case = CASES[name]()
    report = launch(case.kernel, case.grid, *case.args, case.options | {"num_stages": 2})
    np.testing.assert_allclose(case.result, case.expected, rtol=0, atol=case.tolerance)
    assert report.block[0] == 64 * case.options.get("num_warps", 4)
    assert any(op.startswith("v_mfma") for op in report.opcodes) == name.startswith(("mat", "att"))


@triton.jit
def narrow_product(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    x, y = tl.load(a + m[:, None] * K + k[None, :]), tl.load(b + k[:, None] * N + n[None, :])
    tl.store(c + m[:, None] * N + n[None, :], tl.dot(x, y))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("type", "m", "n", "k"),
    [("float32", 64, 4, 64), ("float16", 4, 64, 64), ("int8", 32, 32, 4), ("float16", 8, 8, 4)],
)
def test_small_products_use_broadcasts_and_dot_instructions(type, m, n, k):
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 9, shape).astype(type) for shape in ((m, k), (k, n)))
    c = np.zeros((m, n), np.float32)
    launch(narrow_product, 1, a, b, c, m, n, k, {"num_warps": 1})
    assert (c == a.astype("f8") @ b.astype("f8")).all()


@pytest.mark.slow
def test_waves_may_be_a_barrier_apart_in_a_ping_pong_loop():
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 3, (256, 256)).astype(np.float16) for _ in "ab")
    c = np.zeros((256, 256), np.float32)
    args = a, b, c, 256, 256, 256, 256, 1, 1, 256, 256, 64
    launch(matmul, (1, 1), *args, {"num_warps": 8, "matrix_instr_nonkdim": 16})
    assert (c == a.astype("f8") @ b.astype("f8").T).all()


@triton.jit
def shifted(x, out, shift, n, HOW: tl.constexpr):
    i = tl.arange(0, 256)
    if HOW == "other":
        v = tl.load(x + shift + i, i < n, 0.0)
    elif HOW == "no other":
        v = tl.load(x + shift + i, i < n)
    else:
        v = tl.load(x + shift + i)  # unmasked
    tl.store(out + i, v)


@pytest.mark.parametrize("buffers", ["1", pytest.param("0", marks=pytest.mark.slow)])
@pytest.mark.parametrize("shift", [3, -3])
def test_an_access_outside_its_array_is_found(buffers, shift, monkeypatch):
    monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", buffers)
    x, out = np.ones(256, np.float32), np.zeros(256, np.float32)
    (found,) = findings_of(shifted, 1, None, x, out, shift, 256, "unmasked", **AMD)
    assert (found.kind, found.sites[0].span.line) == ("out-of-bounds", line_of(shifted, "unmasked"))


def test_a_masked_off_lane_without_other_is_undefined():
    x, out = np.ones(200, np.float32), np.zeros(256, np.float32)
    launch(shifted, 1, x, out, 2, 198, "other")
    assert out.tolist() == [1] * 198 + [0] * 58
    (found,) = findings_of(shifted, 1, None, x, out, 2, 198, "no other", **AMD)
    assert found.kind == "uninitialized"
    assert "masked-off lane" in str(found)


@triton.jit
def reverse(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.load(x + (N - 1 - i)))


def test_a_race_between_waves_is_found_and_replicas_are_not():
    x = np.arange(256, dtype=np.int32)
    assert {each.kind for each in findings_of(reverse, 1, None, x, x, 256, **AMD)} == {"race"}
    x = np.arange(16, dtype=np.int32)
    launch(reverse, 1, x, x, 16)
    assert x.tolist() == list(range(15, -1, -1))


@triton.jit
def look_up(x, table):
    i = tl.arange(0, 16)
    tl.store(x + i, tl.load(table + tl.load(x + i)))


def test_replicas_that_only_make_an_address_do_not_race():
    x = np.arange(16, dtype=np.int32)
    launch(look_up, 1, x, 15 - x)
    assert x.tolist() == list(range(15, -1, -1))


@triton.jit
def talk(x, limit):
    v = tl.load(x + tl.program_id(0))
    tl.device_assert(v < limit, "too large")
    if tl.program_id(0) + 1 == tl.num_programs(0):
        tl.device_print("last", v)


def test_printing_and_assertions(capfd):
    x, options = np.array([1.5, 2.25], np.float32), {"debug": True, "num_warps": 1}
    launch(talk, 2, x, 3, options)
    assert set(capfd.readouterr().out.splitlines()) == {"pid (1, 0, 0) idx () last: 2.250000"}
    (found,) = findings_of(talk, 2, None, x, 2, options, **AMD)
    assert (found.kind, found.sites[0].span.line) == ("assertion", line_of(talk, "too large"))
    assert "`too large`" in found.message


@triton.jit
def convert(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.load(x + i).to(out.dtype.element_ty))


@pytest.mark.slow
@pytest.mark.parametrize("type", [ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz])
def test_every_8_bit_float_widens(type):
    x, out = np.arange(256, dtype=np.uint8).view(type), np.zeros(256, np.float32)
    launch(convert, 1, x, out, 256)
    np.testing.assert_array_equal(out, x.astype(np.float32))


@triton.jit
def narrow(x, eight, sixteen):
    i = tl.arange(0, 64)
    tl.store(eight + i, tl.load(x + i).to(eight.dtype.element_ty))
    tl.store(sixteen + i, tl.load(x + i).to(tl.float16))


@pytest.mark.slow
@pytest.mark.parametrize("type", [ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e4m3fn])
def test_a_kernel_that_makes_8_bit_floats_saturates(type):
    x = (np.geomspace(1e-3, 1e6, 64) * (-1) ** np.arange(64)).astype(np.float32)
    x[0] = np.inf
    eight, sixteen, most = np.zeros(64, type), np.zeros(64, np.float16), ml_dtypes.finfo(type).max
    launch(narrow, 1, x, eight, sixteen)
    assert (eight == x.clip(-float(most), float(most)).astype(type))[1:].all()
    assert sixteen.tolist() == [np.inf, *x[1:].clip(-65504, 65504).astype(np.float16)]


@pytest.mark.slow
def test_a_timed_launch_has_the_back_ends_registers():
    x, out = np.ones(1024, np.float32), np.zeros(1024, np.float32)
    report = launch(convert, 1, x, out, 1024, timing=True)
    assert 4 <= report.timing.occupancy.registers <= 16
    assert "hardware" in str(report)


def test_a_block_counts_waves_of_64():
    x, out = np.ones(128, np.float32), np.zeros(128, np.float32)
    assert simwarp.launch(convert, 1, 128, (x, out, 128), **AMD).block == (128, 1, 1)
    with pytest.raises(simwarp.LaunchError, match=r"64 \* num_warps"):
        simwarp.launch(convert, 1, 32, (x, out, 128), **AMD)


SCRIPT = """
import torch, triton, triton.language as tl

@triton.jit
def double(x, n, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(x + i, 2 * tl.load(x + i, i < n), i < n)

x = torch.arange(100, device="cuda")
compiled = double[(1,)](x, 100, 128, waves_per_eu=2)
print(triton.runtime.driver.active.get_current_target(), x.sum().item())
print(0 < compiled.n_regs < 32, "buffer_store" in compiled.asm["amdgcn"])
"""


@pytest.mark.slow
def test_a_script_launches_through_triton_itself(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "s.py").write_text(SCRIPT)
    ran = programs.simwarp("run", "--target", "mi300x", tmp_path / "s.py")
    expected = "GPUTarget(backend='hip', arch='gfx942', warp_size=64) 9900\nTrue True\n"
    assert (ran.status, ran.output) == (0, expected), ran.errors
