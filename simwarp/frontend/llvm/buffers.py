"""Buffer instructions as Triton uses them.

Its descriptors have no real bound: the range check serves only to drop masked-off lanes, which it
sends to the offset -2**31. So here that choice is the guard, and an access keeps its width.
"""

from __future__ import annotations

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.llvm.atomics import updated
from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Failure, Imm, Operand, Reg

UNBOUNDED = Imm(2**31 - 2)
"""The size in such a descriptor."""
_MASKED_OFF = Imm(1 << 31)
_VOLATILE = 1 << 31
_BEFORE_THE_START = Failure(
    Kind.OUT_OF_BOUNDS,
    "an access at byte {0} from its pointer, which a buffer instruction drops without a fault",
    "mask it, or pass a pointer to the lowest element that is used",
)
_ATOMIC = "llvm.amdgcn.raw.ptr.buffer.atomic."
_UPDATES = {
    **{name: name for name in ("add", "sub", "and", "or", "xor", "umin", "umax")},
    **{name: name for name in ("fadd", "fmin", "fmax")},
    "swap": "xchg",
    "smin": "min",
    "smax": "max",
    "cmpswap": "cas",
}


def _guarded(lowering: Lowering, buffer: Value, voffset: Value, soffset: Value) -> tuple[Reg, Reg]:
    """The address, and the lanes that use it."""
    offset, is_on = voffset.one, Imm(1)
    wanted: Operand = is_on
    while _MASKED_OFF in (choice := lowering.choices.get(offset, ()))[1:]:
        test, yes, no = choice
        offset, test = (yes, test) if no == _MASKED_OFF else (no, lowering.value("not.pred", test))
        wanted = test if wanted == is_on else lowering.value("and.pred", wanted, test)
    wide = lowering.value("cvt.s64.s32", offset)
    # The optimiser may have merged the choice into other arithmetic.
    is_negative = lowering.value("setp.lt.s32", offset, 0)
    is_stray = lowering.value(
        "and.pred", is_negative, lowering.value("setp.ne.b32", offset, _MASKED_OFF)
    )
    broken = lowering.value("and.pred", wanted, is_stray)
    lowering.emit("check", wide, guard=broken, detail=_BEFORE_THE_START)
    address = lowering.value("add.u64", buffer.cells[0], wide)
    if soffset.one != Imm(0):
        address = lowering.value("add.u64", address, lowering.resize(soffset.one, 32, 64))
    return address, lowering.value("and.pred", wanted, lowering.value("not.pred", is_negative))


def _form(bits: int, flags: Value) -> str:
    volatile = ".volatile" * bool(flags.constant & _VOLATILE)
    return f"{volatile}.global{f'.v{bits // 32}' * (bits > 32)}.b{min(bits, 32)}"


def load(
    lowering: Lowering, call: Call, buffer: Value, voffset: Value, soffset: Value, flags: Value
) -> Cells:
    address, guard = _guarded(lowering, buffer, voffset, soffset)
    words = [lowering.value("mov.b32", 0) for _ in range(0, call.type.bits, 32)]
    lowering.emit(f"ld{_form(call.type.bits, flags)}", address, outputs=words, guard=guard)
    return lowering.from_words(words, call.type)


def store(
    lowering: Lowering, value: Value, buffer: Value, voffset: Value, soffset: Value, flags: Value
) -> None:
    address, guard = _guarded(lowering, buffer, voffset, soffset)
    words = lowering.words(value)
    lowering.emit(f"st{_form(value.type.bits, flags)}", address, *words, guard=guard)


@intrinsic(_ATOMIC, " ".join(_UPDATES))
def atomic(lowering: Lowering, call: Call, value: Value, *others: Value) -> Cells:
    """It is relaxed: fences around it give the order."""
    *expected, buffer, voffset, soffset, _ = others
    if buffer.cells[1:] != (UNBOUNDED,):
        raise Refusal("atomics are supported only in a buffer that has no bound, as Triton's")
    address, guard = _guarded(lowering, buffer, voffset, soffset)
    name = _UPDATES[call.name.removeprefix(_ATOMIC)]
    return updated(
        lowering, "atom.relaxed.gpu.global", address, name, value, *expected, guard=guard
    ).cells
