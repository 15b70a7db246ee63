"""Sectors, wavefronts, lanes and occupancy, against plain references."""

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.targets import get_target, target_names
from tests.support.banks import wavefronts
from tests.support.timed import H100, estimated_registers, kernel, timed


@cuda.jit
def pick(table, index, out):
    held = cuda.shared.array(512, table.dtype)
    t = cuda.threadIdx.x
    if index[t] >= 0:
        held[index[t]] = table[index[t]]
    cuda.syncthreads()
    if index[t] >= 0:
        out[t] = held[index[t]]


def patterns(lanes):
    random, lane = np.random.default_rng(0), np.arange(lanes)
    yield from (lane, lane * 8, lane // 2, lane % 16, lane * 0)
    for top in 8, 64, 512:
        yield random.integers(0, top, lanes)
        yield np.where(random.random(lanes) < 0.5, random.integers(0, top, lanes), -1)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("name", target_names())
def test_wavefronts_and_sectors_follow_the_targets_rules(name, dtype):
    target, size = get_target(name), np.dtype(dtype).itemsize
    sector = target.timing.l1.sector_bytes
    for index in patterns(target.warp_size):
        args = np.ones(512, dtype), index.astype(np.int32), np.zeros(index.size, dtype)
        options = {"target": target, "timing": True, "check": False}
        lines = simwarp.launch(pick, 1, index.size, args, **options).timing.lines
        (store,) = (line.counters for line in lines if line.text.startswith("held[index"))
        (load,) = (line.counters for line in lines if line.text.startswith("out[t]"))
        addresses = {lane: int(i) * size for lane, i in enumerate(index) if i >= 0}
        assert store.shared_store_wavefronts == wavefronts(target, addresses, size, store=True)
        assert load.shared_load_wavefronts == wavefronts(target, addresses, size)
        assert load.global_store_sectors == len({lane * size // sector for lane in addresses})


def test_an_access_to_two_arrays_is_one_request():
    code = kernel("""setp.lt.u32 %p0, %t, 16; selp.b64 %d0, %a, %b, %p0;
        mad.wide.u32 %d0, %t, 4, %d0; st.global.u32 [%d0], %t;""")
    counters = timed(code).counters
    assert (counters.global_store_requests, counters.global_store_sectors) == (1, 4)


def test_a_generic_access_is_split_by_space():
    code = kernel(
        """cvta.shared.u64 %d1, words; setp.lt.u32 %p0, %t, 8; selp.b64 %d0, %a, %d1, %p0;
        mad.wide.u32 %d0, %t, 4, %d0; st.u32 [%d0], %t;""",
        ".shared .b32 words[32];",
    )
    counters = timed(code).counters
    assert (counters.global_store_sectors, counters.shared_store_wavefronts) == (1, 1)


def test_neighbouring_shared_loads_count_as_one_wide_load():
    loads = "".join(f"ld.shared.u32 %r{3 + n}, [words+{4 * n}];" for n in range(4))
    code = kernel(
        loads + "st.global.v4.u32 [%a], {%r3, %r4, %r5, %r6};", ".shared .align 16 .b32 words[4];"
    )
    counters = timed(code).counters
    assert (counters.shared_load_requests, counters.shared_load_wavefronts) == (1, 2)


@pytest.mark.parametrize("length", [1, 30], ids=["becomes a predicate", "stays a branch"])
def test_divergence_is_counted_as_the_source_has_it(length):
    body = "".join(f"st.global.u32 [%a+{4 * n}], %t;" for n in range(length))
    code = kernel(f"setp.ge.u32 %p0, %t, 40; @%p0 bra over; {body} over: st.global.u32 [%b], %t;")
    timing = timed(code, 1, 96).timing
    assert (timing.counters.branches, timing.counters.divergent_branches) == (3, 1)
    assert timing.counters.possible_lanes - timing.counters.active_lanes == 24 * length


def test_a_second_read_hits_l1_and_caches_start_cold():
    code = kernel("""mad.wide.u32 %d0, %t, 4, %a; ld.global.u32 %r2, [%d0];
        mad.wide.u32 %d0, %r2, 4, %d0; ld.global.u32 %r2, [%d0]; st.global.u32 [%b], %r2;""")
    first, second = timed(code), timed(code)
    assert (first.counters.l1_hit_rate, first.counters.dram_read_bytes) == (0.5, 128)
    assert first.timing == second.timing


@pytest.mark.parametrize(
    ("threads", "options", "blocks", "limit"),
    [  # as NVIDIA's occupancy calculator has them for sm_90
        (32, {}, 32, "blocks"),
        (256, {}, 8, "threads"),
        (256, {"registers": 33}, 6, "registers"),
        (96, {"registers": 168}, 4, "registers"),
        (128, {"shared_bytes": 57 * 1024}, 3, "shared memory"),
    ],
)
def test_occupancy(threads, options, blocks, limit):
    occupancy = timed(kernel(""), 1, threads, **options).timing.occupancy
    assert (occupancy.blocks, occupancy.limit) == (blocks, limit)
    assert occupancy.registers == options.get("registers", occupancy.registers)


def test_the_estimate_of_registers_covers_the_live_values():
    loads = "".join(f"ld.volatile.global.u64 %d{n}, [%a];" for n in range(30))
    stores = "".join(f"st.volatile.global.u64 [%b], %d{n};" for n in range(30))
    assert 60 <= estimated_registers(kernel(loads + stores)) <= 72


def test_fewer_resident_blocks_take_longer():
    code = kernel("ld.global.u32 %r2, [%a]; setp.eq.u32 %p0, %r2, 1; @%p0 st.global.u32 [%b], %t;")
    assert timed(code, 2000, 256, registers=255).cycles > 1.3 * timed(code, 2000, 256).cycles


def test_what_cannot_be_timed_is_refused_before_it_runs():
    code, a = kernel("st.global.u32 [%a], 1;"), np.zeros(1, np.uint32)
    with pytest.raises(simwarp.LaunchError, match="at most 64"):
        timed(code, 1, 1024, a, registers=65)
    with pytest.raises(simwarp.LaunchError, match=r"no \[timing\] table"):
        timed(code, a=a, target=attrs.evolve(H100, timing=None))
    assert a[0] == 0


@pytest.mark.parametrize(("words", "requests"), [(8, 0), (64, 2)])
def test_a_small_local_array_stays_in_registers(words, requests):
    """`ptxas -v` shows no stack frame for the one, and a frame for the other."""
    code = kernel(
        """and.b32 %r2, %t, 7; mov.u64 %d0, held; mad.wide.u32 %d1, %r2, 4, %d0;
        st.local.u32 [%d1], %t; ld.local.u32 %r3, [held+12]; st.global.u32 [%a], %r3;""",
        f".local .b32 held[{words}];",
    )
    assert timed(code).counters.local_requests == requests
