"""Whole families of PTX that simwarp does not implement, refused by name."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import Lowering, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Statement

FAMILIES = {
    "fifth-generation tensor cores": "tcgen05",
    "cancelled launches of clusters": "clusterlaunchcontrol",
    "bulk stores": "st.bulk",
    "texture and surface references": "istypep",
    "addresses that span several GPUs": "multimem",
}


def _refuse(family: str, mnemonics: str) -> None:
    @lowers(*mnemonics.split())
    def refuse(lowering: Lowering, statement: Statement) -> None:
        raise Refusal(f"{statement.spelling}: {family} are not supported")


for _family in FAMILIES.items():
    _refuse(*_family)
