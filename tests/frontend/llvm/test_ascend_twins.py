"""Each function of `simwarp.lib.ascend` against the same one in Ascend C."""

from functools import cache

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import ascend
from tests.support.hip import from_file

ALL, SOME = 0xFFFFFFFF, 0x0000FF0F
VOTES = ["warp_all_sync", "warp_any_sync", "uni", "warp_ballot_sync", "warp_active_mask"]
SHUFFLES = [f"warp_shfl{kind}_sync" for kind in ("", "_up", "_down", "_xor")]
REDUCTIONS = [f"warp_reduce_{mode}_sync" for mode in ("add", "max", "min")]
WARP_OPS = ("vote", "shfl", "warp_reduce", "bar", "fence")
PAIRS = {"half2": np.float16, "bfloat16x2": ml_dtypes.bfloat16}


def sources(name):
    module = from_file("twins.asc")
    return [module[f"{language}_{name}"] for language in ("c", "cpp")[name.startswith("uni") :]]


@cache
def twin_of(name):
    function, count = getattr(ascend, name), 3 if name in SHUFFLES else name != "warp_active_mask"

    @cuda.jit
    def twin(x, operands, out, width, active):
        i = cuda.threadIdx.x
        v, n = x[i], operands[i]
        if active >> cuda.laneid & 1:
            if count == 3:
                out[i] = function(v, n, width)
            elif count == 1:
                out[i] = function(v)
            else:
                out[i] = function()

    return twin


def outcome(kernel, grid, block, args, **options):
    """The kinds of its findings, or else its arrays' bits and its counts of warp operations."""
    args = [each.copy() if isinstance(each, np.ndarray) else each for each in args]
    try:
        report = simwarp.launch(kernel, grid, block, args, target="ascend950", **options)
    except simwarp.KernelError as error:
        return sorted({str(finding.kind) for finding in error.findings})
    ops = {name: count for name, count in report.opcodes.items() if name.startswith(WARP_OPS)}
    return [each.tobytes() for each in args if isinstance(each, np.ndarray)], ops


def agreed(name, x, operands=0, width=32, active=ALL, type=None, **options):
    """The pairs of 16-bit floats move as the words that they are."""
    out = np.zeros(len(x), np.uint32 if name.endswith(("ballot_sync", "mask")) else x.dtype)
    args = [x, np.broadcast_to(operands, len(x)).astype(np.int32), out, width, active]
    expected = outcome(twin_of(name), 1, len(x), args, **options)
    if type in PAIRS:
        args[0], args[2] = x.view(PAIRS[type]), out.view(PAIRS[type])
    for kernel in sources(f"{name}_{type or x.dtype}"):
        assert outcome(kernel, 1, len(x), args, **options) == expected
    return expected


def random_values(type, count):
    random, dtype = np.random.default_rng(3), np.dtype("uint32" if type in PAIRS else type)
    if dtype.kind in "iu":
        return random.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    return (random.standard_normal(count) * 10.0 ** random.integers(-2, 3, count)).astype(dtype)


def test_every_function_of_the_library_has_a_test():
    others = ["thread_barrier", "thread_fence"]
    assert sorted(VOTES + SHUFFLES + REDUCTIONS + others) == sorted(ascend.__all__)


@pytest.mark.parametrize("name", VOTES)
def test_votes(name):
    warps = [np.zeros(32), np.arange(32) % 2 * 6, np.full(32, -4), np.arange(21) < 16]
    results = [agreed(name, np.concatenate(warps).astype(np.int32), active=a) for a in (ALL, SOME)]
    assert results[0][0] != results[1][0]


@pytest.mark.parametrize("name", SHUFFLES)
@pytest.mark.parametrize(
    "type",
    ["int32", "uint64", "float16", "bfloat16x2"]
    + [
        pytest.param(type, marks=pytest.mark.slow)
        for type in ("uint32", "int64", "float32", "bfloat16", "half2")
    ],
)
def test_shuffles(name, type):
    x, operands = random_values(type, 256), np.random.default_rng(4).integers(0, 32, 256)
    for width in (1, 2, 4, 8, 16, 32):
        _, ops = agreed(name, x, operands, width, type=type)
        assert ops == {"shfl.b32": 8 * -(-x.itemsize // 4)}


@pytest.mark.parametrize("name", SHUFFLES)
def test_the_faults_of_a_shuffle(name):
    x = np.arange(1, 33, dtype=np.int32)
    for operand, width in [(32, 32), (-1, 32), (1, 6), (1, 0), (1, 64), (1, -8)]:
        assert agreed(name, x, operand, width) == ["invalid-operand"]
    assert agreed(name, x, 4, active=SOME) == ["sync-mask"]
    agreed(name, x, 4, active=SOME, check=False)


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("type", ["int32", "uint32", "float16", "float32"])
def test_reductions(name, type):
    x = random_values(type, 117)
    if x.dtype.kind == "f":
        x[40], x[64:96], x[70] = np.nan, 0.0, -0.0
    for active in (ALL, SOME):
        _, ops = agreed(name, x, active=active)
        assert list(ops.values()) == [4]


@cuda.jit
def rotate(out, waiting, leaving):
    tile, i = cuda.shared.array(64, np.int32), cuda.threadIdx.x
    tile[i] = i
    if i >= 64 - leaving:
        return
    if waiting:
        ascend.thread_barrier()
    out[i] = tile[63 - i]


@pytest.mark.parametrize(("waiting", "leaving", "is_sound"), [(1, 0, 1), (0, 0, 0), (1, 8, 0)])
def test_the_barrier(waiting, leaving, is_sound):
    args = np.zeros(64, np.int32), waiting, leaving
    expected = outcome(rotate, 1, 64, args)
    assert isinstance(expected, tuple) == is_sound
    assert [outcome(each, 1, 64, args) for each in sources("thread_barrier")] == [expected] * 2


@cuda.jit
def publish(parts, count, out, fenced):
    parts[cuda.blockIdx.x] = cuda.blockIdx.x + 5
    if fenced:
        ascend.thread_fence()
    if cuda.atomic.add(count, 0, 1) == 1:
        if fenced:
            ascend.thread_fence()
        out[0] = parts[0] + parts[1]


@pytest.mark.parametrize("fenced", [1, 0])
def test_the_fence(fenced):
    args = np.zeros(2, np.int32), np.zeros(1, np.int32), np.zeros(1, np.int32), fenced
    expected = outcome(publish, 2, 1, args)
    assert (expected == ["race"]) != fenced
    assert [outcome(each, 2, 1, args) for each in sources("thread_fence")] == [expected] * 2
