"""Threads that wait for each other, and those that would wait for ever."""

import attrs
import numpy as np
import pytest

import simwarp
from tests.support.snippets import cuda_kernel, failure, kinds, ptx_kernel

H100 = simwarp.get_target("h100")
TWO_BLOCKS = attrs.evolve(H100, multiprocessors=2, max_blocks_per_multiprocessor=1)
LOCKS = {
    "plain": "while (atomicCAS(cells, 0, 1)) {}",
    "counts in a register": "while (atomicCAS(cells, 0, 1)) tries++;",
    "counts in memory": "while (atomicCAS(cells, 0, 1)) atomicAdd(cells + 2, 1);",
    "backs off": "for (int ns = 1; atomicExch(cells, 1); ns += 3) __nanosleep(ns);",
    "tests first": "do { while (*(volatile int*)cells) {} } while (atomicCAS(cells, 0, 1));",
    "would give up": "while (atomicCAS(cells, 0, 1)) if (++tries > 1 << 30) return;",
}
CHAIN = """
    if (t == 0 && blockIdx.x + 1 < gridDim.x) while (!atomicAdd(&done[blockIdx.x + 1], 0)) {}
    __syncthreads();
    if (t == 0) atomicExch(&done[blockIdx.x], 1);"""


def lock_kernel(acquire):
    return cuda_kernel(
        "int* cells, int* retries",
        f"""int tries = 0;
        {acquire}
        __threadfence(); cells[1]++; __threadfence();
        atomicExch(cells, 0);
        retries[blockIdx.x * blockDim.x + t] = tries;""",
    )


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("acquire", LOCKS)
def test_a_spin_lock_inside_a_warp_ends(acquire, seed):
    cells = np.zeros(3, np.int32)
    args = cells, np.zeros(192, np.int32)
    simwarp.launch(lock_kernel(LOCKS[acquire]), 3, 64, args, seed=seed, max_steps=10**8)
    assert cells[:2].tolist() == [0, 192]


def test_the_same_lock_hangs_in_lockstep_and_says_why():
    args = np.zeros(3, np.int32), np.zeros(32, np.int32)
    target = attrs.evolve(H100, scheduling="lockstep")
    error = failure(lock_kernel(LOCKS["plain"]), 1, 32, args, target=target)
    assert kinds(error) == ["deadlock"]
    assert "lockstep" in str(error) and "spins, with 30 more" in str(error)


def test_a_spin_that_counts_its_retries_is_still_a_deadlock_if_nothing_can_end_it():
    args = np.ones(3, np.int32), np.zeros(32, np.int32)
    assert kinds(failure(lock_kernel(LOCKS["counts in a register"]), 1, 32, args)) == ["deadlock"]


def test_a_spin_with_a_time_out_is_no_deadlock():
    kernel = cuda_kernel(
        "volatile int* flag, int* out", "int n = 0; while (!*flag && n < 50000) n++; out[t] = n;"
    )
    out = np.zeros(32, np.int32)
    simwarp.launch(kernel, 1, 32, (np.zeros(1, np.int32), out))
    assert (out == 50000).all()


def test_blocks_wait_for_later_ones_as_far_as_the_target_holds_them():
    kernel, done = cuda_kernel("int* done", CHAIN), np.zeros(500, np.int32)
    simwarp.launch(kernel, 500, 64, (done,), seed=3)
    assert done.all()
    simwarp.launch(kernel, 2, 64, (np.zeros(2, np.int32),), target=TWO_BLOCKS)
    error = failure(kernel, 3, 64, (np.zeros(3, np.int32),), target=TWO_BLOCKS)
    assert kinds(error) == ["deadlock"]
    assert "2 resident blocks" in str(error)


def test_a_whole_block_can_poll_through_a_barrier():
    kernel = cuda_kernel(
        "int* flag",
        """if (blockIdx.x) { if (t == 0) atomicExch(flag, 1); return; }
        while (!__syncthreads_or(t == 40 && atomicAdd(flag, 0))) {}
        atomicAdd(flag + 1, 1);""",
    )
    flag = np.zeros(2, np.int32)
    simwarp.launch(kernel, 2, 64, (flag,), max_steps=10**6)
    assert flag.tolist() == [1, 64]


def test_a_deadlock_says_who_waits_where():
    kernel = ptx_kernel("setp.lt.u32 %p0, %t, 32;\n@%p0 bar.sync 1, 64;\n@!%p0 bar.sync 2, 64;")
    (finding,) = failure(kernel, 1, 64, (np.zeros(1),), check=False).findings
    sites = sorted(finding.sites, key=lambda site: site.thread)
    assert [(site.thread[0], site.action) for site in sites] == [
        (0, "waits at barrier 1, with 31 more"),
        (32, "waits at barrier 2, with 31 more"),
    ]
    assert sites[1].line == sites[0].line + 1


def test_members_that_never_come_are_a_mask_fault():
    kernel = ptx_kernel("""
        setp.lt.u32 %p0, %t, 16; @%p0 bar.warp.sync -1; @!%p0 vote.sync.all.pred %p1, %p0, -1;""")
    assert "sync-mask" in kinds(failure(kernel, 1, 32, (np.zeros(1),), check=False))


@pytest.mark.parametrize(
    ("rule", "ends"), [("live-threads", True), ("live-warps", True), ("all-threads", False)]
)
def test_the_target_says_whether_a_barrier_waits_for_exited_threads(rule, ends):
    kernel = ptx_kernel("setp.ge.u32 %p0, %t, 40; @%p0 exit; bar.sync 0; st.u32 [%mine], 1;")
    out, target = np.zeros(96, np.int32), attrs.evolve(H100, barrier=rule)
    if ends:
        simwarp.launch(kernel, 1, 96, (out,), target=target)
    else:
        assert "deadlock" in kinds(failure(kernel, 1, 96, (out,), target=target))
    assert out.sum() == 40 * ends


def test_an_endless_loop_stops_at_max_steps():
    kernel = ptx_kernel(
        "mov.u32 %r0, 0;\nLOOP: add.u32 %r0, %r0, 2; setp.ne.u32 %p0, %r0, 1; @%p0 bra LOOP;"
    )
    error = failure(kernel, 1, 32, (np.zeros(1),), max_steps=100_000)
    assert kinds(error) == ["max-steps"]
    assert 90_000 < error.report.warp_instructions < 110_000


@pytest.mark.parametrize(
    ("operands", "complaint"), [("%r0", "no barrier 16"), ("1, %r0", "16 threads")]
)
def test_a_bad_barrier_operand_is_named(operands, complaint):
    error = failure(ptx_kernel(f"mov.u32 %r0, 16; bar.sync {operands};"), 1, 32, (np.zeros(1),))
    assert kinds(error) == ["invalid-operand"] and complaint in str(error)
