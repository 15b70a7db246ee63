"""Triton kernels against NumPy, and against an H100: see `benchmarks/record_triton.py`."""

import inspect
import json
import runpy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp.device.device_array import to_device
from tests.support.matrix_cases import digest

triton = pytest.importorskip("triton")
import triton.language as tl  # noqa: E402

from tests.support.triton_kernels import CASES, specialised  # noqa: E402

RECORDED = json.loads(Path(__file__).with_name("triton_h100.json").read_text())["digests"]
NOT_BIT_EXACT = () if triton.__version__.startswith("3.6.") else ("attention",)
"""Triton 3.6 made the recording."""


@pytest.mark.parametrize("name", CASES)
def test_a_kernel_passes_its_checks_and_is_right(name):
    case = CASES[name]()
    simwarp.launch(case.kernel, case.grid, None, (*case.args, case.options))
    np.testing.assert_allclose(case.result, case.expected, rtol=0, atol=case.tolerance)
    assert name in NOT_BIT_EXACT or digest(case.result) == RECORDED[name]


@pytest.mark.parametrize(
    "options",
    [{}, *(pytest.param(o, marks=pytest.mark.slow) for o in ({"timing": True}, {"seed": 2}))],
)
def test_a_specialised_loop_has_warps_that_only_load(options):
    case = specialised()
    report = simwarp.launch(case.kernel, case.grid, None, case.args, **options)
    assert digest(case.result) == RECORDED["matmul_described"]
    assert report.block[0] > 128


def test_the_registers_of_a_timed_launch_come_from_tritons_own_ptxas():
    case = next(iter(CASES.values()))()
    args = *case.args, case.options
    report = simwarp.launch(case.kernel, case.grid, None, args, timing=True, check=False)
    assert not report.timing.occupancy.registers_estimated


@pytest.mark.parametrize(("target", "product"), [("h100", "wgmma.mma_async"), ("b200", "mma.sync")])
def test_a_product_is_planned_for_its_target(target, product):
    case = CASES["matmul_described"]()
    report = simwarp.launch(case.kernel, case.grid, None, case.args, target=target, check=False)
    assert digest(case.result) == RECORDED["matmul_described"]
    assert any(name.startswith(product) for name in report.opcodes)


def test_sums_of_8_bit_floats_may_be_taken_in_parts():
    @triton.jit
    def product(a, b, c, EVERY: tl.constexpr):
        rows, depth = tl.arange(0, 64)[:, None], tl.arange(0, 128)[None, :]
        left, right = tl.load(a + rows * 128 + depth), tl.load(b + rows * 128 + depth)
        total = tl.dot(left, right.T, max_num_imprecise_acc=EVERY)
        tl.store(c + rows * 64 + tl.arange(0, 64)[None, :], total)

    a, b = np.random.default_rng(0).uniform(0, 9, (2, 64, 128)).astype(ml_dtypes.float8_e4m3fn)
    in_parts, whole = np.zeros((2, 64, 64), np.float32)
    simwarp.launch(product, 1, None, (a, b, in_parts, 32))
    simwarp.launch(product, 1, None, (a, b, whole, 128))
    exact = a.astype("f8") @ b.astype("f8").T
    assert abs(in_parts - exact).mean() < abs(whole - exact).mean() / 2


@triton.jit
def scale(x, out, factor, N: tl.constexpr = 1024):
    place = tl.arange(0, N)
    tl.store(out + place, tl.load(x + place) * factor)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(n for n, line in enumerate(lines) if text in line)


def arrays(n=1024):
    return np.arange(n, dtype=np.float32), np.zeros(n, np.float32)


@pytest.mark.parametrize("factor", [1, 16, -3, 2**40, 0.5, np.float32(0.25), np.int64(7), True])
def test_scalars_are_typed_as_triton_types_them(factor):
    x, out = arrays()
    simwarp.launch(scale, 1, None, (x, out, factor))
    assert (out == x * np.float32(factor)).all()


def test_a_conversion_to_e4m3_rounds_once():
    x, out = np.linspace(-3, 3, 1024, dtype=np.float32), np.zeros(1024, ml_dtypes.float8_e4m3fn)
    x[0] = 1.0625 + 2**-20  # a tie, if it goes by way of f16
    simwarp.launch(scale, 1, None, (x, out, 1))
    assert (out == x.astype(out.dtype)).all()


def test_arguments_and_options_by_name():
    x, out = arrays(64)
    one = simwarp.launch(scale, 1, None, (x, {"out": out, "factor": 2, "N": 64, "num_warps": 1}))
    assert (out == 2 * x).all()
    assert simwarp.launch(scale, 1, 32, (x, out, 2, 64)).opcodes == one.opcodes
    assert simwarp.launch(scale, 1, 64, (x, out, 2, 64)).opcodes != one.opcodes


@pytest.mark.parametrize("place", [np.asarray, to_device])
def test_a_view_that_is_not_aligned_is_not_vectorised(place):
    x = place(np.arange(2050, dtype=np.float32))
    simwarp.launch(scale, 1, None, (x, x[1026:], 2))
    assert (np.asarray(x[1026:]) == 2 * np.arange(1024)).all()


def test_tuples_strided_arrays_and_none():
    @triton.jit
    def gather(source, out, bias, N: tl.constexpr):
        values = tl.load(source[0] + tl.arange(0, N) * source[1])
        if bias is not None:
            values += bias
        tl.store(out + tl.arange(0, N), values)

    column, out = np.arange(96).reshape(32, 3)[:, 1], np.zeros(32, np.int64)
    simwarp.launch(gather, 1, None, ((column, 3), out, None, 32))
    assert (out == column).all()


def test_the_caller_may_choose_a_config_and_heuristics_run():
    configs = [triton.Config({"N": 32}, num_warps=1), triton.Config({"N": 64})]
    tuned = triton.autotune(configs, key=[])(
        triton.heuristics({"factor": lambda named: named["N"] + 1})(scale)
    )
    x, out = arrays()
    for block, rest, n in [
        (32, (), 32),
        (None, [configs[1].all_kwargs()], 64),
        (32, [{"N": 128}], 128),
    ]:
        simwarp.launch(tuned, 1, block, (x, out, *rest))
        assert (out[:n] == (n + 1) * x[:n]).all() and not out[n:].any()


def test_a_grid_may_be_a_function_of_the_arguments():
    report = simwarp.launch(
        scale, lambda named: (1, named["factor"]), None, (*arrays(), 3), check=False
    )
    assert report.grid == (1, 3, 1)


def test_a_finding_names_the_triton_line_and_argument():
    x, out = arrays()
    with pytest.raises(simwarp.KernelError) as caught:
        simwarp.launch(scale, 1, None, (x, out[:1000].copy(), 2))
    [finding] = caught.value.findings
    assert finding.kind == "out-of-bounds" and "out" in finding.message
    assert (finding.sites[0].file, finding.sites[0].line) == (__file__, line_of(scale, "store"))


def test_twin_kernels_keep_their_own_files(tmp_path):
    source = "import triton, triton.language as tl\n@triton.jit\ndef k(x):\n    tl.store(x + 9, 0)"
    for name in ("one.py", "deux é.py"):
        (tmp_path / name).write_text(source, encoding="utf-8")
        with pytest.raises(simwarp.KernelError) as caught:
            simwarp.launch(runpy.run_path(tmp_path / name)["k"], 1, None, (np.zeros(1),))
        assert caught.value.findings[0].sites[0].file == str(tmp_path / name)


def test_a_compile_error_points_into_the_function_called():
    @triton.jit
    def uneven():
        return tl.arange(0, 3)

    @triton.jit
    def kernel(x):
        tl.store(x + uneven(), 0)

    with pytest.raises(simwarp.CompileError, match="power of 2") as caught:
        simwarp.launch(kernel, 1, None, (np.zeros(4),))
    assert (caught.value.file, caught.value.line) == (__file__, line_of(uneven, "arange"))


@pytest.mark.parametrize(
    ("block", "rest", "message"),
    [
        (96, (2,), r"32 \* num_warps"),
        ((32, 2), (2,), r"32 \* num_warps"),
        (32, (2, {"num_warps": 2}), r"32 \* num_warps"),
        (None, (2, {"num_warps": 3}), "power of 2"),
        (None, (), "factor was not given"),
        (None, (2, 1024, 0), "5 arguments were given"),
        (None, (2, {"factor": 2}), "given twice"),
        (None, (2, {"num_wraps": 2}), "num_wraps"),
        (None, ([1.0],), "factor is a list"),
        (None, (object(),), "object"),
        (None, (2**70,), "cannot take"),
        (None, (np.zeros(1, complex),), "complex128"),
    ],
)
def test_a_wrong_launch_is_named(block, rest, message):
    with pytest.raises(simwarp.LaunchError, match=message):
        simwarp.launch(scale, 1, block, (*arrays(), *rest))


def test_triton_has_no_back_end_for_ascend():
    with pytest.raises(simwarp.CompileError, match="b200, h100"):
        simwarp.launch(scale, 1, None, (*arrays(), 2), target="ascend950")


@triton.jit
def in_place(x, out, M: tl.constexpr, N: tl.constexpr, HOW: tl.constexpr):
    rows = tl.arange(0, M)
    place = rows[:, None] * N + tl.arange(0, N)[None, :]
    values = tl.load(x + place)
    if HOW == "masked":
        tl.store(x + place, values + 1, place < M * N - 1)
    elif HOW == "centred":
        tl.store(x + place, values - tl.max(values, 1)[:, None])
    elif HOW == "reduced":
        tl.store(out + rows, tl.load(out + rows) + tl.argmax(values, 1))
    elif HOW == "scalar":
        count = tl.load(out)
        tl.store(out, count + 1)
        tl.store(out + 1, count)
    elif HOW == "broadcast":
        count = tl.load(out)
        tl.store(out, count + 1)
        tl.store(x + place, values + count, place % 7 > 0)
    elif HOW == "shifted":
        tl.store(x + place + 1, values)


def run_in_place(how, shape, warps=4, programs=1):
    x, out = np.arange(np.prod(shape) + 1, dtype=np.int32), np.zeros(64, np.int32)
    simwarp.launch(in_place, programs, 32 * warps, (x, out, *shape, how))


@pytest.mark.parametrize("how", ["masked", "centred", "reduced", "scalar"])
@pytest.mark.parametrize(("shape", "warps"), [((2, 4), 4), ((4, 32), 1), ((64, 2), 4)])
def test_the_replicas_of_an_element_do_not_race(how, shape, warps):
    run_in_place(how, shape, warps)


@pytest.mark.parametrize(
    ("how", "shape", "programs"),
    [
        ("broadcast", (4, 32), 1),
        ("shifted", (4, 32), 1),
        ("shifted", (2, 32), 1),
        ("scalar", (2, 4), 2),
    ],
)
def test_a_real_race_is_still_reported(how, shape, programs):
    with pytest.raises(simwarp.KernelError, match="race"):
        run_in_place(how, shape, programs=programs)
