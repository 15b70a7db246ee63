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
    precision: Reg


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

    def __init__(
        self, lowering: Lowering, operand: Node, sort: str, geometry: str = "", linear: bool = False
    ) -> None:
        if not isinstance(operand, Address) or len(operand.rest) != bool(geometry):
            raise Refusal(f"{lowering.spelling} takes a {sort} object, with no sampler")
        self._lowering, self.coordinates = lowering, operand.rest
        self._handle = lowering.read(operand.base or operand.offset, U64)
        (stray,) = emit(lowering, "tex.stray", self._handle)
        cure = f"pass what cudaCreate{sort.capitalize()}Object gave, and test its status"
        failure = Failure(Kind.INVALID_OPERAND, f"{{:#x}} is not a {sort} object", cure)
        emit(lowering, "tex.trap", self._handle, guard=stray, detail=failure)
        self.flags, *rest = emit(lowering, "ld.descriptor.v8.b32", self._handle)
        self.level_limits, self.border = rest[:3], rest[3:]
        test = ".".join(filter(None, ["tex.unsuited", sort, geometry, "linear" * linear]))
        unsuited, self.starts_between_levels = emit(lowering, test, self.flags)
        message = f"{lowering.spelling} is given an object of a kind that it cannot use"
        cure = "match the object's dimensions and layers; tex1Dfetch is for linear memory alone"
        emit(
            lowering,
            "tex.trap",
            guard=unsuited,
            detail=Failure(Kind.INVALID_OPERAND, message, cure),
        )

    def image(self, level: Operand | None = None) -> ImageRecord:
        """With no level, the one that a plain fetch reads."""
        lowering, record, offset = self._lowering, self._handle, RECORD_BYTES
        if level is not None:
            record, offset = lowering.value("tex.record", record, level), 0
        low, high, *rest = emit(lowering, "ld.descriptor.v8.b32", record, offset=offset)
        return ImageRecord(lowering.value("pack.b64.b32", low, high), tuple(rest[:3]), *rest[3:5])
