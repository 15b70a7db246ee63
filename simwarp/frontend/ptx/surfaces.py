"""Surface accesses, as ordinary ones at an address that the descriptor gives."""

from __future__ import annotations

from collections.abc import Sequence

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.descriptors import Descriptor, emit, geometry_in, vector_of
from simwarp.frontend.ptx.lowering import Lowering, Source, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Node, Statement
from simwarp.ir import Failure, Imm, Opcode, Operand, Reg
from simwarp.ir.types import S32
from simwarp.ops.descriptors import axes_of, is_layered

_MODES = ("trap", "clamp", "zero")
_CURE = (
    "x counts bytes, not elements: guard the access, or pass cudaBoundaryModeClamp or "
    "cudaBoundaryModeZero"
)


def _trap(lowering: Lowering, form: Opcode, inside: Reg, values: Sequence[Operand]) -> None:
    """`values` are the three coordinates and the three extents."""
    verb, size = "read" if form.outputs else "write", form.access_size
    message = (
        f"{verb} of {size} byte{'s' * (size != 1)} at x = {{}}, y = {{}}, z = {{}} "
        "of a surface of {} x {} x {} elements"
    )
    wide = [emit(lowering, "tex.widen", each)[0] for each in values]
    failure = Failure(Kind.OUT_OF_BOUNDS, message, _CURE)
    emit(lowering, "tex.trap", *wide, guard=inside, negated=True, detail=failure)


def _access(
    lowering: Lowering,
    statement: Statement,
    mnemonic: str,
    surface: Node,
    results: list[Source],
    values: list[Source],
) -> None:
    _, unit, *words = statement.words
    geometry = geometry_in(lowering, words)
    mode = next((word for word in words if word in _MODES), "trap")
    if unit == "p" and mnemonic != "red":
        raise Refusal(f"{statement.spelling}: formatted surface stores are not supported")
    kept = [word for word in words if word not in (geometry, mode)]
    form = lowering.opcode(".".join([mnemonic, "global", *kept]))
    rejoin = lowering.branch_on_guard()
    descriptor = Descriptor(lowering, surface, "surface", geometry)
    layered = is_layered(geometry)
    given = vector_of(lowering, descriptor.coordinates[0], axes_of(geometry) + layered)
    read = [lowering.read(each, S32) for each in given]
    place = [*read[layered:], Imm(0), Imm(0)][: 3 - layered] + read[:layered]
    image = descriptor.image()
    spelling = "surface.place" + ".clamp" * (mode == "clamp") + ".texels" * (unit == "p")
    spelling += ".layered" * layered
    layout = descriptor.flags, image.address, image.pitch
    address, inside = emit(lowering, spelling, *layout, form.access_size, *image.extent, *place)
    if mode == "trap":
        _trap(lowering, form, inside, [*place, *image.extent])
    else:
        for cell in (lowering.written(each, form.element, True) for each in results):
            emit(lowering, f"mov.b{cell.width}", 0, outputs=[cell])
        lowering.guard = inside
    lowering.apply(form, results, [address, *values])
    rejoin()


@lowers("suld.b")
def load(lowering: Lowering, statement: Statement) -> None:
    results, surface = expect_operands(statement, 2)
    _access(lowering, statement, "ld", surface, lowering.spread([results]), [])


@lowers("sust.b", "sust.p", "sured.b", "sured.p")
def store(lowering: Lowering, statement: Statement) -> None:
    surface, values = expect_operands(statement, 2)
    mnemonic = "st" if statement.words[0] == "sust" else "red"
    _access(lowering, statement, mnemonic, surface, [], [values])
