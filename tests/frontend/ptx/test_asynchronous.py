from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp.ir.addresses import UNWRITTEN
from simwarp.lib import TensorMap
from tests.support.lanes import finding
from tests.support.ptx import wrap

SHARED = ".shared .align 1024 .b8 tile[2048]; .shared .align 8 .b64 full[2];"
BYTES = "mbarrier::complete_tx::bytes"
INIT = "mbarrier.init.shared.b64 [full], 1;"
WAIT = "again: mbarrier.try_wait.parity.shared::cta.b64 p, [full], 0, 1000; @!p bra again;"
TENSOR = (100 * np.arange(6)[:, None] + np.arange(64)).astype(np.uint16)


def run(body, argument=None, threads=1, architecture="sm_90", **options):
    """The register `result` of each thread. `d1` points at the argument."""
    text = wrap(f"ld.param.u64 d1, [x];\n{body}", SHARED, ", .param .u64 x")
    kernel = simwarp.load_source(text.replace("sm_90", architecture), "ptx")["k"]
    out, argument = np.zeros(threads, np.int64), np.arange(1, 65) if argument is None else argument
    simwarp.launch(kernel, 1, threads, (out, argument), **options)
    return out.tolist()


def test_a_guard_writes_nothing_and_ignore_src_writes_zeros():
    body = """
        mov.u32 r1, tile; mad.lo.u32 r1, t, 8, r1; st.shared.b64 [r1], 9;
        setp.ne.u32 p, t, 0; setp.eq.u32 q, t, 1; selp.b64 d1, 0, d1, q;
        @p cp.async.ca.shared::cta.global [r1], [d1+8], 8, q;
        cp.async.wait_all; ld.shared.b64 result, [r1];"""
    assert run(body, threads=3) == [9, 0, 2]


def test_groups_belong_to_each_thread():
    body = """
        mov.u32 r1, tile; mad.lo.u32 r1, t, 8, r1; setp.eq.u32 p, t, 1;
        cp.async.ca.shared.global [r1], [d1], 8; cp.async.commit_group; @p cp.async.commit_group;
        cp.async.wait_group 1; ld.shared.b64 result, [r1];"""
    assert run(body, threads=2, check=False) == [UNWRITTEN, 1]


def test_a_barrier_that_is_already_open_lands_nothing():
    body = f"""{INIT} mbarrier.arrive.expect_tx.shared.b64 _, [full], 16;
        cp.async.bulk.shared::cta.global.{BYTES} [tile], [d1], 16, [full];
        mbarrier.test_wait.parity.shared.b64 p, [full], 1; ld.shared.b64 result, [tile];"""
    assert run(body, check=False) == [UNWRITTEN]
    assert run(f"{body} {WAIT} ld.shared.b64 result, [tile];", check=False) == [1]


def test_bulk_copies_and_reductions_within_shared_memory():
    copy = f"shared::cluster.shared::cta.{BYTES}"
    body = f"""{INIT} st.shared.v2.b64 [tile], {{5, 6}}; st.shared.v2.b64 [tile+32], {{30, 40}};
        fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [full], 32;
        cp.async.bulk.{copy} [tile+16], [tile], 16, [full];
        cp.reduce.async.bulk.{copy}.add.u64 [tile+32], [tile], 16, [full];
        {WAIT} ld.shared.b64 d2, [tile+16]; ld.shared.b64 d3, [tile+40];
        mad.lo.u64 result, d2, 100, d3;"""
    assert run(body) == [546]


def test_the_lanes_of_one_arrival_may_span_phases():
    body = """setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [full], 3; bar.sync 0;
        mbarrier.arrive.shared.b64 _, [full]; bar.sync 0;
        mbarrier.test_wait.parity.shared.b64 p, [full], 0; selp.b64 result, 1, 0, p;"""
    assert [run(body, threads=threads)[0] for threads in (2, 4, 6, 9)] == [0, 1, 0, 1]


GATHER = f"""{INIT} mbarrier.arrive.expect_tx.shared.b64 _, [full], 128;
    cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.{BYTES}
        [tile], [d1, {{56, 5, -1, 2, 5}}], [full];
    {WAIT} ld.shared.u16 result, [tile+66];"""


def test_gather4_runs_on_b200_alone():
    tensor_map = TensorMap(TENSOR, (1, 16))
    assert run(GATHER, tensor_map, architecture="sm_100a", target="b200") == [257]
    with pytest.raises(simwarp.CompileError, match="targets that have it: b200"):
        run(GATHER, tensor_map, architecture="sm_100a", target="h100")


def test_scatter4_drops_rows_past_the_end():
    tensor = TENSOR.copy()
    body = f"""{GATHER} cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group
        [d1, {{0, 1, 3, 4, 6}}], [tile]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    run(body, TensorMap(tensor, (1, 16)), architecture="sm_100a", target="b200")
    assert tensor[:, 0].tolist() == [0, 556, 200, 0, 256, 500]


def test_a_kernel_can_build_its_own_tensor_map():
    fields = [
        "global_address.shared::cta.b1024.b64 [tile], d1",
        "rank.shared::cta.b1024.b32 [tile], 1",
        "box_dim.shared::cta.b1024.b32 [tile], 0, 8",
        "box_dim.shared::cta.b1024.b32 [tile], 1, 4",
        "global_dim.shared::cta.b1024.b32 [tile], 0, 64",
        "global_dim.shared::cta.b1024.b32 [tile], 1, 6",
        "global_stride.shared::cta.b1024.b64 [tile], 0, 128",
        "element_stride.shared::cta.b1024.b32 [tile], 0, 1",
        "element_stride.shared::cta.b1024.b32 [tile], 1, 2",
        "elemtype.shared::cta.b1024.b32 [tile], 1",
    ]
    body = f"""mov.u32 r1, tile; mad.lo.u32 r1, t, 4, r1; st.shared.b32 [r1], 0; bar.warp.sync -1;
        setp.eq.u32 q, t, 0; {"".join(f"@q tensormap.replace.tile.{field};" for field in fields)}
        @q {INIT}
        tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
            [d1+768], [tile], 128;
        fence.proxy.tensormap::generic.acquire.gpu [d1+768], 128;
        @q mbarrier.arrive.expect_tx.shared.b64 _, [full], 32;
        add.u64 d2, d1, 768;
        @q cp.async.bulk.tensor.2d.shared::cta.global.{BYTES}
            [tile+128], [d2, {{8, 1}}], [full];
        {WAIT} mov.u32 r1, tile; and.b32 r2, t, 15; mad.lo.u32 r1, r2, 2, r1;
        ld.shared.u16 result, [r1+128];"""
    memory = np.vstack([TENSOR, np.zeros(64, np.uint16)])
    assert run(body, memory, 32, "sm_90a")[:16] == [*range(108, 116), *range(308, 316)]


LOAD_2D = f"{INIT} cp.async.bulk.tensor.2d.shared::cta.global.{BYTES}"
BULK = f"{INIT} cp.async.bulk.shared::cta.global.{BYTES}"


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("cp.async.ca.shared.global [tile], [d1+4], 8;", "misaligned", "multiple of 8"),
        ("cp.async.ca.shared.global [tile+2048], [d1], 4;", "out-of-bounds", "write of 4"),
        ("cp.async.ca.shared.global [tile], [d1+512], 4;", "out-of-bounds", "read of 4"),
        (f"mov.u32 r1, 24; {BULK} [tile], [d1], r1, [full];", "invalid-operand", "not 24"),
        (f"{BULK} [tile], [d1+8], 16, [full];", "misaligned", "multiple of 16"),
        (f"{BULK} [tile], [d1], 528, [full];", "out-of-bounds", "read of 528"),
        (f"{BULK} [tile], [d1], 16, [full+8];", "invalid-operand", "no mbarrier"),
        (f"{LOAD_2D} [tile], [d1, {{0, 0}}], [full];", "invalid-operand", "not a valid tensor map"),
        (f"{INIT} st.shared.b64 [full], 0; {WAIT}", "invalid-operand", "no mbarrier"),
        (f"{INIT} mbarrier.inval.shared.b64 [full]; {WAIT}", "invalid-operand", "no mbarrier"),
        (f"{INIT} {WAIT}", "deadlock", ""),
        ("mbarrier.init.b64 [d1], 1;", "out-of-bounds", "x[0]"),
        ("mbarrier.init.shared.b64 [full], 0;", "invalid-operand", "not 0"),
        ("mbarrier.init.shared.b64 [full], 1048576;", "invalid-operand", "1 to 1048575"),
        (f"{INIT} mbarrier.arrive.shared.b64 _, [full], 2;", "invalid-operand", "too many"),
        (
            f"{INIT} mbarrier.arrive.noComplete.shared.b64 _, [full], 1;",
            "invalid-operand",
            "noComp",
        ),
        (f"{INIT} mbarrier.expect_tx.shared.b64 [full], 1048576;", "invalid-operand", "byte count"),
    ],
)
def test_faults_are_reported_even_with_checks_off(body, kind, words):
    with finding(kind, words):
        run(body, check=False)


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (f"{LOAD_2D} [tile+64], [d1, {{0, 0}}], [full];", "misaligned", "multiple of 128"),
        (f"{LOAD_2D} [tile+1920], [d1, {{0, 0}}], [full];", "out-of-bounds", "tile"),
        (f"{LOAD_2D} [tile], [d1, {{1, 0}}], [full];", "invalid-operand", "column 1"),
        (f"{LOAD_2D.replace('2d', '1d')} [tile], [d1, {{0}}], [full];", "invalid-operand", "2 dim"),
        (GATHER, "invalid-operand", "1 row, not 4"),
        (
            "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [d1, {0, -1}], [tile];",
            "invalid-operand",
            "negative",
        ),
        (
            "cp.reduce.async.bulk.tensor.2d.global.shared::cta.inc.bulk_group "
            "[d1, {0, 0}], [tile];",
            "invalid-operand",
            "element type",
        ),
    ],
)
def test_faults_of_tensor_copies(body, kind, words):
    with finding(kind, words):
        run(body, TensorMap(TENSOR, (4, 32)), architecture="sm_100a", target="b200", check=False)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("cp.async.cg.shared.global [tile], [d1], 8;", "copies 16 bytes"),
        ("cp.async.ca.shared.global [tile], [d1], 12;", "4 or 8 or 16"),
        ("cp.async.ca.shared.global [tile], [d1], 4, 5;", "cannot read 5"),
        ("cp.async.ca.global.shared [tile], [d1], 4;", "not supported"),
        ("cp.async.wait_group t;", "constant"),
        (f"{BULK} [tile], [d1], 16;", "number of operands"),
        (f"{BULK}.multicast::cluster [tile], [d1], 16, [full];", "number of operands"),
        (f"{LOAD_2D}.im2col [tile], [d1, {{0, 0}}], [full];", "im2col"),
        (f"{LOAD_2D} [tile], [d1], [full];", "coordinates"),
        (f"{LOAD_2D} [tile], [d1, {{0}}], [full];", "number of operands"),
        ("cp.async.bulk.shared.global.bulk_group [tile], [d1], 16;", "not supported"),
        ("mbarrier.arrive.shared.b64 d2;", "number of operands"),
    ],
)
def test_wrong_forms_are_refused(body, words):
    with pytest.raises(simwarp.CompileError, match=words):
        run(body)


@pytest.fixture(scope="module")
def libcudacxx():
    pytest.importorskip("cuda.bindings.nvrtc")
    return simwarp.load(Path(__file__).with_name("libcudacxx_copies.cu"))


def test_a_box_through_a_cuda_barrier(libcudacxx):
    matrix = np.arange(10 * 32, dtype=np.int32).reshape(10, 32)
    expected = matrix.copy()
    expected[4:, 20:] += np.arange(128).reshape(8, 16)[:6, :12]
    libcudacxx["add_to_box"][1, 128](TensorMap(matrix, (8, 16)), 20, 4)
    np.testing.assert_array_equal(matrix, expected)


@pytest.mark.parametrize("options", [{}, {"check": False, "workers": 2}, {"timing": True}])
def test_bulk_reductions_of_many_blocks_are_atomic(libcudacxx, options):
    rows, totals = np.arange(64 * 128, dtype=np.int32).reshape(64, 128), np.zeros(128, np.int32)
    simwarp.launch(libcudacxx["add_rows"], 64, 64, (rows, totals), **options)
    np.testing.assert_array_equal(totals, rows.sum(axis=0))
