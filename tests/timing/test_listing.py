"""The model follows ptxas's listing, and no order of its own changes what a load reads."""

from collections import Counter

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import passes
from simwarp.ir import Effect
from simwarp.ir.usage import BRANCH, SPILL
from simwarp.timing import machine_pass
from tests.support import pinned
from tests.support.timed import H100, kernel, timed

SPILLING = "cholesky_tight", "keys_radix_spilt"
APART = range(0, 4096, 512)
REREAD = """mad.wide.u32 %d0, %t, 4, %a;
    xor.b32 %r2, %t, {partner};
    mad.wide.u32 %d1, %r2, 4, {source};
    mad.wide.u32 %d2, %t, 4, %b;
    ld.global.u32 %r3, [%d2+2048];
    add.u32 %r3, %r3, 7;
    st.global.u32 [%d0], %r3;
    {between}
    ld.global.nc.u32 %r4, [%d1];
    st.global.u32 [%d2+1024], %r4;"""


@pytest.mark.parametrize(("partner", "between"), [(0, ""), (32, "bar.sync 0;")])
@pytest.mark.parametrize("source", ["%a", "%b", "%d9"], ids=["one pointer", "two", "one in memory"])
@pytest.mark.parametrize("check", [False, True])
def test_a_read_only_load_sees_what_the_launch_wrote(partner, between, source, check):
    body = REREAD.format(partner=partner, between=between, source=source)
    data = simwarp.cuda.to_device(np.zeros(1024, np.uint32))
    address = data.__cuda_array_interface__["data"][0]
    data[1022:] = np.array([address], np.uint64).view(np.uint32)
    timed(kernel(f"ld.global.u64 %d9, [%b+4088];\n{body}"), 1, 64, data, data, check=check)
    assert (data.copy_to_host()[256:320] == 7).all()


def test_read_only_loads_overlap_only_if_their_memory_is_left_alone():
    steps = (f"ld.global.nc.u32 %r2, [%a+{n}];\nst.global.u32 [%b+{n}], %r2;\n" for n in APART)
    code, data = kernel("".join(steps)), np.zeros(4096, np.uint32)
    apart, in_place = timed(code), timed(code, a=data, b=data)
    assert in_place.cycles - apart.cycles > 6 * H100.timing.dram.latency


def test_the_listing_has_each_spill_and_the_lines_of_the_kernel():
    """The disassembler shows 26 STL and 16 LDL, each of one word."""
    source = pinned.ROOT / "tuned" / "numeric.cu"
    usage = pinned._module(source)["star_spilt"]._used(H100, listed=True)
    assert usage.listing.count(SPILL) == 26 + 16
    lines = pinned.recorded.stored_ptx(source).splitlines()
    start = lines.index(".visible .entry star_spilt(")
    end = lines.index("}", start)
    stores = {n + 1 for n in range(start, end) if "st.global" in lines[n]}
    assert stores <= set(usage.listing) <= {SPILL, BRANCH, *range(start, end + 1)}


@pytest.mark.parametrize(
    "name",
    ["molecules_eight", "csr_quad", *(pytest.param(n, marks=pytest.mark.slow) for n in SPILLING)],
)
def test_the_machine_instructions_are_the_gpus(name):
    on_the_gpu = pinned.workloads.recorded("tuned", "h200")[name]["machine_instructions"]
    counters = pinned.timing("tuned", name).counters
    assert counters.machine_instructions == pytest.approx(on_the_gpu, rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "name"),
    [
        ("tuned", "sgemm_four"),  # an inner loop is unrolled in part
        ("styles_more", "hmma_swizzled"),  # each mma has several instructions, and one copy
        ("course", "blur_rows"),  # and so has the only load
        ("styles_terse", "quantised_dp4a"),  # repeated loads are left out
        ("micro", "backlog_132x256_16_64_160_16"),  # a loop without loads is unrolled
    ],
)
def test_loops_have_as_many_instructions_as_on_the_gpu(group, name):
    on_the_gpu = pinned.workloads.recorded(group)[name]["machine_instructions"]
    counters = pinned.timing(group, name).counters
    assert counters.machine_instructions == pytest.approx(on_the_gpu, rel=0.12)


def test_a_load_that_ptxas_leaves_out_takes_as_long_as_a_copy():
    def run(second):
        first = "ld.global.u32 %r4, [%a];", "st.shared.u32 [word], %t;", second
        chain = ["mad.lo.u32 %r5, %r5, %r5, %t;"] * 200
        last = "xor.b32 %r5, %r5, %r4;", "st.global.u32 [%b+4], %r5;"
        return timed(kernel("\n".join([*first, *chain, *last]), ".shared .b32 word;"))

    reloaded, copied = run("ld.global.u32 %r5, [%a];"), run("mov.b32 %r5, %r4;")
    assert reloaded.counters.global_load_requests == 1
    assert reloaded.cycles == pytest.approx(copied.cycles, abs=20)


def test_loads_pass_a_long_branch_that_ptxas_makes_predicates_of():
    """The disassembler shows the loads together, as it does if there is no branch."""
    kept = range(10, 17)
    insert = "".join(
        f"min.s32 %r3, %r2, %r{n};\nmax.s32 %r{n}, %r2, %r{n};\nmov.b32 %r2, %r3;\n" for n in kept
    )

    def cycles(branch):
        steps = [
            f"ld.global.nc.u32 %r2, [%a+{n}];\nsetp.lt.s32 %p0, %r2, %r16;\n"
            f"{branch.format(n)}\n{insert}past{n}:\n"
            for n in APART[:3]
        ]
        first = [f"add.s32 %r{n}, %t, -{n};\n" for n in kept]
        last = [f"st.global.u32 [%b+{4 * n}], %r{n};\n" for n in kept]
        return timed(kernel("".join(first + steps + last))).cycles

    assert cycles("@%p0 bra past{};") - cycles("") < H100.timing.dram.latency


def test_loads_overlap_no_more_than_in_ptxass_order():
    """With 32 registers, ptxas has each of the eight gathers wait for the one before."""
    on_the_gpu = pinned.workloads.recorded("tuned", "h200")["molecules_eight"]["cycles"]
    assert pinned.timing("tuned", "molecules_eight").cycles == pytest.approx(on_the_gpu, rel=0.25)


def test_without_a_listing_every_spilt_word_is_still_moved():
    code = pinned._module(pinned.ROOT / "tuned" / "numeric.cu")["star_spilt"]
    machine = machine_pass(H100, usage=attrs.evolve(code._used(H100), listing=()))
    flat = passes.prepare(code._program((), H100), passes.Recipe(machine=machine))
    moved = Counter(i.opcode.effect for i in flat.instructions if i.marks.spills)
    assert (moved[Effect.STORE], moved[Effect.LOAD]) == (26, 16)


def test_a_kernel_is_timed_if_ptxas_is_told_to_write_another_file():
    source = 'extern "C" __global__ void k(int* a, int* b) { *a = 7; }'
    code, out = simwarp.load_source(source, options=["-Xptxas=-o,k.cubin"])["k"], np.zeros(1, "i4")
    assert timed(code, 1, 1, out).cycles and out[0] == 7
