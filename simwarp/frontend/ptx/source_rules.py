"""Tests for what C++ forbids and PTX allows, in the user's own lines of a `-G` form."""

from __future__ import annotations

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.frame import statements
from simwarp.frontend.ptx.lowering import Lowering
from simwarp.frontend.ptx.rows import Rows
from simwarp.frontend.ptx.syntax import Address, Name, Scope, Statement
from simwarp.ir import TYPES, Failure, Operand
from simwarp.ir.types import U32
from simwarp.toolchains.libraries import is_library

_SHIFT_HELP = "C++ leaves that undefined: test the count first, or shift a wider type"
_ROW_HELP = "keep each index within its own extent, or walk the array with a pointer"


def shift_failure(bits: int) -> Failure:
    """Its input is the count."""
    return Failure(Kind.INVALID_OPERAND, f"a shift of {bits} bits by {{}}", _SHIFT_HELP)


def row_failure(access: str, array: str, extent: int) -> Failure:
    """Its input is the index."""
    message = f"{access} at index {{}} of a row of {array}, which has indices 0 to {extent - 1}"
    return Failure(Kind.OUT_OF_BOUNDS, message, _ROW_HELP)


class SourceRules:
    def __init__(self, lowering: Lowering, body: Scope) -> None:
        code = [s for s in statements(body) if s.operands]
        self._lowering, self._rows = lowering, Rows(lowering, code)
        # A shift of 128 bits is made of shifts of 64 by the count and by the count less 64.
        counts = {s.operands[-1] for s in code if s.words[0] in ("shl", "shr")}
        self._shifts_pairs = any(
            s.operands[0] in counts and (s.words[0], s.operands[-1]) in (("sub", 64), ("add", -64))
            for s in code
        )

    def before(self, statement: Statement) -> None:
        if statement.line is None or is_library(statement.line.file) or statement.guard:
            return
        match statement.words, statement.operands:
            case ("shl" | "shr", type), (_, _, Name() as count) if type in TYPES:
                if not self._is_inline_assembly(statement):
                    self._test_shift(TYPES[type].bits, count)
            case (("ld", *_), (_, Address() as at)) | (("st", *_), (Address() as at, _)):
                access = "read" if statement.words[0] == "ld" else "write"
                for name, index, extent in self._rows.indices(at, statement.line):
                    self._check(index, extent, row_failure(access, name, extent))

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
            lowering = self._lowering
            wide = lowering.value("cvt.s64.s32", lowering.read(count, U32))
            self._check(wide, bits, shift_failure(bits))
