"""Reading the descriptor behind a texture or surface object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.lowering import Lowering, Source
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Address, Node
from simwarp.ir import Failure, Operand, Reg
from simwarp.ir.types import U64
from simwarp.ops.descriptors import GEOMETRIES, RECORD_BYTES


class ImageRecord(NamedTuple):
    address: Reg
    extent: tuple[Reg, ...]
    pitch: Reg


def emit(lowering: Lowering, spelling: str, *inputs: Operand | int, **fields: Any) -> list[Reg]:
    """With fresh outputs. The statement's guard must be a branch by now."""
    return list(lowering.builder.emit(lowering.opcode(spelling), *inputs, **fields))


def geometry_in(lowering: Lowering, words: Sequence[str]) -> str:
    for word in words:
        if word in GEOMETRIES:
            return word
        if word in ("2dms", "a2dms"):
            raise Refusal(f"{lowering.spelling}: multisample textures are not supported")
    raise lowering.unsupported()


def vector_of(lowering: Lowering, node: Node, count: int) -> list[Source]:
    """PTX pads three elements to four."""
    items = lowering.spread([node])
    if len(items) < count:
        raise Refusal(f"{lowering.spelling} needs a vector of {count} here")
    return items[:count]


class Descriptor:
    """`sort` is `texture` or `surface`. With a geometry, the object must suit that too."""

    def __init__(self, lowering: Lowering, operand: Node, sort: str, geometry: str = "") -> None:
        if not isinstance(operand, Address) or len(operand.rest) != bool(geometry):
            raise Refusal(f"{lowering.spelling} takes a {sort} object, with no sampler")
        self._lowering = lowering
        self.handle = lowering.read(operand.base or operand.offset, U64)
        self.coordinates = operand.rest
        (stray,) = emit(lowering, "tex.stray", self.handle)
        cure = f"pass what cudaCreate{sort.capitalize()}Object gave, and test its status"
        failure = Failure(Kind.INVALID_OPERAND, f"{{:#x}} is not a {sort} object", cure)
        emit(lowering, "trap", self.handle, guard=stray, detail=failure)
        self.flags, *rest = emit(lowering, "ld.descriptor.v8.b32", self.handle)
        self.level_limits, self.border = rest[:3], rest[3:]
        (unsuited,) = emit(lowering, f"tex.unsuited.{sort}.{geometry}".rstrip("."), self.flags)
        message = f"{lowering.spelling} is given an object that is no {geometry} {sort}"
        cure = "use the function that matches the object's dimensions and layers"
        failure = Failure(Kind.INVALID_OPERAND, message.replace("  ", " "), cure)
        emit(lowering, "trap", guard=unsuited, detail=failure)

    def image(self, level: Operand | None = None) -> ImageRecord:
        lowering = self._lowering
        record = emit(lowering, "tex.record", self.handle, level)[0] if level else self.handle
        low, high, *rest = emit(lowering, "ld.descriptor.v8.b32", record, offset=RECORD_BYTES)
        return ImageRecord(lowering.value("pack.b64.b32", low, high), tuple(rest[:3]), rest[3])
