"""Every definition against a real H100, NaN payloads and undefined cases included."""

import zlib
from collections import defaultdict

import pytest

from simwarp.ops import opcode
from tests.support.instructions import digest, recording, simulate

RECORDED = recording()


def sample():
    """Few forms, but so that each word is seen with each definition that takes it."""
    seen, chosen = defaultdict(set), []
    for name in sorted(RECORDED, key=lambda name: zlib.crc32(name.encode())):
        form = opcode(name)
        words = set(form.modifiers.items()) | {None}
        if not words <= seen[form.definition]:
            seen[form.definition] |= words
            chosen.append(name)
    return chosen


# Where the hardware does what the manual does not say.
SURPRISES = """
    div.u32 div.s64 rem.s32 rem.u64 bfe.s64 bfi.b64 mul.rn.ftz.f32 fma.rp.ftz.f32 div.rm.ftz.f32
    mul.ftz.f16 rcp.rn.ftz.f64 sqrt.rn.f32 add.f64 fma.rn.f64 cvt.rn.f16.f64 cvt.rp.ftz.f16.f32
    cvt.f32.bf16 cvt.f32.f32 cvt.ftz.f64.f32 cvt.rna.satfinite.tf32.f32 cvt.rzi.u32.f64
    atom.global.add.f32 atom.shared.add.f32 atom.global.add.f64 atom.shared.add.f64 ex2.approx.f16
    vshl.u32.u32.u32.sat.wrap.min vadd.u32.u32.u32.sat vmad.u32.u32.u32.sat.shr7
"""


@pytest.mark.parametrize("name", sorted({*sample(), *SURPRISES.split()}))
def test_a_form_gives_the_bits_of_an_h100(name):
    constant, expected = RECORDED[name]
    assert digest(simulate(name, constant)[1]) == expected
