"""The model follows ptxas's listing, and no order of its own changes what a load reads."""

from collections import Counter

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import passes
from simwarp.ir import Effect
from simwarp.ir.usage import SPILL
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
    assert stores <= set(usage.listing) <= {SPILL, *range(start, end + 1)}


@pytest.mark.parametrize(
    "name",
    ["molecules_eight", "csr_quad", *(pytest.param(n, marks=pytest.mark.slow) for n in SPILLING)],
)
def test_the_machine_instructions_are_the_gpus(name):
    on_the_gpu = pinned.workloads.recorded("tuned", "h200")[name]["machine_instructions"]
    counters = pinned.timing("tuned", name).counters
    assert counters.machine_instructions == pytest.approx(on_the_gpu, rel=0.04)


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
