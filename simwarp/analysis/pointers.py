"""Where each address comes from: which pointer parameters, and which variables.

An access may be judged against its origins only if they are certain, so every doubt is kept. As in
C, a pointer plus a number still belongs to that pointer, however far away it lands. But compilers
reach one array from another, as `a + (b - a)`, so a sum in which a pointer is subtracted, scaled or
cut up belongs to none for certain.
"""

from __future__ import annotations

from collections.abc import Container
from functools import reduce
from typing import NamedTuple

import attrs

from simwarp.analysis.uses import Uses
from simwarp.ir import AddressOf, Arg, Imm, Instruction, Operand, Reg, Space, Variable
from simwarp.ir.addresses import PACKED_BITS, PARAM_ADDRESS, WINDOWS
from simwarp.ir.effects import LANE_EFFECTS, AsyncCopy, Effect
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op

Root = int | Variable
"""A pointer parameter's offset, or a variable."""
MOST_ROOTS = 32
"""Of one value. The limit keeps the analysis linear."""


@attrs.frozen
class Origins:
    roots: frozenset[Root]
    """All that take part in computing the address, unless there are over `MOST_ROOTS`."""
    certain: bool
    """On every path it is one of the roots plus an offset, or else null plus an offset."""
    complete: bool
    """Nothing else takes part that could be a pointer, such as a value loaded from memory."""


# What a value is on some path,
_NULL, _NUMBER, _POINTER = 1, 2, 4
# and what has gone into it.
_WIDE = 8
"""A root that 32 bits do not hold."""
_MANGLED = 16
"""A root, other than as the one base of a sum."""
_FOREIGN = 32
"""What may be a pointer, but has no root. Scaling shows it to be an index."""
_CANCELS = 64
"""Something foreign, where it may take away the base that it is added to."""
_CROWDED = 128
"""Too many roots."""
_LOW_BITS = 256
"""Those of what may be a pointer. They are harmless as an offset, but it could be rebuilt."""
_BASELESS = _NULL | _NUMBER
_HISTORY = _WIDE | _MANGLED | _FOREIGN | _CANCELS | _CROWDED | _LOW_BITS

_OFFSET_BITS = (1 << PACKED_BITS) - 1
"""No pointer is told from another by these."""
_LONGEST_SCALING_SHIFT = 7
"""A longer one may unpack an aligned pointer."""


class _Value(NamedTuple):
    flags: int
    roots: frozenset[Root] = frozenset()


_UNREACHED, _PLAIN, _UNKNOWN = _Value(0), _Value(_NUMBER), _Value(_NUMBER | _FOREIGN)


def _either(a: _Value, b: _Value) -> _Value:
    flags, roots = a.flags | b.flags, a.roots | b.roots
    if flags & _CROWDED or len(roots) > MOST_ROOTS:
        return _Value(flags | _CROWDED | _MANGLED)
    return _Value(flags, roots)


def _number(*parts: _Value) -> _Value:
    """Computed from the parts in a way that keeps no pointer."""
    flags, roots = reduce(_either, parts, _UNREACHED)
    return _Value(_NUMBER | flags & _HISTORY | _MANGLED * bool(flags & _POINTER), roots)


def _index(*factors: _Value) -> _Value:
    flags, roots = _number(*factors)
    return _Value(flags & ~(_FOREIGN | _CANCELS | _LOW_BITS), roots)


def _negated(value: _Value) -> _Value:
    flags, roots = _number(value)
    return _Value(flags | _CANCELS * bool(flags & _FOREIGN), roots)


def _sum(a: _Value, b: _Value) -> _Value:
    flags, roots = _either(a, b)
    flags &= ~_BASELESS
    if a.flags & b.flags & _POINTER:
        flags |= _MANGLED
    if a.flags & _BASELESS and b.flags & _BASELESS:
        base, offset = (a, b) if a.flags & _POINTER else (b, a)
        stays_null = base.flags & (_POINTER | _NUMBER) == _POINTER and not offset.flags & _FOREIGN
        flags |= _NULL if stays_null else _NUMBER
    return _Value(flags, roots)


def _masked(value: _Value, mask: int, bits: int) -> _Value:
    if mask <= _OFFSET_BITS:
        return _low_bits(value)
    kept = mask | _OFFSET_BITS
    if kept == (1 << bits) - 1:
        return value
    return _low_word(value) if kept == 0xFFFF_FFFF else _number(value)


def _low_bits(value: _Value) -> _Value:
    return _Value(_NUMBER | _LOW_BITS * bool(value.flags & ~_BASELESS))


def _low_word(value: _Value) -> _Value:
    return _number(value) if value.flags & _WIDE else value


class _Analysis:
    def __init__(self, flat: Flat, pointers: Container[int]) -> None:
        self._pointers = pointers
        self._values = {reg: _UNREACHED for i in flat.instructions for reg in i.outputs}
        Uses(flat.instructions).settle(self._values, self._of_results, _either)

    def value(self, operand: Operand) -> _Value:
        match operand:
            case Reg():
                return self._values.get(operand, _UNKNOWN)
            case Imm(0):
                return _Value(_NULL)
            case Imm(bits):
                return _UNKNOWN if PARAM_ADDRESS <= bits < 1 << 63 else _PLAIN
            case AddressOf(variable):
                wide = _WIDE * (variable.space not in WINDOWS)
                return _Value(_POINTER | wide, frozenset([variable]))
            case Arg(offset, size) if offset & -8 in self._pointers:
                pointer = _Value(_POINTER | _WIDE, frozenset([offset & -8]))
                return pointer if size == 8 and not offset % 8 else _number(pointer)
            case Arg():
                return _UNKNOWN
        return _PLAIN

    def _of_results(self, instruction: Instruction) -> _Value:
        form = instruction.opcode
        if form.op is Op.UNSET:
            return _UNREACHED
        if form.effect not in LANE_EFFECTS:
            return _PLAIN if form.effect is Effect.BARRIER else _UNKNOWN
        if all(type.bits == 1 for type in form.outputs):
            return _PLAIN
        values = [self.value(operand) for operand in instruction.inputs]
        types = [type for type in (*form.outputs, *form.inputs) if type.bits > 1]
        if form.op not in (Op.MOV, Op.SELECT) and not all(type.is_integer for type in types):
            return _number(*values)
        found = _computed(instruction, values)
        narrowest = min(t.bits for t in types) if form.op is Op.CONVERT else form.outputs[0].bits
        return found if narrowest == 64 else _low_word(found) if narrowest == 32 else _number(found)


def _computed(instruction: Instruction, values: list[_Value]) -> _Value:
    """Of a copy, or of an instruction on integers."""
    form = instruction.opcode
    bits = form.inputs[0].bits if form.inputs else 0
    ones = (1 << bits) - 1
    constants = {n: o.bits & ones for n, o in enumerate(instruction.inputs[:2]) if type(o) is Imm}
    match form.op:
        case Op.MOV | Op.CONVERT | Op.MAP_RANK:
            return values[0]
        case Op.RANK_OF:
            return _PLAIN
        case Op.SELECT | Op.EXTREME:
            return _either(*values[:2])
        case Op.ADD:
            return _sum(*values)
        case Op.SUB:
            return _sum(values[0], _negated(values[1]))
        case Op.NEG | Op.NOT:
            return _negated(values[0])
        case Op.MUL_LO | Op.MUL_WIDE | Op.MUL_HI | Op.MAD_LO | Op.MAD_WIDE:
            scales = {1, ones}.isdisjoint(constants.values())
            product = _index(*values[:2]) if scales else _negated(_number(*values[:2]))
            return reduce(_sum, values[2:], product)
        case Op.SHL if 0 < constants.get(1, 0) <= _LONGEST_SCALING_SHIFT:
            return _index(values[0])
        case Op.REM if 0 < constants.get(1, 0) <= _OFFSET_BITS:
            return _low_bits(values[0])
        case Op.AND if constants:
            place, mask = constants.popitem()
            return _masked(values[1 - place], mask, bits)
        case Op.OR | Op.XOR:
            if any(constant > _OFFSET_BITS for constant in constants.values()):
                return _negated(_number(*values))
            flags, roots = _sum(*values)
            return _Value(flags | _CANCELS * bool(flags & _FOREIGN and not constants), roots)
    return _number(*values)


def address_origins(flat: Flat, pointers: Container[int]) -> dict[int, dict[int, Origins]]:
    """By pc and then by place among the inputs, for each of `opcode.does.addresses`.

    `pointers` are the offsets of the parameters that hold pointers.
    """
    analysis = _Analysis(flat, pointers)

    def origins(address: Operand) -> Origins:
        flags, roots = analysis.value(address)
        certain = flags & (_POINTER | _NUMBER | _MANGLED | _CANCELS) == _POINTER
        return Origins(roots, certain, complete=not flags & (_FOREIGN | _CROWDED | _LOW_BITS))

    return {
        pc: {address.place: origins(instruction.inputs[address.place]) for address in addresses}
        for pc, instruction in enumerate(flat.instructions)
        if (addresses := instruction.opcode.does.addresses)
    }


def possibly_written(flat: Flat) -> set[Root] | None:
    """All from which the address of a write to global memory may come, whichever parameters are
    pointers. None if it may come from elsewhere too."""
    copies = (i.opcode.does for i in flat.instructions)
    if any(isinstance(does, AsyncCopy) and does.writes_tensor for does in copies):
        return None
    offsets = {o.offset & -8 for i in flat.instructions for o in i.inputs if isinstance(o, Arg)}
    writes = [
        by_place[address.place]
        for pc, by_place in address_origins(flat, offsets).items()
        for address in flat.instructions[pc].opcode.does.addresses
        if address.writes and address.space in (Space.GLOBAL, Space.GENERIC)
    ]
    if not all(origins.complete for origins in writes):
        return None
    roots = {root for origins in writes for root in origins.roots}
    return {root for root in roots if isinstance(root, int) or root.space is Space.GLOBAL}


def certainly_written(flat: Flat, pointers: Container[int]) -> set[Root]:
    """The roots that some store or atomic writes through, if it runs at all."""
    return {
        root
        for pc, by_place in address_origins(flat, pointers).items()
        if flat.instructions[pc].opcode.effect in (Effect.STORE, Effect.ATOMIC)
        and by_place[0].certain
        and len(by_place[0].roots) == 1
        for root in by_place[0].roots
    }
