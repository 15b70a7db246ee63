"""Which lanes run together. The expected masks follow from the source, lane by lane."""

import attrs
import numpy as np
import pytest

import simwarp
from tests.support.snippets import cuda_kernel, ptx_kernel

SEEDS = range(20)
LOCKSTEP = attrs.evolve(simwarp.get_target("h100"), scheduling="lockstep")
TARGETS = pytest.mark.parametrize("target", ["h100", LOCKSTEP], ids=["independent", "lockstep"])
LANES = np.arange(32)


def mask(chosen):
    return sum(1 << int(lane) for lane in LANES[chosen])


def masks_by(key):
    """Each lane runs with those that have the same key."""
    return [mask(key == key[lane]) for lane in LANES]


def results(kernel, rows, target, *args):
    for seed in SEEDS:
        out = np.zeros((rows, 32), np.uint32)
        simwarp.launch(kernel, 1, 32, (out, *args), seed=seed, target=target)
        yield out.tolist()


@TARGETS
def test_nested_branches_reconverge_level_by_level(target):
    kernel = ptx_kernel("""
        and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra EVEN;
        setp.lt.u32 %p1, %t, 8; @%p1 bra LOW;
        activemask.b32 %r1; bra INNER;
        LOW: activemask.b32 %r1;
        INNER: activemask.b32 %r2; bra OUTER;
        EVEN: activemask.b32 %r1; activemask.b32 %r2;
        OUTER: activemask.b32 %r3;
        st.u32 [%mine], %r1; st.u32 [%mine+128], %r2; st.u32 [%mine+256], %r3;""")
    odd = LANES % 2
    for out in results(kernel, 3, target):
        assert out == [masks_by(odd * (1 + (LANES < 8))), masks_by(odd), masks_by(0 * LANES)]


@TARGETS
def test_a_break_inside_a_branch_keeps_the_other_lanes_together(target):
    kernel = ptx_kernel("""
        mov.u32 %r0, 0; mov.u64 %d0, %mine;
        LOOP: and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra REST;
        shr.u32 %r2, %t, 3; setp.eq.u32 %p1, %r2, %r0; @%p1 bra BROKE;
        st.u32 [%d0], 7;
        REST: activemask.b32 %r3; st.u32 [%d0], %r3;
        add.u64 %d0, %d0, 128; add.u32 %r0, %r0, 1; setp.lt.u32 %p2, %r0, 3; @%p2 bra LOOP;
        bra AFTER;
        BROKE: st.u32 [%d0], 1;
        AFTER: activemask.b32 %r3; st.u32 [%mine+384], %r3;""")
    expected = []
    for trip in range(3):
        going = (LANES % 2 == 0) | (trip < LANES // 8)
        expected.append([mask(going) if going[n] else int(n // 8 == trip) for n in LANES])
    for out in results(kernel, 4, target):
        assert out == [*expected, [2**32 - 1] * 32]


@TARGETS
def test_an_early_return_does_not_keep_the_rest_apart(target):
    kernel = ptx_kernel("""
        setp.lt.u32 %p0, %t, 16; @%p0 bra TAIL;
        setp.lt.u32 %p1, %t, 24; @%p1 bra STAY;
        st.u32 [%mine], 1; ret;
        STAY: st.u32 [%mine], 2;
        TAIL: activemask.b32 %r0; st.u32 [%mine], %r0;""")
    for out in results(kernel, 1, target):
        assert out == [[0xFFFFFF] * 24 + [1] * 8]


@TARGETS
def test_recursion_reconverges_at_each_depth(target):
    descend = """
        __device__ __noinline__ void descend(unsigned* out, int left) {
          if (left > 0) descend(out + 32, left - 1);
          *out = __activemask();
        }"""
    kernel = cuda_kernel("unsigned* out", "descend(out + t, t % 5);", descend)
    expected = [
        [mask(np.less_equal(depth, LANES % 5)) * (n % 5 >= depth) for n in range(32)]
        for depth in range(5)
    ]
    for out in results(kernel, 5, target):
        assert out == expected


def test_a_seed_changes_the_order_of_blocks_warps_and_paths_and_repeats_it():
    kernel = cuda_kernel(
        "int* next, int* order",
        """int* mine = order + blockIdx.x * 128 + t;
        if (t & 1) *mine = atomicAdd(next, 1); else *mine = atomicInc((unsigned*)next, ~0u);""",
    )

    def order(seed):
        tickets = np.zeros((6, 4, 32), np.int32)
        simwarp.launch(kernel, 6, 128, (np.zeros(1, np.int32), tickets), seed=seed)
        assert sorted(tickets.flat) == list(range(tickets.size))
        return tickets

    orders = [order(seed) for seed in SEEDS]
    assert (order(7) == orders[7]).all()
    assert len({tickets.min((1, 2)).argmin() for tickets in orders}) > 2
    assert len({tickets[0].min(1).argmin() for tickets in orders}) > 2
    assert len({tickets[0, 0].argmin() for tickets in orders}) == 2


def test_opcodes_count_each_path_of_a_warp():
    kernel = ptx_kernel("""
        mov.u32 %r0, %t;
        LOOP: popc.b32 %r1, %r0; st.u32 [%mine], %r1;
        sub.s32 %r0, %r0, 8; setp.ge.s32 %p0, %r0, 0; @%p0 bra LOOP;""")
    report = simwarp.launch(kernel, 1, 64, (np.zeros(64, np.uint32),))
    assert report.opcodes["popc.b32"] == 4 + 8
    assert report.warp_instructions == sum(report.opcodes.values())
    assert "popc.b32" in kernel.listing()
