"""`%tid`, `%clock` and the other registers that PTX predefines."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Name
from simwarp.ir import AddressOf, Arg, Imm, Operand, Space, Special, Type, Variable

if TYPE_CHECKING:
    from simwarp.frontend.ptx.lowering import Lowering

WORKSPACE = Arg(0, 8)
"""The parameter buffer starts with the address of the memory that a grid barrier counts in."""
RESERVED_SHARED = Variable(
    "the scratch memory of cooperative groups", Space.SHARED, 288, 16, races_by_design=True
)
"""What tiles of several warps synchronize through."""

_FIXED: dict[str, Operand] = {special.value: special for special in Special} | {
    **dict.fromkeys(("tid.w", "ntid.w", "ctaid.w", "nctaid.w"), Imm(0)),
    "nwarpid": Imm(64),
    "gridid": Imm(1),
    "reserved_smem_offset_1": AddressOf(RESERVED_SHARED),
}
_IN_CLUSTERS = {
    "clusterid": ("div.u32", "ctaid"),
    "nclusterid": ("div.u32", "nctaid"),
    "cluster_ctaid": ("rem.u32", "ctaid"),
}
"""Each comes from another register and the cluster's size along the axis."""
_CLOCKS = {"clock": "clock", "globaltimer": "clock.nanoseconds"}


def special_register(lowering: Lowering, name: Name, type: Type) -> Operand:
    text = name.text[1:] if name.text[0] == "%" else ""
    if text == Special.IS_EXPLICIT_CLUSTER.value and type.bits == 1:
        return lowering.value("setp.ne.u32", Special.IS_EXPLICIT_CLUSTER, 0)
    found = _fixed(lowering, text) or _clock(lowering, text, type) or _lane_mask(lowering, text)
    if found is not None and type.is_integer and not name.offset:
        return found
    if re.match(r"pm\d|reserved_smem|aggr_smem|current_graph", text) or found is not None:
        raise Refusal(f"{name.text} is not supported in {lowering.spelling}")
    raise Refusal(f"{name.text} is not declared")


def _fixed(lowering: Lowering, text: str) -> Operand | None:
    stem, _, axis = text.partition(".")
    if axis == "w" and (stem in _IN_CLUSTERS or stem == "cluster_nctaid"):
        return Imm(0)
    if axis in ("x", "y", "z") and stem in _IN_CLUSTERS:
        spelling, whole = _IN_CLUSTERS[stem]
        return lowering.value(spelling, _FIXED[f"{whole}.{axis}"], _FIXED[f"cluster_nctaid.{axis}"])
    if text in ("envreg1", "envreg2"):
        lowering.unit.cooperative = True
        return Arg(WORKSPACE.offset + 4 * (text == "envreg1"), 4)
    return Imm(0) if re.fullmatch(r"envreg([12]?\d|3[01])", text) else _FIXED.get(text)


def _clock(lowering: Lowering, text: str, type: Type) -> Operand | None:
    if not re.fullmatch("clock(64|_hi)?|globaltimer(_lo|_hi)?", text):
        return None
    now = lowering.value(_CLOCKS[re.sub("64|_..", "", text)])
    if text.endswith("_hi"):
        now = lowering.value("shr.u64", now, 32)
    return now if type.bits == 64 else lowering.value("cvt.u32.u64", now)


def _lane_mask(lowering: Lowering, text: str) -> Operand | None:
    relation = text.removeprefix("lanemask_")
    if relation == text or relation not in ("eq", "lt", "le", "gt", "ge"):
        return None
    first = {"eq": 1, "ge": -1, "lt": -1, "gt": -2, "le": -2}[relation]
    mask = lowering.value("shl.b32", first, Special.LANEID)
    return lowering.value("not.b32", mask) if relation in ("lt", "le") else mask
