"""AMD's instructions, against the CDNA3 manual and HIP's, and what a checked launch finds."""

import ml_dtypes
import numpy as np
import pytest

import simwarp
from tests.support.findings import findings_of
from tests.support.hip import from_file, launch, marked_line

pytestmark = [
    pytest.mark.filterwarnings("error::simwarp.device.second_run.UncheckedSourceWarning"),
    pytest.mark.filterwarnings("ignore::simwarp.toolchains.messages.CompileWarning"),
]
LANE = np.arange(64)
VALUES = np.random.default_rng(0).permutation(1000)[:128].astype(np.int32) + 1


def kernel(name):
    return from_file("wave.hip")[name]


def rows(name, given, count, dtype=None):
    out = np.zeros((count, 64), dtype or given.dtype)
    launch(kernel(name), 1, 64, given, out)
    return out


def mask(lanes):
    return sum(1 << int(lane) for lane in np.flatnonzero(lanes))


def test_votes_see_all_64_lanes():
    v = VALUES[:64]
    assert rows("votes", v, 6, np.uint64).tolist() == [
        [mask(v & 1)] * 64,
        [1] * 64,
        LANE.tolist(),
        [mask(v & 2) if each & 2 else 0 for each in v],
        [mask(v & 3 == each & 3) for each in v],
        [5 + (0x0F0F0F0F_FF00FF00 % (1 << lane)).bit_count() for lane in range(64)],
    ]


def test_shuffles_keep_to_their_width():
    v = VALUES[:64].astype(np.float64)
    sources = [
        np.full(64, 47),
        LANE // 16 * 16 + 3,
        np.where(LANE >= 35, LANE - 35, LANE),
        np.where(LANE % 16 < 13, LANE + 3, LANE),
        LANE ^ 33,
        np.where(LANE < 24, LANE + 40, LANE),
    ]
    np.testing.assert_array_equal(rows("shuffles", v, 6), v[sources])


def test_dpp_swizzle_and_permute():
    v = VALUES[:64]
    expected = [
        np.where(LANE % 16 > 0, v[LANE - 1], -1),
        np.where(LANE // 16 % 2 == 1, v[LANE // 16 * 16 - 1], -1),
        [*v[1:], 0],
        v[LANE ^ 4],
        v[np.argsort(LANE * 5 % 64)],
        v[LANE * 5 % 64],
        np.full(64, v[50]),
        np.where(LANE > 36, v[37], 0),
    ]
    np.testing.assert_array_equal(rows("moves", v, 8), expected)


def test_a_buffer_checks_its_range_dword_by_dword():
    out = np.full(30, -1, np.int32)
    launch(kernel("buffers"), 1, 64, VALUES[:10], out, 40, 4 * 27)
    assert out.tolist() == [*VALUES[:10] + 1, *[1] * 17, -1, -1, -1]
    found = findings_of(kernel("buffers"), 1, 64, VALUES[:10], out, 44, 0, target="mi300x")
    assert [finding.kind for finding in found] == ["out-of-bounds"]


@pytest.mark.parametrize(
    ("name", "dtype"), [("halves", np.float16), ("bfloats", ml_dtypes.bfloat16)]
)
def test_16_bit_floats_round_as_numpy_does(name, dtype):
    a, b = given = np.random.default_rng(1).normal(0, 9, (2, 64)).astype(dtype)
    chosen, count = np.where(a < b, 1.5, LANE), [128] + [0] * 63
    expected = [a + b, a * b, a / b, np.maximum(a, -b), np.sqrt(abs(a)), chosen, count]
    np.testing.assert_array_equal(rows(name, given, 7).astype(float), np.array(expected, float))


def test_an_atomic_sum_keeps_subnormals():
    total = np.zeros(1, np.float32)
    launch(kernel("add_tiny"), 1, 64, total)
    assert total.view(np.uint32)[0] == 64


def test_a_flag_orders_memory_only_within_its_scope():
    def kinds(name):
        args = [np.zeros(1, np.int32) for _ in range(3)]
        found = findings_of(kernel(name), 2, 1, *args, target="mi300x")
        return {finding.kind for finding in found}, args[2][0]

    assert kinds("hand_over<4>") == (set(), 42)
    assert kinds("hand_over<3>")[0] == {"race"}


def test_printf_prints_once_and_counts_its_bytes():
    count, text = np.zeros(1, np.int32), "wave -7  2.50 10000000000 x\n"
    assert (launch(kernel("greet"), 1, 1, count).output, count[0]) == (text, len(text))


def test_a_failed_assertion_names_its_condition_and_its_line():
    launch(kernel("expect_small"), 1, 1, 2)
    (finding,) = findings_of(kernel("expect_small"), 1, 1, 3, target="mi300x")
    assert "`n < 3`" in finding.message
    assert finding.sites[0].line == marked_line("wave.hip", "assertion")


@pytest.mark.parametrize(
    ("name", "kind", "mark", "words"),
    [
        ("sum_never_set", "uninitialized", "unset", "`sum`"),
        ("one_too_far", "out-of-bounds", "overrun", "three"),
        ("narrow_mask", "invalid-operand", "shift", "a shift of 32 bits by 40"),
        ("after_free", "use-after-free", "freed", "free"),
    ],
)
def test_a_fault_that_the_optimiser_would_erase_is_found(name, kind, mark, words):
    given, out = np.full(4, 40, np.int32), np.zeros(1, np.int32)
    (finding,) = findings_of(kernel(name), 1, 1, given, out, target="mi300x")
    assert (finding.kind, words in str(finding)) == (kind, True)
    assert marked_line("wave.hip", mark) in [site.line for site in finding.sites]
    if mark == "overrun":
        assert [call.line for call in finding.sites[0].callers] == [
            marked_line("wave.hip", "caller")
        ]


def test_what_is_not_implemented_is_refused_by_name_and_line():
    with pytest.raises(simwarp.CompileError) as raised:
        launch(kernel("unsupported"), 1, 1, np.zeros(3, np.int32))
    for mark, name in (("assembly", "v_lerp_u8"), ("intrinsic", "llvm.amdgcn.s.getreg")):
        line = f"wave.hip:{marked_line('wave.hip', mark)}: "
        assert any(line in each and name in each for each in str(raised.value).splitlines())
    assert "s_waitcnt" not in str(raised.value).partition("\n    ")[0]


def test_bounds_registers_and_lds_are_the_compilers():
    with_lds, given = kernel("with_lds"), np.arange(256, dtype=np.float32)
    usage, out = with_lds.usage(simwarp.get_target("mi300x")), np.zeros(128, np.float32)
    assert usage.static_shared_bytes == 4000 and 0 < usage.registers < 16
    assert kernel("greet").usage(simwarp.get_target("mi300x")).registers == 0
    assert launch(with_lds, 1, 128, given, out, timing=True).cycles > 0
    np.testing.assert_array_equal(out, given[127::-1])
    with pytest.raises(simwarp.LaunchError, match="that the kernel declares"):
        launch(with_lds, 1, 256, given, given.copy())


def test_another_vendors_target_is_refused():
    with pytest.raises(simwarp.CompileError, match="choose the target mi300x"):
        simwarp.launch(kernel("expect_small"), 1, 1, [0], target="h100")
