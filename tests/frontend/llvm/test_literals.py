"""Float constants, in the old spelling and in that of LLVM 23, by LLVM's language reference."""

import pytest

from simwarp.frontend.llvm.outline import Outline


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("float -inf", 0xFF800000),
        ("float +qnan", 0x7FC00000),
        ("float -nan(0x5)", 0xFFC00005),
        ("double +snan(0x1)", 0x7FF0000000000001),
        ("float f0x3727C5AC", 0x3727C5AC),
        ("float 1.000000e-01", 0x3DCCCCCD),
        ("float 0x3FF8000000000000", 0x3FC00000),
        ("half 1.500000e+00", 0x3E00),
        ("half +inf", 0x7C00),
        ("half 0xH3C01", 0x3C01),
        ("bfloat -2.000000e+00", 0xC000),
        ("bfloat f0x3F81", 0x3F81),
    ],
)
def test_a_float_has_its_bits_as_an_argument_too(text, bits):
    outline = Outline(f"define void @f() {{\n  call void @g({text})\n  ret void\n}}", "k.ll")
    call, _ = outline.body(outline.routines["f"]).blocks["0"]
    assert call.operands[1].value == bits
