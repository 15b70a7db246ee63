"""Tests for what C++ forbids and PTX allows, in the user's own lines of a `-G` form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.frame import address_taken, statements
from simwarp.frontend.ptx.lowering import Lowering
from simwarp.frontend.ptx.syntax import Address, Name, Node, Scope, Statement
from simwarp.ir import TYPES, Failure, Operand, Space, Variable
from simwarp.ir.types import U32, U64
from simwarp.toolchains.messages import is_library

_SHIFT_HELP = "C++ leaves that undefined: test the count first, or shift a wider type"


class SourceRules:
    def __init__(self, lowering: Lowering, body: Scope, named: Container[str]) -> None:
        """`named` are the registers that hold variables of the source."""
        self._lowering, self._named = lowering, named
        code = [s for s in statements(body) if s.operands and isinstance(s.operands[0], Name)]
        writes = Counter(statement.operands[0] for statement in code)
        self._definitions = {s.operands[0]: s for s in code if writes[s.operands[0]] == 1}
        # A shift of 128 bits is made of shifts of 64 by the count and by the count less 64.
        self._shifts_pairs = any(
            s.words == ("add", "s32") and s.operands[2:] == (-64,) for s in code
        )

    def before(self, statement: Statement) -> None:
        if statement.line is None or is_library(statement.line.file) or statement.guard:
            return
        match statement.words, statement.operands:
            case ("shl" | "shr", type), (_, _, Name() as count) if type in TYPES:
                if not self._is_inline_assembly(statement):
                    self._test_shift(TYPES[type].bits, count)
            case (("ld", *_), (_, Address() as at)) | (("st", *_), (Address() as at, _)):
                self._test_row(at, "read" if statement.words[0] == "ld" else "write")

    def _is_inline_assembly(self, statement: Statement) -> bool:
        text, start = (
            self._lowering.linker.outline.text.content,
            self._lowering.unit.routine.position,
        )
        begun = text.rfind("// begin inline asm", start, statement.position)
        return begun >= 0 and text.find("// end inline asm", begun, statement.position) < 0

    def _check(self, value: Operand, limit: int, failure: Failure) -> None:
        lowering = self._lowering
        broken = lowering.value("setp.ge.u64", value, limit)
        lowering.builder.emit(lowering.opcode("check"), value, guard=broken, detail=failure)

    def _test_shift(self, bits: int, count: Name) -> None:
        if bits == 32 or (bits == 64 and not self._shifts_pairs):
            lowering, message = self._lowering, f"a shift of {bits} bits by {{}}"
            wide = lowering.value("cvt.s64.s32", lowering.read(count, U32))
            self._check(wide, bits, Failure(Kind.INVALID_OPERAND, message, _SHIFT_HELP))

    def _made_by(self, node: Node | None) -> Statement | None:
        """Not for a pointer variable, with which the source may walk a whole array."""
        is_temporary = isinstance(node, Name) and node.text not in self._named
        return self._definitions.get(node) if node and is_temporary else None

    def _sum(self, node: Node | None) -> tuple[Node, ...]:
        made = self._made_by(node)
        return made.operands[1:] if made and made.words == ("add", "s64") else ()

    def _scaled(self, node: Node) -> tuple[Node, int]:
        """As an index and the bytes of a step."""
        made = self._made_by(node)
        match made and (made.words[0], *made.operands[1:]):
            case "shl", Name() as index, int(shift) if 0 <= shift < 32:
                return index, 1 << shift
            case "mul", Name() as index, int(step) if made and made.words[1] == "lo":
                return index, step
        return node, 1

    def _array(self, node: Node) -> Variable | None:
        made, lowering = self._made_by(node), self._lowering
        if made and lowering.frame and (taken := address_taken(made)):
            return lowering.frame.place(taken.offset).variable
        if made and made.words[:2] == ("cvta", "shared"):
            moved = self._made_by(made.operands[1])
            symbol = moved.operands[1] if moved and moved.words[0] == "mov" else None
            found = lowering.find(symbol.text) if isinstance(symbol, Name) else None
            return found if isinstance(found, Variable) and found.space is Space.SHARED else None
        return None

    def _row(self, node: Node | None) -> tuple[Variable, int] | None:
        """The array and the bytes of a row, if this is the start of `array[i]` or `array[i][j]`."""
        if len(terms := self._sum(node)) != 2:
            return None
        index, step = self._scaled(terms[1])
        outer = self._row(terms[0])
        array = outer[0] if outer else self._array(terms[0])
        if array is None or array.dynamic or not isinstance(index, Name):
            return None
        widened = self._definitions.get(index)
        whole = outer[1] if outer else array.size
        is_index = widened is not None and widened.words[0] == "cvt"
        return (array, step) if is_index and 1 < step <= whole and whole % step == 0 else None

    def _test_row(self, at: Address, access: str) -> None:
        """Each index of `array[i][j]` but the first, which the array's own bounds cover."""
        node: Node | None = at.base
        while len(terms := self._sum(node)) == 2 and (row := self._row(terms[0])):
            (array, size), (index, step) = row, self._scaled(terms[1])
            if (
                not isinstance(index, Name)
                or size % step
                or step == size
                or not 0 <= at.offset < step
            ):
                return
            message = (
                f"{access} at index {{}} of a row of {array.name}, "
                f"which has indices 0 to {size // step - 1}"
            )
            cure = "keep each index within its own extent, or walk the array with a pointer"
            value = self._lowering.read(index, U64)
            self._check(value, size // step, Failure(Kind.OUT_OF_BOUNDS, message, cure))
            node = terms[0]
