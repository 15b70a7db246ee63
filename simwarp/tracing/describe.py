"""Describes a launch's instructions and arrays for its trace.

PTX moves floats as untyped bits, so a value is shown as a float if anything that it is copied
from or to is one.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping, Sequence

from simwarp import ir
from simwarp.analysis.classes import Classes
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.encode import Encoded
from simwarp.ir import Effect, Reg, Type
from simwarp.ir.addresses import WINDOWS
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.ir.operations import Op
from simwarp.tracing.code import Action, Array, Instruction, Operand, dtype_named

_FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "tf32": "float32"}
_FLOATS |= {"f64": "float64", "f16x2": "float16x2", "bf16x2": "bfloat16x2", "f32x2": "float32x2"}
_HALVES = ("float16", "bfloat16")
_NOTED = {"complex64": "float32", "complex128": "float64"}
_ACTIONS: dict[Effect | Op | None, Action] = {
    Effect.LOAD: "load",
    Effect.STORE: "store",
    Effect.ATOMIC: "atomic",
    Effect.BARRIER: "barrier",
    Effect.NOTE: "note",
    Effect.CROSS_LANE: "warp",
    Effect.COLLECTIVE: "warp",
    Op.BRANCH: "branch",
    Op.EXIT: "branch",
    Op.SHUFFLE: "shuffle",
}


def is_recorded(instruction: ir.Instruction) -> bool:
    """Joins, spins and checks are the engine's own markers."""
    form = instruction.opcode
    if form.op in (Op.OVERWRITE, Op.FORGET):
        return False
    return form.unit is not ir.Unit.NONE or form.effect not in (Effect.CONTROL, Effect.HOST)


def _action(form: ir.Opcode) -> Action:
    return _ACTIONS.get(form.op) or _ACTIONS.get(form.effect, "")


def _copied(instruction: ir.Instruction) -> list[int]:
    """The places of the operands whose bits the instruction only moves."""
    form, outputs = instruction.opcode, len(instruction.outputs)
    if form.effect is Effect.LOAD:
        return list(range(outputs))
    if form.effect is Effect.STORE:
        return list(range(1, len(instruction.inputs)))
    if form.op is Op.SELECT:
        return [0, 1, 2]
    return [0, 1] if form.op in (Op.MOV, Op.SHUFFLE) else []


def _packed(instruction: ir.Instruction) -> tuple[ir.Operand, list[Reg]] | None:
    """The word that it makes of two halves, or parts into them, and those that are registers."""
    form, outputs, inputs = instruction.opcode, instruction.outputs, instruction.inputs
    bits = sorted(type.bits for type in (*form.outputs, *form.inputs))
    if form.op not in (Op.PACK, Op.UNPACK) or bits != [16, 16, 32]:
        return None
    (whole,), halves = (outputs, inputs) if form.op is Op.PACK else (inputs, outputs)
    return whole, [half for half in halves if isinstance(half, Reg)]


def _plain_dtype(type: Type) -> str:
    if type.bits == 1:
        return "bool"
    signed = type.is_signed or type.name == f"b{type.bits}"
    return _FLOATS.get(type.name, f"{'' if signed else 'u'}int{type.bits}")


def _known_dtype(region: NamedRegion) -> str | None:
    dtype = None if region.array is None else region.array.dtype
    if dtype is None or dtype.itemsize > (16 if dtype.kind == "c" else 8):
        return None
    if dtype.names == ("x", "y") and dtype[0] == dtype[1] and dtype[0].name in _HALVES:
        return f"{dtype[0].name}x2" if dtype.itemsize == 4 else None
    return dtype.name if dtype.kind in "biufc" or dtype.name == "bfloat16" else None


class Description:
    def __init__(
        self,
        encoded: Encoded,
        regions: Sequence[NamedRegion],
        touched: Mapping[int, NamedRegion],
        copies: Container[int] = (),
    ) -> None:
        """By pc: a region that each access reached, and the asynchronous copies."""
        self._copies = copies
        self._flat = encoded.flat
        self._alike = Classes[Hashable]()
        self._sizes: dict[NamedRegion, int] = {}
        evidence: list[tuple[Hashable, str]] = []
        for pc, instruction in enumerate(self._flat.instructions):
            form, operands = instruction.opcode, (*instruction.outputs, *instruction.inputs)
            group: list[Hashable] = [operands[place] for place in _copied(instruction)]
            group = [(pc,), *(operand for operand in group if isinstance(operand, Reg))]
            evidence += [
                (operand, _FLOATS[type.name])
                for operand, type in zip(operands, (*form.outputs, *form.inputs))
                if type.name in _FLOATS and isinstance(operand, Reg)
            ]
            if region := touched.get(pc):
                type = form.element
                self._sizes[region] = min(self._sizes.get(region, 8), type.size)
                group.append((region, type.size))
                if type.name in _FLOATS:
                    evidence.append(((region, type.size), _FLOATS[type.name]))
            for member in group[1:]:
                self._alike.unite(group[0], member)
        evidence += [((a, a.item_size), name) for a in regions if (name := _known_dtype(a))]
        evidence += [((a, 4), f"{name}x2") for a in regions if (name := _known_dtype(a)) in _HALVES]
        self._dtypes = {self._alike.find(member): name for member, name in evidence}
        for whole, halves in filter(None, map(_packed, self._flat.instructions)):
            self._share_types(self._alike.find(whole), [*map(self._alike.find, halves)])

    def _share_types(self, whole: Hashable, halves: Sequence[Hashable]) -> None:
        for half in halves:
            if self._dtypes.get(half) in _HALVES:
                self._dtypes.setdefault(whole, f"{self._dtypes[half]}x2")
        if (part := self._dtypes.get(whole, "").removesuffix("x2")) in _HALVES:
            for half in halves:
                self._dtypes.setdefault(half, part)

    def _dtype(self, member: Hashable, size: int) -> str:
        name = self._dtypes.get(self._alike.find(member), "")
        fits = name and dtype_named(name).itemsize == size and dtype_named(name).kind not in "bc"
        return name if fits else f"int{8 * size}"

    def instruction(self, pc: int, widths: Sequence[int]) -> Instruction:
        source, text = self._flat.instructions[pc], self._flat.text(pc)
        form, count, note = source.opcode, len(source.outputs), source.detail
        types, copied = (*form.outputs, *form.inputs), _copied(source)
        operands = []
        for place, (operand, width) in enumerate(zip((*source.outputs, *source.inputs), widths)):
            if isinstance(note, ir.Note):
                dtype = _NOTED.get(note.dtype, note.dtype)
            elif form.variadic or types[place].bits > width:
                dtype = "bool" if width == 1 else f"uint{width}"
            elif place in copied and types[place].is_integer:
                dtype = self._dtype((pc,), types[place].size)
            elif _packed(source) and isinstance(operand, Reg):
                dtype = self._dtype(operand, types[place].size)
            else:
                dtype = _plain_dtype(types[place])
            operands.append(Operand(self._flat.operand(operand), dtype, width))
        variable = note.name if isinstance(note, ir.Note) else ""
        accesses = form.effect in MEMORY_EFFECTS
        return Instruction(
            opcode=form.name,
            text=f"{variable} = {', '.join(o.name for o in operands)}" if variable else text,
            file=source.span.file,
            line=source.span.line,
            action="copy" if pc in self._copies else _action(form),
            guarded=source.guard is not None,
            outputs=tuple(operands[:count]),
            inputs=tuple(operands[count:]),
            variable=variable,
            window=WINDOWS.get(form.space, 0) if accesses else 0,
            offset=source.offset,
            size=form.access_size if accesses else 0,
        )

    def array(self, own: NamedRegion, region: NamedRegion) -> Array:
        """`region` is that of the same variable in the cluster's first block."""
        known = _known_dtype(region)
        size = region.item_size if region.item_size in (1, 2, 4, 8) else self._sizes.get(region, 4)
        packed = (
            region.array if known and region.array is not None and region.array.flags.forc else None
        )
        return Array(
            name=region.name,
            space=region.space_name,
            start=own.start,
            size=region.size,
            dtype=known or self._dtype((region, size), size),
            shape=() if packed is None else packed.shape,
            order="F" if packed is not None and packed.flags.fnc else "C",
            rank=own.rank,
        )
