"""Tests for what only the source as it is written shows, in the user's own lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from simwarp.frontend.llvm.frame import shape_of
from simwarp.frontend.llvm.lowering import Lowering, Value
from simwarp.frontend.llvm.syntax import Global, Local, Routine, Statement
from simwarp.frontend.llvm.types import Int
from simwarp.frontend.ptx.source_rules import row_failure, shift_failure
from simwarp.ir import AddressOf, Failure, Imm, Space, Variable

if TYPE_CHECKING:
    from simwarp.frontend.llvm.linker import Linker


class SourceRules:
    """Of one function."""

    def __init__(self, linker: Linker, routine: Routine) -> None:
        self._linker = linker
        code = [s for block in linker.outline.body(routine).blocks.values() for s in block]
        self._makers = {each.result: each for each in code}
        self._users = defaultdict[str | None, list[tuple[Statement, int]]](list)
        for statement in code:
            for place, operand in enumerate(statement.operands):
                if isinstance(operand.value, Local):
                    self._users[operand.value.name].append((statement, place))

    def before(self, lowering: Lowering, statement: Statement, operands: list[Value]) -> None:
        """For an instruction of the user's own."""
        if statement.opcode in ("shl", "lshr", "ashr"):
            if (type := operands[0].type) in (Int(32), Int(64)):
                _test_below(lowering, operands[1], type.bits, shift_failure(type.bits))
        elif statement.opcode == "getelementptr" and len(operands) == 3:
            array = self._array_with_row(lowering, statement)
            if array and (access := min(self._accesses(statement), default="")):
                extent = shape_of(statement.type)[0][0]
                _test_below(lowering, operands[2], extent, row_failure(access, array.name, extent))

    def _accesses(self, address: Statement) -> Iterator[str]:
        """Those of the element, or of its own elements. To take its address is none."""
        for user, place in self._users[address.result]:
            if (user.opcode, place) in (("load", 0), ("store", 1)):
                yield "read" if user.opcode == "load" else "write"
            elif user.opcode == "getelementptr" and not place and len(user.operands) == 3:
                yield from self._accesses(user)

    def _array_with_row(self, lowering: Lowering, subscript: Statement) -> Variable | None:
        """The shared or local array, if a row of it is subscripted."""
        base, found = subscript.operands[0].value, None
        while found is None and isinstance(base, Local | Global | Statement):
            if isinstance(base, Global):
                found = self._linker.address(base.name)
            elif isinstance(base, Local):
                found, base = lowering.variables.get(base.name), self._makers.get(base.name)
            else:
                steps = base.opcode in ("getelementptr", "addrspacecast") and base.operands
                base = base.operands[0].value if steps else None
        if not isinstance(found, AddressOf) or subscript.operands[1].value not in (0, None):
            return None
        array, (row, item_size) = found.variable, shape_of(subscript.type)
        is_row = 0 < len(row) < len(array.shape) and array.shape[-len(row) :] == row
        is_own = array.space in (Space.SHARED, Space.LOCAL) and item_size == array.item_size
        return array if is_row and is_own else None


def _test_below(lowering: Lowering, given: Value, limit: int, failure: Failure) -> None:
    value = lowering.resize(given.one, given.type.bits, 64, signed=True)
    if not (isinstance(value, Imm) and value.bits < limit):
        lowering.emit(
            "check", value, guard=lowering.value("setp.ge.u64", value, limit), detail=failure
        )
