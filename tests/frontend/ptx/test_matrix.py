"""The matrix instructions give the bits that an H100 gave: see `benchmarks/record_matrix.py`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import simwarp
from tests.support.matrix_cases import CASES, Fragment, Transfer, digest, kernel

RECORDING = json.loads(Path(__file__).with_name("matrix_h100.json").read_text())
# Each form costs a compilation. These differ from one that is kept only in words that it covers.
REPEATS = re.compile(
    r"wmma\.mma.*(row\.row|col\.col|col\.row\.m(32|8))|e4m3\.e4m3|e5m2\.e5m2|k32.*e5m2\.e4m3"
    r"|^mma.*(s[48]\.s[48]|u[48]\.u[48])|m16n8k[48]\..*\.r[nmp]$"
)


def launch(ptx, blocks, args, threads=32, **options):
    return simwarp.launch(simwarp.load_source(ptx, "ptx")["run"], blocks, threads, args, **options)


def result(case, ptx):
    blocks, args = case.launch(RECORDING["trials"])
    launch(ptx, blocks, args)
    return digest(args[-1])


@pytest.mark.parametrize("spelling", [name for name in CASES if not REPEATS.search(name)])
def test_a_form_matches_the_hardware(spelling):
    assert result(CASES[spelling], CASES[spelling].ptx()) == RECORDING["digests"][spelling]


@pytest.mark.parametrize(
    "spelling",
    [n for n, case in CASES.items() if isinstance(case, Transfer) and re.search("load.*f16", n)],
)
def test_a_load_from_shared_memory_has_the_same_layout(spelling):
    staged = (
        ".shared .align 32 .b8 tile[8192];\n.reg .b32 %to, %x<4>;\n"
        "mov.u32 %to, %laneid;\nmad.wide.u32 %at, %to, 16, %at;\n"
        "mov.u32 %x0, tile;\nmad.lo.u32 %to, %to, 16, %x0;\n"
    ) + "".join(
        f"ld.global.v4.b32 {{%x0, %x1, %x2, %x3}}, [%at+{offset}];\n"
        f"st.shared.v4.b32 [%to+{offset}], {{%x0, %x1, %x2, %x3}};\n"
        for offset in range(0, 4096, 512)
    )
    ptx = CASES[spelling].ptx().replace(".reg .pred", staged + ".reg .pred")
    ptx = re.sub(r"(wmma\S*)(\.\w+ .*)\[%at\]", r"\1.shared\2[tile]", ptx)
    assert result(CASES[spelling], ptx) == RECORDING["digests"][spelling]


def through_shared(statements, pitch=16):
    """Lane n stores its `a` as row n; after the statements it gives its `d`."""
    a, d = Fragment("a", "f16", 4), Fragment("d", "f16", 4)
    body = (
        f".shared .align 16 .b8 tile[4096];\n.reg .b32 %row;\n{a.transfer(False)}"
        f"mov.u32 %row, tile;\nmad.lo.u32 %row, %thread, {pitch}, %row;\n"
        f"st.shared.v4.b32 [%row], {a};\n"
        + "".join(f"mov.b32 {name}, 0;\n" for name in d.names)
        + f"{statements}\n{d.transfer(True)}"
    )
    return kernel("ad", [a, d], body)


def run_rows(ptx, **options):
    rows, out = np.arange(256, dtype=np.uint16).reshape(4, 8, 8), np.zeros((32, 4, 2), np.uint16)
    return rows, out, launch(ptx, 1, (rows, out), **options)


LOAD_X4 = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%d0, %d1, %d2, %d3}, [%row];"


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("trans", ["", ".trans"])
def test_four_lanes_share_a_row_and_stmatrix_undoes_ldmatrix(count, trans):
    form = f"matrix.sync.aligned.m8n8.x{count}{trans}.shared::cta.b16"
    held = Fragment("d", "f16", count)
    load = f"ld{form} {held}, [%row];"
    rows, out, _ = run_rows(through_shared(load))
    matrices = rows.transpose(0, 2, 1) if trans else rows
    assert (out.transpose(1, 0, 2)[:count] == matrices.reshape(4, 32, 2)[:count]).all()

    back = (
        f"st.shared.v4.b32 [%row+512], {{0, 0, 0, 0}};\nst{form} [%row+512], {held};\n"
        "ld.shared.v4.b32 {%d0, %d1, %d2, %d3}, [%row+512];"
    )
    rows, out, _ = run_rows(through_shared(load + back))
    rows[count:] = 0
    assert (out.ravel() == rows.ravel()).all()


def test_only_the_lanes_that_own_a_row_need_an_address():
    def stray(count):
        return through_shared(
            ".reg .pred %spare;\nsetp.ge.u32 %spare, %thread, 8;\n@%spare add.u32 %row, %row, 8192;"
            f"ldmatrix.sync.aligned.m8n8.x{count}.shared.b16 {Fragment('d', 'f16', count)}, [%row];"
        )

    run_rows(stray(1))
    with pytest.raises(simwarp.KernelError, match="out-of-bounds"):
        run_rows(stray(2))


def test_a_row_must_be_aligned():
    with pytest.raises(simwarp.KernelError, match="misaligned"):
        run_rows(through_shared(LOAD_X4.replace("%row", "%row+8")))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (LOAD_X4.replace("x4", "x2"), "takes 2 registers"),
        (LOAD_X4.replace("m8n8", "m16n16").replace("b16", "b8"), "m16n16.* is not supported"),
        ("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 %d0;", "sparse"),
        ("mma.sync.aligned.m16n8k16.col.col.f32.f16.f16.f32 %d0;", "is not supported"),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 %d0, %a0;", "number of operands"),
        ("wmma.load.a.sync.aligned.col.m8n8k32.s4 {%d0}, [%at];", "is not supported"),
        ("wmma.load.a.sync.aligned.row.m16n16k16.f16 {%d0}, [%at];", "takes 8 registers"),
    ],
)
def test_what_is_wrong_or_missing_is_refused_by_name(statement, message):
    with pytest.raises(simwarp.CompileError, match=message):
        run_rows(through_shared(statement))
