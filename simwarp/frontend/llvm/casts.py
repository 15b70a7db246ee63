"""Conversions, choices, and the parts of vectors and aggregates."""

from __future__ import annotations

from functools import partial

from simwarp.frontend.llvm.floats import name_of
from simwarp.frontend.llvm.integers import chosen, compare, resized
from simwarp.frontend.llvm.lowering import (
    Call,
    Cells,
    Lowering,
    Value,
    constant,
    each_element,
    elements,
    intrinsic,
    lowers,
    malformed,
    word,
)
from simwarp.frontend.llvm.parser import CASTS
from simwarp.frontend.llvm.syntax import Statement
from simwarp.frontend.llvm.types import (
    BUFFER,
    CONSTANT,
    GENERIC,
    GLOBAL,
    I1,
    LDS,
    PRIVATE,
    Array,
    Int,
    Pointer,
    Struct,
    Type,
    Vector,
)
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import AddressOf, Imm, Operand, Reg
from simwarp.ir.addresses import LOCAL_WINDOW, SHARED_WINDOW

WINDOW_OF = {LDS: SHARED_WINDOW, PRIVATE: LOCAL_WINDOW}
_NULL = Imm(0xFFFF_FFFF)
"""In LDS, where 0 is an address."""


def space_of(value: Value) -> int:
    if not isinstance(value.type, Pointer):
        raise malformed("expected a pointer")
    if value.type.space not in (GENERIC, GLOBAL, CONSTANT, LDS, PRIVATE):
        raise Refusal(f"this use of address space {value.type.space} is not supported")
    return value.type.space


def generic(lowering: Lowering, pointer: Value) -> Operand:
    space, cell = space_of(pointer), pointer.one
    if space not in WINDOW_OF:
        return cell
    address = lowering.value("add.u64", lowering.resize(cell, 32, 64), WINDOW_OF[space])
    if isinstance(cell, AddressOf):
        lowering.packed[address] = cell
    elif space == LDS:
        return lowering.choose(lowering.value("setp.eq.b32", cell, _NULL), Imm(0), address, 64)
    return address


def _in_space(lowering: Lowering, pointer: Value, type: Type) -> Operand:
    address, space = generic(lowering, pointer), space_of(Value(type, ()))
    if space not in WINDOW_OF or address in lowering.packed:
        return lowering.packed[address] if space in WINDOW_OF else address
    low = lowering.resize(address, 64, 32)
    if space == PRIVATE:
        return low
    return lowering.choose(lowering.value("setp.eq.b64", address, 0), _NULL, low, 32)


def _convert(lowering: Lowering, name: str, type: Type, x: Value) -> Operand | Cells:
    if name == "addrspacecast":
        return _in_space(lowering, x, type)
    if Pointer(BUFFER) in (type, x.type):
        raise Refusal("the bits of a buffer descriptor are not available")
    if name in ("fptrunc", "fpext"):
        rounding = ".rn" * (name == "fptrunc")
        return lowering.value(f"cvt{rounding}.{name_of(type)}.{name_of(x.type)}", x.one)
    if "fp" not in name:
        if not all(isinstance(each, Int | Pointer) for each in (type, x.type)):
            raise malformed(f"{name} takes and gives integers")
        return resized(lowering, x, type.bits, signed=name == "sext").cells
    sign = "s" if "si" in name else "u"
    if max(type.bits, x.type.bits) > 64:
        raise Refusal("conversions between floats and integers of over 64 bits are not supported")
    if name.endswith("fp"):
        size = word(x.type.bits)
        whole = lowering.resize(x.one, x.type.bits, size, sign == "s")
        return lowering.value(f"cvt.rn.{name_of(type)}.{sign}{size}", whole)
    size, source = word(type.bits), name_of(x.type)
    cut: Operand = lowering.value(f"cvt.rzi.{sign}{size}.{source}", x.one)
    if size == 32 and source == "f64":  # the op table's gives NVIDIA's value for a NaN
        cut = lowering.choose(lowering.value("setp.nan.f64", x.one, x.one), Imm(0), cut, 32)
    return lowering.cut(cut, type.bits)


@lowers(*CASTS)
def cast(lowering: Lowering, statement: Statement) -> Value:
    (a,), type = lowering.operands(statement, 1), statement.type
    if statement.opcode != "bitcast":
        convert = partial(_convert, lowering, statement.opcode, type.scalar)
        return Value(type, each_element(convert, a))
    if a.type.bits != type.bits or not type.bits:
        raise malformed("bitcast changes the size")
    return lowering.recast(a, type)


@intrinsic("llvm.amdgcn.", "is.shared is.private")
def is_in_window(lowering: Lowering, call: Call, pointer: Value) -> Cells:
    window = SHARED_WINDOW if call.name.endswith("shared") else LOCAL_WINDOW
    return (lowering.value("setp.lt.u64", lowering.value("sub.u64", pointer.one, window), 1 << 32),)


@lowers("freeze")
def freeze(lowering: Lowering, statement: Statement) -> Value:
    return lowering.operands(statement, 1)[0]


@lowers("select")
def select(lowering: Lowering, statement: Statement) -> Value:
    condition, yes, no = lowering.operands(statement, 3)
    if yes.type != no.type or condition.type.scalar != I1:
        raise malformed("the operands do not fit select")
    if condition.type == I1:
        return Value(yes.type, chosen(lowering, condition.one, yes, no))
    cells = each_element(lambda test, a, b: chosen(lowering, test.one, a, b), condition, yes, no)
    return Value(yes.type, cells)


def _is_at(lowering: Lowering, index: Value, place: int) -> Operand:
    if isinstance(index.one, Imm) or place >> index.type.bits:
        return Imm(index.one == Imm(place))
    return compare(lowering, "eq", index, constant(place, index.type.bits))


def _either(lowering: Lowering, test: Operand, yes: Value, no: Value) -> Value:
    if yes.type != no.type:
        raise malformed("the element does not fit the vector")
    if isinstance(test, Reg):
        return Value(yes.type, chosen(lowering, test, yes, no))
    return yes if test == Imm(1) else no


@lowers("extractelement")
def extract_element(lowering: Lowering, statement: Statement) -> Value:
    vector, index = lowering.operands(statement, 2)
    found, *others = elements(vector)
    for place, element in enumerate(others, 1):
        found = _either(lowering, _is_at(lowering, index, place), element, found)
    return found


@lowers("insertelement")
def insert_element(lowering: Lowering, statement: Statement) -> Value:
    vector, new, index = lowering.operands(statement, 3)
    items = (
        _either(lowering, _is_at(lowering, index, place), new, old)
        for place, old in enumerate(elements(vector))
    )
    return Value(vector.type, tuple(cell for item in items for cell in item.cells))


@lowers("shufflevector")
def shuffle_vector(lowering: Lowering, statement: Statement) -> Value:
    a, b, mask = lowering.operands(statement, 3)
    both, places = [*elements(a), *elements(b)], [each.constant for each in elements(mask)]
    if a.type != b.type or max(places) >= len(both):
        raise malformed("the operands do not fit shufflevector")
    cells = tuple(cell for place in places for cell in both[place].cells)
    return Value(Vector(a.type.scalar, len(places)), cells)


def _member(type: Type, indices: list[int]) -> tuple[Type, slice]:
    """Its type, and its place among the cells."""
    start = 0
    for index in indices:
        if isinstance(type, Array) and index < type.length:
            start, type = start + index * type.element.count, type.element
        elif isinstance(type, Struct) and index < len(type.members):
            start, type = start + sum(m.count for m in type.members[:index]), type.members[index]
        else:
            raise malformed(f"the aggregate has no member {index}")
    return type, slice(start, start + type.count)


@lowers("extractvalue")
def extract_value(lowering: Lowering, statement: Statement) -> Value:
    (whole,) = lowering.operands(statement, 1)
    type, place = _member(whole.type, statement.indices)
    return Value(type, whole.cells[place])


@lowers("insertvalue")
def insert_value(lowering: Lowering, statement: Statement) -> Value:
    whole, new = lowering.operands(statement, 2)
    type, place = _member(whole.type, statement.indices)
    if type != new.type:
        raise malformed("the member does not fit the aggregate")
    return Value(whole.type, (*whole.cells[: place.start], *new.cells, *whole.cells[place.stop :]))
