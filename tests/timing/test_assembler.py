"""What ptxas and an H100 were seen to do with the kernels of benchmarks/timing."""

from cProfile import Profile

import numpy as np
import pytest

import simwarp
from simwarp import passes
from simwarp.timing.assembler.unroll import unroll_counted_loops
from simwarp.timing.assembler.widen import PTXAS_RULE, widen_shared_accesses
from tests.support.timed import H100, estimated_registers, kernel, timed


@pytest.mark.parametrize(
    ("words", "between", "sent"),
    [(3, "", 12), (3, "bar.sync 0;", 3 * 12), (32, "", 3 * 32)],
    ids=["fields", "parted", "too many lines"],
)
def test_stores_to_neighbouring_fields_are_merged(words, between, sent):
    stores = between.join(f"st.global.u32 [%d0+{4 * field}], %t;" for field in range(3))
    out = np.zeros((32, words), np.uint32)
    counters = timed(kernel(f"mad.wide.u32 %d0, %t, {4 * words}, %a; {stores}"), a=out).counters
    assert counters.l2_sectors == sent
    assert counters.global_store_sectors == 3 * min(4 * words, 32)
    assert (np.arange(32) == out[:, :3].T).all()


def test_the_source_lanes_of_shuffles_take_no_registers():
    shuffles = "".join(f"shfl.sync.idx.b32 %r2, %r2, {lane}, 31, -1;" for lane in range(32))
    code = kernel(f"""mov.u32 %r2, %t; ld.global.u32 %r3, [%a];
        again: {shuffles} add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 4; @%p0 bra again;
        st.global.u32 [%b], %r2;""")
    assert estimated_registers(code) == 16


def test_a_double_constant_is_set_up_once():
    def instructions(count):
        steps = "mul.rn.f64 %d0, %d0, 0d3FB999999999999A;" * count
        code = kernel(f"cvt.rn.f64.u32 %d0, %t; {steps} st.global.f64 [%a], %d0;")
        return timed(code).counters.machine_instructions

    assert instructions(11) - instructions(1) == 10


def test_a_global_load_passes_a_warpgroups_step_but_no_generic_store():
    code = kernel(
        """mad.wide.u32 %d0, %t, 4, %b; ld.global.u64 %d1, [%a]; mad.wide.u32 %d1, %t, 4, %d1;
        st.u32 [%d1], 7; wgmma.fence.sync.aligned;
        ld.global.u32 %r2, [%d0]; st.global.u32 [%d0+512], %r2;""",
        architecture="sm_90a",
    )
    out = simwarp.cuda.to_device(np.zeros(256, np.uint32))
    pointer = np.array([out.__cuda_array_interface__["data"][0]], np.uint64)
    timed(code, 1, 128, pointer, out)
    assert (out.copy_to_host() == 7).all()


GATHER = "xor.b32 %r3, %t, {0}; ld.shared.u32 %r4, [%r3]; mad.lo.u32 %r2, %r2, %r2, %r4;"
LOOP = """mov.u32 %r3, %t; again{0}: ld.global.u32 %r4, [%a]; mad.lo.u32 %r2, %r2, %r2, %r4;
    add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, %r1; @%p0 bra again{0};"""


@pytest.mark.parametrize(
    ("step", "count", "rewrite"),
    [
        (GATHER, 100, lambda function: widen_shared_accesses(function, PTXAS_RULE)),
        (LOOP, 20, lambda function: unroll_counted_loops(function, (), compiled=False)),
    ],
    ids=["widen", "unroll"],
)
def test_the_work_of_a_pass_grows_no_faster_than_the_kernel(step, count, rewrite):
    def calls(count):
        steps = "".join(map(step.format, range(count)))
        code, profile = kernel(f"mov.u32 %r2, %t; {steps} st.global.u32 [%b], %r2;"), Profile()
        recipe = passes.Recipe(machine=lambda function, _: profile.runcall(rewrite, function))
        passes.prepare(code._program((), H100), recipe)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(4 * count) < 5 * calls(count)
