"""LLVM's memory orders and AMDGPU's scopes, in the op table's words."""

from __future__ import annotations

import attrs

from simwarp.frontend.llvm.lowering import Lowering, lowers, malformed
from simwarp.frontend.llvm.syntax import Statement
from simwarp.frontend.ptx.symbols import Refusal

_ORDERS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
_WITHIN_A_WAVE = ("singlethread", "wavefront")
_SCOPES = {"": "sys", "agent": "gpu", **dict.fromkeys(("workgroup", *_WITHIN_A_WAVE), "cta")}


@attrs.frozen
class Ordering:
    acquires: bool
    releases: bool
    is_sequential: bool
    scope: str

    @staticmethod
    def of(statement: Statement) -> Ordering:
        """A compare-and-swap has two orders, and gets what either asks for."""
        orders = set(statement.words).intersection(_ORDERS)
        scope = statement.scope.removesuffix("one-as").removesuffix("-")
        if not orders:
            raise malformed(f"{statement.opcode} has no memory order")
        if scope not in _SCOPES:
            raise Refusal(f"the scope {scope} is not supported")
        both = not orders.isdisjoint(("acq_rel", "seq_cst"))
        facts = both or "acquire" in orders, both or "release" in orders, "seq_cst" in orders
        return Ordering(*facts, scope)

    def word(self, access: str = "") -> str:
        acquires, releases = self.acquires and access != "store", self.releases and access != "load"
        return ("relaxed", "acquire", "release", "acq_rel")[acquires + 2 * releases]

    def begin(self, lowering: Lowering, access: str = "") -> str:
        """Emits what must come before an access, and gives the words for that."""
        if self.is_sequential:
            self.fence(lowering)
        return f".{self.word(access)}.{_SCOPES[self.scope]}"

    def fence(self, lowering: Lowering) -> None:
        if self.scope not in _WITHIN_A_WAVE:  # whose accesses are in order anyway
            order = "sc" if self.is_sequential else self.word()
            lowering.emit(f"fence.{order}.{_SCOPES[self.scope]}")


@lowers("fence")
def fence(lowering: Lowering, statement: Statement) -> None:
    Ordering.of(statement).fence(lowering)
