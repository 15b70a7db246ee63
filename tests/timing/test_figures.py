"""Microbenchmarks, against what benchmarks/timing/micro measured on an H100."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import pinned
from tests.support.marks import slow_if
from tests.support.timed import clocked, kernel, timed

MICRO = Path(__file__).parents[2] / "benchmarks/timing/micro"
MEASURED = json.loads((MICRO / "calibrate.json").read_text())
LAUNCHES = json.loads((MICRO / "recorded.json").read_text())
WORDS = ".shared .align 16 .b32 words[1024];"
FLOAT = "mov.b32 %f0, %r2; {} mov.b32 %r2, %f0;"


def near(name, within=0.1):
    return pytest.approx(MEASURED[name], rel=within)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("mad_s32", "mad.lo.s32 %r2, %r2, %r2, %t;"),
        ("popc_b32", "popc.b32 %r2, %r2;"),
        ("div_u32", "div.u32 %r2, %t, %r2;"),
        ("fma_f32", FLOAT.format("fma.rn.f32 %f0, %f0, %f0, %f0;")),
        ("ex2_ftz_f32", FLOAT.format("ex2.approx.ftz.f32 %f0, %f0;")),
        ("sqrt_rn_f32", FLOAT.format("sqrt.rn.f32 %f0, %f0;")),
        ("shfl", "shfl.sync.bfly.b32 %r2, %r2, 1, 31, -1;"),
    ],
)
def test_latency_of_a_dependent_chain(name, step):
    assert clocked(step) == near(f"{name}.latency")


@pytest.mark.parametrize("ways", [1, 4, 32])
def test_latency_of_shared_loads_with_conflicts(ways):
    set_up = f"mov.u32 %r2, words; mad.lo.u32 %r2, %t, {4 * ways}, %r2; st.shared.u32 [%r2], %r2;"
    cycles = clocked("ld.volatile.shared.u32 %r2, [%r2];", set_up=set_up, shared=WORDS)
    assert cycles == near(f"shared_load.latency.ways_{ways}")


@pytest.mark.parametrize("warps", [1, 8, 32])
def test_cost_of_a_barrier(warps):
    assert clocked("bar.sync 0;", block=32 * warps) == near(f"barrier.warps_{warps}", 0.15)


@pytest.mark.parametrize(
    ("name", "cache", "stride"), [("l1", "ca", 0), ("l2", "cg", 0), ("dram", "ca", 4224)]
)
def test_latency_of_each_level_of_memory(name, cache, stride):
    step = f"ld.global.{cache}.u64 %d0, [%a]; add.u64 %a, %a, %d0; cvt.u32.u64 %r2, %d0;"
    cycles = clocked(step, 100, a=np.full(1 << 17, stride, np.uint64))
    assert cycles - MEASURED["add_s64.latency"] == near(f"{name}.latency")


@pytest.mark.parametrize(("blocks", "threads"), [(1, 32), (13200, 32), (13200, 512)])
def test_cost_of_an_empty_launch(blocks, threads):
    measured = LAUNCHES[f"empty_{blocks}x{threads}"]["cycles"]
    assert timed(kernel(""), blocks, threads).cycles == pytest.approx(measured, rel=0.05)


@pytest.mark.parametrize(
    ("name", "access", "bound"),
    [
        ("stream_read_4096x256_16_1", "ld.global.v4.u32 {%r2, %r3, %r4, %r5}, [%d0];", "DRAM"),
        ("stream_write_4096x256_16", "st.global.v4.u32 [%d0], {%i, %i, %i, %i};", "L2"),
    ],
)
def test_streaming_sixteen_megabytes(name, access, bound):
    use = "setp.eq.u32 %p0, %r2, 77; @%p0 st.global.u32 [%b], %r2;"
    code = kernel(f"mad.wide.u32 %d0, %i, 16, %a; mov.u32 %r2, 0; {access} {use}")
    report = timed(code, 4096, 256, np.zeros(1 << 22, np.uint32))
    assert report.cycles == pytest.approx(LAUNCHES[name]["cycles"], rel=0.1)
    assert report.timing.bound == f"{bound} bandwidth"
    assert report.counters.dram_read_bytes == (1 << 24 if bound == "DRAM" else 0)


def test_atomics_on_one_word_take_turns():
    code = kernel(
        "shr.u32 %r2, %t, 12; mad.wide.u32 %d0, %r2, 4, %a; red.global.add.u32 [%d0], %t;"
    )
    few, many = (timed(code, blocks, 256) for blocks in (128, 256))
    assert (many.cycles - few.cycles) / 1024 == near("global_atomic.gpu_interval.one_word")
    assert many.timing.bound == "atomics"


def test_swaps_in_shared_memory_take_twice_as_long():
    swap = "add.u32 %r3, %r2, 1; atom.shared.cas.b32 %r2, [words], %r3, %r2;"
    cycles = timed(kernel("mov.u32 %r2, %t;" + swap * 64, WORDS), 1, 1024).cycles
    assert cycles == pytest.approx(LAUNCHES["shared_swap_1x1024_1_64_32_0"]["cycles"], rel=0.05)


def test_float_atomics_wait_only_for_their_own_sector():
    def cycles(type, sectors):
        place = f"and.b32 %r2, %t, {sectors - 1}; mad.wide.u32 %d0, %r2, 32, %a;"
        return timed(kernel(f"{place} red.global.add.{type} [%d0], %t;"), 128, 256).cycles

    assert cycles("f32", 4) == cycles("u32", 4)
    assert cycles("f32", 1) > 2 * cycles("u32", 1)


def test_a_float_sum_of_all_blocks_takes_its_own_time():
    on_the_gpu = pinned.workloads.recorded("course")["inner_halves"]["cycles"]
    assert pinned.timing("course", "inner_halves").cycles == pytest.approx(on_the_gpu, rel=0.05)


def test_each_lanes_bulk_copy_takes_its_turn():
    recorded = json.loads((MICRO / "hopper.json").read_text())
    more = recorded["bulk.16x16.1_blocks"] - recorded["bulk.1x16.1_blocks"]
    code = kernel(
        """mov.u32 %r2, words; mad.lo.u32 %r2, %t, 16, %r2; mad.wide.u32 %d0, %t, 16, %b;
        cp.async.bulk.global.shared::cta.bulk_group [%d0], [%r2], 16;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;""",
        WORDS,
    )
    assert timed(code, 1, 16).cycles - timed(code, 1, 1).cycles == pytest.approx(more, rel=0.2)


def test_the_warps_of_a_block_share_a_scheduler_evenly():
    first, second = json.loads((MICRO / "schedulers.json").read_text())["integers.2"]
    turn = "shf.l.wrap.b32 %r{0}, %r{0}, %r{0}, %r1;"
    steps = "".join(turn.format(n) for n in range(2, 10))
    body = f"""{"".join(f"add.u32 %r{n}, %t, {n};" for n in range(2, 10))}
        mov.u32 %r20, 0; bar.sync 0; mov.u32 %r21, %clock;
        again: {steps * 8} add.u32 %r20, %r20, 1; setp.lt.u32 %p0, %r20, %r1; @%p0 bra again;
        mov.u32 %r22, %clock; sub.u32 %r22, %r22, %r21; mad.wide.u32 %d0, %t, 4, %b;
        st.global.u32 [%d0], %r22; st.global.v4.u32 [%a], {{%r2, %r3, %r4, %r5}};
        st.global.v4.u32 [%a+16], {{%r6, %r7, %r8, %r9}};"""
    ends = np.zeros(4096, np.uint32)
    timed(kernel(body), 1, 256, b=ends)
    assert ends[0] / ends[128] == pytest.approx(first / second, rel=0.1)


@pytest.mark.parametrize("apart", [2, 4])
def test_which_lines_share_a_slice_of_l2(apart):
    step = f"""add.u32 %r2, %r2, 1; and.b32 %r3, %r2, 1; mad.wide.u32 %d1, %r3, {128 * apart}, %d0;
        red.global.add.f32 [%d1], %t;"""
    start = "shr.u32 %r2, %t, 5; and.b32 %r3, %t, 31; mad.wide.u32 %d0, %r3, 4, %a;"
    code = kernel(start + step * 16)
    measured = LAUNCHES[f"hot_lines_132x256_1_2_{apart}_16"]["cycles"]
    assert timed(code, 132, 256).cycles == pytest.approx(measured, rel=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "behind_1x256_2_0_0_64",  # a warp's hits return after its own miss,
        "behind_1x256_2_4_0_64",  # but not after another warp's,
        "behind_1x256_2_0_1_64",  # nor if they are local
        "behind_copy_1x32_2_1_64",  # nor after a cp.async
        "pieces_4_4x256_1_1_1_32",  # cp.async moves a line at a time
        "pieces_16_4x256_1_8_8_32",
        "roots_8_132x128_1_32",  # a root has four instructions, in a loop that is not unrolled
        "bursts_8_0_132x32_2.0625_8_8",  # a warp by itself has its stores merged,
        slow_if(True, "bursts_8_0_132x256_16.5_8_8"),  # but not among eight
        slow_if(True, "hop_4_132x1024_4_1_262143_0_8_0_225000"),  # L1 has few lines for misses
    ],
)
def test_launches_that_show_one_mechanism(name):
    on_the_gpu = (pinned.workloads.recorded("micro", "h200") | LAUNCHES)[name]["cycles"]
    assert pinned.timing("micro", name).cycles == pytest.approx(on_the_gpu, rel=0.13)
