"""Whole families of PTX that simwarp does not implement, refused by name."""

from __future__ import annotations

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.lowering import Lowering, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Statement
from simwarp.ir import Failure

FAMILIES = {
    "fifth-generation tensor cores": "tcgen05",
    "thread-block clusters": "barrier.cluster mapa getctarank clusterlaunchcontrol st.async "
    "red.async",
    "bulk stores": "st.bulk",
    "texture and surface references": "istypep",
    "addresses that span several GPUs": "multimem",
}


def _refuse(family: str, mnemonics: str) -> None:
    @lowers(*mnemonics.split())
    def refuse(lowering: Lowering, statement: Statement) -> None:
        reason = f"{statement.spelling}: {family} are not supported"
        if statement.words[0] != "barrier" or not lowering.linker.outline.erases_groups:
            raise Refusal(reason)
        # Only a group that is a cluster comes here, so it is refused when one does.
        lowering.emit(lowering.opcode("trap"), [], [], detail=Failure(Kind.TRAP, reason))


for _family in FAMILIES.items():
    _refuse(*_family)
