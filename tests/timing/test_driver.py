"""Timing changes when things happen, and never what happens."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.targets import target_names
from simwarp.timing import machine_pass
from tests.support.timed import H100, changed, kernel, timed

GRID_BARRIER = """
setp.ne.u32 %p0, %t, 0; @%p0 bra wait; red.global.add.u32 [%a], 1;
poll: ld.volatile.global.u32 %r2, [%a]; setp.lt.u32 %p1, %r2, {blocks}; @%p1 bra poll;
wait: bar.sync 0;"""


def test_blocks_that_wait_for_each_other_finish():
    a = np.zeros(1, np.uint32)
    timed(kernel(GRID_BARRIER.format(blocks=300)), 300, 64, a)
    assert a[0] == 300


def test_a_wait_that_nothing_ends_is_a_deadlock_with_its_timing():
    with pytest.raises(simwarp.KernelError) as caught:
        timed(kernel(GRID_BARRIER.format(blocks=5)), 4, 64)
    assert caught.value.findings[0].kind == "deadlock"
    assert caught.value.report.cycles > H100.timing.launch.overhead


def test_a_flag_is_seen_no_sooner_than_it_is_set():
    code = kernel("""setp.eq.u32 %p0, %i, 0; @%p0 bra producer;
        poll: ld.volatile.global.u32 %r2, [%a]; setp.eq.u32 %p1, %r2, 0; @%p1 bra poll;
        mov.u32 %r3, %clock; st.global.u32 [%b], %r3; ret;
        producer: nanosleep.u32 10000; st.volatile.global.u32 [%a], 1;""")
    seen = np.zeros(1, np.uint32)
    timed(code, 2, 1, b=seen)
    assert 0 <= seen[0] - 10 * H100.clock_mhz < 2000


def test_tickets_are_taken_in_order_of_time():
    code = kernel("""sub.u32 %r2, 3, %i; mul.lo.u32 %r2, %r2, 1000; nanosleep.u32 %r2;
        atom.global.add.u32 %r3, [%a], 1; mad.wide.u32 %d0, %i, 4, %b; st.global.u32 [%d0], %r3;""")
    tickets = np.zeros(4, np.uint32)
    timed(code, 4, 1, b=tickets)
    assert tickets.tolist() == [3, 2, 1, 0]


def test_a_bad_access_has_the_timing_so_far():
    code = kernel("ld.global.u32 %r2, [%a]; st.global.u32 [%b], %r2; st.global.u32 [%a+-4], %r2;")
    with pytest.raises(simwarp.KernelError) as caught:
        timed(code)
    report = caught.value.report
    assert report.counters.global_store_requests == 1
    assert report.cycles > H100.timing.launch.overhead + H100.timing.dram.latency


@pytest.mark.parametrize(
    "body", ["again: add.u32 %t, %t, 1; st.global.u32 [%a], %t; bra again;", ""]
)
def test_max_steps_says_where_the_kernel_was(body):
    with pytest.raises(simwarp.KernelError) as caught:
        timed(kernel(body), 10**9, 64, max_steps=50_000)
    assert bool(caught.value.findings[0].sites) or not body


def test_a_copy_in_flight_overlaps_with_work():
    copy = "mov.u32 %r3, words; cp.async.cg.shared.global [%r3], [%a], 16;"
    work, wait = "mad.lo.u32 %t, %t, %t, %i;" * 100, "cp.async.wait_all;"
    late, early = (
        timed(
            kernel(f"{copy} {middle} st.global.u32 [%b], %t;", ".shared .align 16 .b32 words[4];")
        )
        for middle in (f"{work} mov.u32 %r9, %clock; {wait}", f"{wait} mov.u32 %r9, %clock; {work}")
    )
    assert early.cycles - late.cycles == pytest.approx(400, abs=40)


@cuda.jit
def chatter(out):
    print(cuda.grid(1))
    cuda.syncthreads()
    out[cuda.grid(1)] = 1


def test_printing_goes_on_where_it_stopped():
    out = np.zeros(192)
    report = simwarp.launch(chatter, 3, 64, (out,), timing=True)
    assert sorted(map(int, report.output.split())) == list(range(192))
    assert out.all()


@cuda.jit
def ragged_sums(x, counts, out):
    i = cuda.grid(1)
    total = 0
    for j in range(counts[i]):
        if x[j] & 1:
            total += x[j]
        out[i] += total
    out[i] += total


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("target", target_names())
def test_unrolled_and_predicated_loops_keep_their_values(target, seed):
    x, counts, out = np.arange(50) * 7 % 31, np.arange(128) % 23, np.zeros(128, int)
    report = simwarp.launch(
        ragged_sums, 2, 64, (x, counts, out), timing=True, target=target, seed=seed
    )
    running = np.r_[0, np.cumsum(x * (x & 1))]
    assert out.tolist() == (np.cumsum(running) + running)[counts].tolist()
    assert ("not validated" in " ".join(str(report).split())) == (target not in ("h100", "h200"))


@cuda.jit
def neighbours(out):
    held = cuda.shared.array(65, np.int32)
    t = cuda.threadIdx.x
    held[t] = out[t]
    out[t] = held[t + 1] if t < 63 else -1


def test_lanes_that_run_in_step_still_see_each_others_stores():
    out = np.arange(64, dtype=np.int32)
    simwarp.launch(neighbours, 1, 64, (out,), timing=True, target="mi300x")
    assert out.tolist() == [*range(1, 64), -1]


def test_figures_come_from_the_target():
    code = kernel("ld.global.u32 %r2, [%a]; st.global.u32 [%b], %r2;")
    quick, slow = (changed("dram", latency=n, refresh_cycles=0) for n in (1000, 3000))
    assert timed(code, target=slow).cycles - timed(code, target=quick).cycles == 2000
    assert machine_pass(slow) == machine_pass(changed("dram", latency=3000, refresh_cycles=0))
    assert machine_pass(slow) != machine_pass(quick)


def test_the_timeline_has_a_row_for_each_step_of_a_trace():
    code = kernel("ld.global.u32 %r2, [%a]; bar.sync 0; st.global.u32 [%b], %r2;")
    plain, traced = timed(code, 1, 64), timed(code, 1, 64, trace=True)
    assert plain.timing.timeline is None
    assert plain.cycles == traced.cycles
    rows = traced.timing.timeline
    first = rows[rows["warp"] == 0]
    assert first["pc"].tolist() == list(range(len(rows) // 2))
    assert first["stall"].max() > H100.timing.l2.latency


@pytest.mark.parametrize("count", [4, 12, 16, 20, 36])
def test_a_loop_that_nvcc_unrolled_is_unrolled_again_with_the_same_sum(count):
    code = kernel("""ld.global.u32 %r2, [%b]; mov.u32 %r3, 0;
        again: ld.global.u32 %r4, [%a]; add.u32 %r3, %r3, %r4; add.u64 %a, %a, 4096;
        add.s32 %r2, %r2, -4; setp.ne.s32 %p0, %r2, 0; @%p0 bra again;
        st.global.u32 [%b], %r3;""")
    a, b = np.arange(10 * 1024, dtype=np.uint32), np.array([count], np.uint32)
    waits = timed(code, a=a, b=b).timing.stalls["global memory"] / H100.timing.dram.latency
    assert b[0] == a[::1024][: count // 4].sum()
    assert count < 16 or waits < count // 4
