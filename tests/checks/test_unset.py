"""The markers by which a front end says that registers or local memory have no value."""

import numpy as np
import pytest

import simwarp
from simwarp.ir import Imm
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.ops.unset import Unset
from tests.support.findings import findings_of
from tests.support.snippets import ptx_kernel

UNSET = "mov.u32 %r1, 4242;"
UNSET_LOCAL = "st.local.u32 [%d1], 4242;"
STORE = "st.global.u32 [%mine], %r1;"
HALF = "setp.lt.u32 %p1, %t, 16;"
LOCAL = ".local .align 4 .b8 a[16]; mov.u64 %d1, a; st.local.u32 [a], 1; st.local.u32 [a+8], 1;"


def marked(body, before="", **words):
    """A kernel with the markers in the places of the two instructions above."""
    kernel = ptx_kernel(body, before)
    program = kernel._program((np.zeros(32, np.int32),), simwarp.get_target("h100"))
    for i in program.kernel.instructions():
        if Imm(4242) in i.inputs and i.opcode.op is Op.MOV:
            i.opcode, i.inputs, i.detail = opcode("unset"), (), Unset("`sum`", **words)
        elif Imm(4242) in i.inputs:
            i.opcode, i.inputs = opcode("unset.local"), (i.inputs[0], Imm(8))
    return kernel


def found(kernel):
    return findings_of(kernel, 2, 32, np.zeros(32, np.int32), allow="race")


@pytest.mark.parametrize(
    "use",
    [
        STORE,
        f"add.u32 %r1, %r1, 1; {STORE}",
        "setp.eq.u32 %p1, %r1, 0; @%p1 st.global.u32 [%mine], 1;",
        f"{HALF} @%p1 ld.global.u32 %r1, [%mine]; {STORE}",
        f"{HALF} selp.b32 %r1, %r1, 0, %p1; {STORE}",
        "mov.u32 %r2, 0; mov.u32 %r3, 0; mov.u32 %r4, 0; again: mov.u32 %r4, %r3; mov.u32 %r3, %r1;"
        "add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, %t; @%p1 bra again;"
        "st.global.u32 [%mine], %r4;",
    ],
)
def test_a_use_names_the_variable(use):
    (finding,) = found(marked(UNSET + use, help="start it at 0"))
    assert finding.kind == "uninitialized" and len(finding.sites) == 2
    assert finding.message == "`sum` is used before its value is set"
    assert finding.help == "start it at 0"


@pytest.mark.parametrize(
    "rest",
    [
        "",
        f"mov.u32 %r1, %t; {STORE}",
        f"{HALF} @%p1 ld.global.u32 %r1, [%mine]; @%p1 {STORE}",
        f"{HALF} @%p1 mov.u32 %r1, 1; add.u32 %r1, %r1, 1; selp.b32 %r1, %r1, 0, %p1; {STORE}",
        f"shl.b32 %r1, %r1, 8; and.b32 %r1, %r1, 255; {STORE}",
        ".shared .b32 s; st.shared.u32 [s], %r1;",
    ],
)
def test_a_copy_or_a_value_that_is_masked_away_is_no_use(rest):
    assert not found(marked(UNSET + rest))


def test_padding_may_be_stored_and_has_the_pattern_of_unwritten_memory():
    out = np.zeros(32, np.float32)
    simwarp.launch(marked(UNSET + STORE, may_be_padding=True), 1, 32, (out,))
    assert np.isnan(out).all()
    assert found(marked(f"{UNSET} add.u32 %r1, %r1, 1; {STORE}", may_be_padding=True))


@pytest.mark.parametrize(("offset", "kinds"), [(0, ["uninitialized"]), (8, [])])
def test_just_those_local_bytes_are_undefined_again(offset, kinds):
    body = f"{LOCAL} {UNSET_LOCAL} ld.local.u32 %r1, [a+{offset}]; add.u32 %r1, %r1, 1; {STORE}"
    assert [finding.kind for finding in found(marked(body))] == kinds
