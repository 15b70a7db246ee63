"""Damaged IR is lowered, or refused with a clear error. It never raises anything else."""

import random
import re

import pytest

import simwarp
from simwarp.frontend.llvm.linker import Linker
from simwarp.frontend.llvm.outline import Outline

IR = r"""
%pair = type <{ i16, [2 x float] }>
@table = addrspace(4) constant { [2 x i8], ptr } { [2 x i8] c"a\00", ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @n to ptr), i64 2) }, align 8
@n = addrspace(1) global float 0x3FF8000000000000, align 4
@tile = internal addrspace(3) global [4 x i32] undef, align 16

define internal { i32, i1 } @swap(ptr %at, i32 %0) !dbg !1 {
  %2 = cmpxchg ptr %at, i32 %0, i32 7 syncscope("agent") acquire monotonic, align 4
  ret { i32, i1 } %2
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) byref(%pair) align 2 %p, i128 %w) #0 !dbg !1 {
entry:
  %v = alloca %pair, align 2, addrspace(5)
  %i = alloca i32, align 4, addrspace(5)
    #dbg_declare(ptr addrspace(5) %v, !4, !DIExpression(), !3)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 2 %v, ptr addrspace(4) align 2 %p, i64 10, i1 false)
  %t = tail call noundef range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x(), !dbg !3
  store i32 %t, ptr addrspace(5) %i, align 4
  switch i32 %t, label %loop [
    i32 1, label %end
  ], !dbg !3
loop:
  %x = phi <2 x half> [ splat (half 0xH3C00), %entry ], [ %y, %loop ]
  %y = fadd contract <2 x half> %x, <half 0xH4000, half poison>
  %z = shufflevector <2 x half> %y, <2 x half> undef, <2 x i32> <i32 1, i32 0>
  %bits = bitcast <2 x half> %z to i32
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %bits, i32 273, i32 15, i32 15, i1 false)
  %at = getelementptr inbounds [4 x i32], ptr addrspace(3) @tile, i32 0, i32 %t
  %old = atomicrmw add ptr addrspace(3) %at, i32 %moved seq_cst, align 4
  %flat = addrspacecast ptr addrspace(1) %out to ptr
  %got = call { i32, i1 } @swap(ptr %flat, i32 %old)
  %done = extractvalue { i32, i1 } %got, 1
  %wide = lshr i128 %w, 70
  %low = trunc i128 %wide to i8
  %f = sitofp i8 %low to float
  %g = call float @llvm.maxnum.f32(float %f, float 1.000000e+00)
  %less = fcmp olt float %g, 2.5e+00
  %both = select i1 %done, i1 %less, i1 false
  %size = call i32 asm "; simwarp ntid.x", "=s"()
  fence syncscope("workgroup") release
  br i1 %both, label %end, label %loop
end:
  %h = load volatile i16, ptr addrspace(5) %v, align 2
  store i16 %h, ptr addrspace(1) %out, align 1, !dbg !3
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
!1 = distinct !DISubprogram(name: "k", file: !2, line: 1)
!2 = !DIFile(filename: "k.hip", directory: "")
!3 = !DILocation(line: 2, column: 3, scope: !1)
!4 = !DILocalVariable(name: "v", file: !2, line: 2, type: !5)
!5 = !DICompositeType(tag: DW_TAG_array_type, baseType: !6, size: 80, elements: !{})
!6 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
"""  # noqa: E501
PIECES = re.findall(r"[%@!#]?[-\w.]+|\s+|\S", IR)
STRANGE = [
    "",
    "-1",
    "0",
    "9" * 30,
    "i0",
    "i1",
    "i999999",
    "void",
    '"',
    "(" * 500,
    "\n",
    "é",
    "null",
]


def problems_of(text):
    linker = Linker(Outline(text, "k.ll"), is_as_written=True)
    kernels = [routine for routine in linker.outline.routines.values() if routine.is_kernel]
    return [message for kernel in kernels for _, message in linker.link(kernel)[1]]


def damaged(seed):
    draw, pieces = random.Random(seed), list(PIECES)
    for _ in range(draw.choice((1, 1, 2, 3))):
        place = draw.choice([n for n, piece in enumerate(pieces) if piece.strip()])
        alike = [piece for piece in PIECES if piece[0] == pieces[place][0]]
        pieces[place] = draw.choice(
            draw.choice((PIECES, STRANGE, alike or PIECES, alike or PIECES))
        )
    return "".join(pieces)


def test_the_sample_is_sound():
    assert problems_of(IR) == []


def test_damage_gives_an_error_or_a_program():
    refused = 0
    for seed in range(300):
        try:
            refused += bool(problems_of(damaged(seed)))
        except simwarp.CompileError:
            refused += 1
    assert 100 < refused < 300


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("%t, label %loop [", "%t label %loop [", 20, "expected ','"),
        ("<{ i16,", "<{ %pair,", 2, "nested over 100 deep"),
        ("  ret void\n", "", 46, "has no end"),
    ],
)
def test_an_error_has_its_line(old, new, line, words):
    with pytest.raises(simwarp.CompileError, match=f"malformed LLVM IR: .*{words}") as raised:
        problems_of(IR.replace(old, new))
    assert raised.value.span.line == line
