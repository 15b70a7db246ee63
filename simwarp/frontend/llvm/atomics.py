"""Atomic updates."""

from __future__ import annotations

from simwarp.frontend.llvm.lowering import Lowering, Value, lowers, malformed, word
from simwarp.frontend.llvm.memory import address_of
from simwarp.frontend.llvm.orders import Ordering
from simwarp.frontend.llvm.syntax import Statement
from simwarp.frontend.llvm.types import I1, Float, Int, Struct, Vector
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Operand, Reg

_UPDATES = {
    **{name: f"{name}.b" for name in ("and", "or", "xor", "cas")},
    "xchg": "exch.b",
    "add": "add.u",
    "sub": "add.u",
    "uinc_wrap": "inc.u",
    "udec_wrap": "dec.u",
    "min": "min.s",
    "max": "max.s",
    "umin": "min.u",
    "umax": "max.u",
}
_OF_FLOATS = {"fadd": "add.noftz", "fsub": "add.noftz", "fmin": "nanmin", "fmax": "nanmax"}


def _start(lowering: Lowering, statement: Statement, pointer: Value) -> tuple[str, Value]:
    address = address_of(lowering, pointer)
    if address.space == ".local":
        raise Refusal("atomics on a thread's own memory are not supported")
    spelling = f"atom{Ordering.of(statement).begin(lowering)}{address.space}"
    return spelling, Value(pointer.type, (address.base,))


def updated(
    lowering: Lowering,
    start: str,
    address: Operand,
    name: str,
    value: Value,
    *expected: Value,
    guard: Reg | None = None,
) -> Value:
    """The old value, which is 0 where the guard fails. `start` has the order, scope and space."""
    type, element, bits = value.type, value.type.scalar, value.type.bits
    if name in _UPDATES and bits in (32, 64):
        form = f"{_UPDATES[name]}{bits}"
    elif name in _OF_FLOATS and isinstance(element, Float) and bits in (element.bits, 32):
        form = f"{_OF_FLOATS[name]}.{element.name}{'x2' * (bits > element.bits)}"
    else:
        shape = "a vector" if isinstance(type, Vector) else "a value"
        raise Refusal(f"the atomic {name} of {shape} of {bits} bits is not supported")
    *inputs, operand = (lowering.recast(each, Int(bits)).one for each in (*expected, value))
    if name == "sub":
        operand = lowering.value(f"neg.s{bits}", operand)
    elif name == "fsub":
        signs = sum(1 << end - 1 for end in range(bits, 0, -element.bits))
        operand = lowering.value(f"xor.b{word(bits)}", operand, signs)
    kept = {"outputs": lowering.emit(f"mov.b{word(bits)}", 0), "guard": guard} if guard else {}
    old = lowering.emit(f"{start}.{form}", address, *inputs, operand, **kept)
    return lowering.recast(Value(Int(bits), old), type)


@lowers("atomicrmw")
def update(lowering: Lowering, statement: Statement) -> Value:
    pointer, value = lowering.operands(statement, 2)
    name = next((each for each in statement.words if each != "volatile"), "")
    spelling, address = _start(lowering, statement, pointer)
    return updated(lowering, spelling, address.one, name, value)


@lowers("cmpxchg")
def compare_and_swap(lowering: Lowering, statement: Statement) -> Value:
    pointer, expected, new = lowering.operands(statement, 3)
    if expected.type != new.type:
        raise malformed("the operands do not fit cmpxchg")
    if (bits := new.type.bits) not in (16, 32, 64):
        raise Refusal(f"compare-and-swap of {bits} bits is not supported")
    spelling, address = _start(lowering, statement, pointer)
    old = lowering.value(f"{spelling}.cas.b{bits}", address.one, expected.one, new.one)
    return Value(
        Struct((new.type, I1)), (old, lowering.value(f"setp.eq.b{bits}", old, expected.one))
    )
