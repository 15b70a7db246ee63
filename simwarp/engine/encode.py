"""Encodes a flat program as the arrays that the engine interprets."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import CompileError
from simwarp.engine import state
from simwarp.engine.handlers import Variant, handler_addresses
from simwarp.ir import (
    AddressOf,
    Arg,
    Effect,
    Imm,
    Instruction,
    Opcode,
    Operand,
    Reg,
    Space,
    Special,
    Unit,
    Variable,
    Width,
)
from simwarp.ir.addresses import PACKED_BITS, RANK_SHIFT
from simwarp.ir.effects import LANE_EFFECTS, MEMORY_EFFECTS, Barrier, ClusterBarrier, Spin, Tally
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op
from simwarp.native.structs import address_of, aligned_bytes, view, view_array
from simwarp.native.units import entry_points
from simwarp.ops.table import Routine, run_body

MAX_ROWS = 65536
"""Values that a thread may hold at once."""
WARP_SPECIALS = tuple(Special)[:8]
"""These differ between warps, so they live in the registers. The rest are constants."""
_BY_EFFECT = {
    **dict.fromkeys(MEMORY_EFFECTS, state.MEMORY),
    Effect.COLLECTIVE: state.COLLECTIVE,
    Effect.BARRIER: state.BARRIER,
    Effect.FENCE: state.FENCE,
    Effect.ROUTINE: state.ROUTINE,
    Effect.HOST: state.HOST,
    Effect.NOTE: state.NOTE,
}
_BY_OP: dict[Op | None, int] = {
    Op.BRANCH: state.BRANCH,
    Op.JOIN: state.JOIN,
    Op.EXIT: state.EXIT,
    Op.JSR: state.CALL,
    Op.RETURN: state.RETURN,
    Op.SPIN: state.SPIN,
    Op.SPIN_ENTER: state.SPIN_ENTER,
}
_BARRIER_MODES = {
    None: state.SYNC,
    Tally.POPC: state.POPC,
    Tally.AND: state.ALL,
    Tally.OR: state.ANY,
}


@attrs.frozen(eq=False)
class Encoded:
    flat: Flat
    warp_size: int
    code: NDArray[Any]
    """Of `Instr`. It points into `tables`."""
    tables: tuple[NDArray[Any], ...]
    register_bytes: int
    register_offsets: Mapping[Reg, int]
    special_rows: NDArray[np.int32]
    constants: bytes
    launch_constants: Mapping[tuple[Arg | Special | AddressOf, Width], int]
    """The offsets, from the end of `constants`, of the rows that each launch fills in."""
    shared_addresses: Mapping[tuple[int, Width], int]
    """Likewise, of the rows with an address in the first block of a cluster."""
    placed: Mapping[Variable, int]
    """Addresses of shared and local variables, in their own spaces."""
    persistent: tuple[Variable, ...]
    """The global and constant variables that it names."""
    static_shared_bytes: int
    """Up to where dynamic shared memory starts."""
    local_bytes: int
    opcode_names: list[str]
    opcode_numbers: NDArray[np.intp]
    """For each pc an index into `opcode_names`, or its length for what is not counted."""

    def rows_of(self, pc: int) -> list[tuple[int, Width]]:
        """As `Instr.operands` and `Instr.widths`."""
        instr = view(state.Instr, address_of(self.code), pc)
        count = instr.outputs + instr.inputs
        offsets = view_array(np.int32, instr.operands, count).tolist()
        return list(zip(offsets, map(Width, view_array(np.uint8, instr.widths, count).tolist())))


def _place(variables: list[Variable], placed: dict[Variable, int]) -> int:
    """Packs one space's variables, the dynamic ones last. Returns where those start."""
    static = [variable for variable in variables if not variable.dynamic]
    if len(static) > 4000:
        raise CompileError(
            f"the kernel has {len(static)} variables in one space; the limit is 4000"
        )
    end = 0
    for number, variable in enumerate(static, 1):
        end += -end % variable.align
        placed[variable] = (number << PACKED_BITS) + end
        end += variable.size
    if dynamic := [variable for variable in variables if variable.dynamic]:
        end += -end % max(16, *(variable.align for variable in dynamic))
        placed |= dict.fromkeys(dynamic, ((len(static) + 1) << PACKED_BITS) + end)
    return end


def check_room_for_ranks(placed: Mapping[Variable, int]) -> None:
    """In a cluster, the rank takes some of the bits that number the shared variables."""
    if any(at >> RANK_SHIFT for variable, at in placed.items() if variable.space is Space.SHARED):
        most = (1 << RANK_SHIFT - PACKED_BITS) - 1
        raise CompileError(f"a kernel that uses clusters can have {most} shared variables")


class _Rows:
    """Gives each operand its offset."""

    def __init__(self, flat: Flat, lanes: int, placed: Mapping[Variable, int]) -> None:
        self.flat, self.lanes, self.placed = flat, lanes, placed
        self.sizes = {Width.DOUBLE: 8 * lanes, Width.WORD: 4 * lanes, Width.PRED: 8}
        self.starts, end = {}, 0
        for width, size in self.sizes.items():
            self.starts[width], end = end, end + size * flat.row_counts.get(width, 0)
        self.register_bytes = end + -end % 64
        self.specials: dict[Special, int] = {}
        self.constant_rows: dict[tuple[int | Arg | Special | AddressOf, Width], int] = {}
        self.shared_addresses: dict[tuple[int, Width], int] = {}
        self.constant_bytes = 0

    def offset(self, operand: Operand, width: Width) -> int:
        if isinstance(operand, Reg):
            return self.starts[width] + self.flat.rows[operand] * self.sizes[width]
        if operand in WARP_SPECIALS:
            assert isinstance(operand, Special) and width is Width.WORD
            if operand not in self.specials:
                self.specials[operand] = self.register_bytes
                self.register_bytes += self.sizes[Width.WORD]
            return self.specials[operand]
        key: int | Arg | Special | AddressOf
        if isinstance(operand, AddressOf) and operand.variable in self.placed:
            key = self.placed[operand.variable] + operand.offset
            if operand.variable.space is Space.SHARED:
                return self._row(self.shared_addresses, key, width)
        else:
            key = operand.bits if isinstance(operand, Imm) else operand
        return self._row(self.constant_rows, key, width)

    def _row(self, rows: dict[Any, int], key: object, width: Width) -> int:
        if (key, width) not in rows:
            self.constant_bytes += max(self.sizes[width], 64)
            rows[key, width] = -self.constant_bytes
        return rows[key, width]

    def constants(self) -> bytes:
        rows = bytearray(self.constant_bytes)
        for (key, width), offset in (*self.constant_rows.items(), *self.shared_addresses.items()):
            if isinstance(key, int):
                fill_row(rows, offset, width, self.lanes, key)
            elif key is Special.LANEID:
                lanes = np.arange(self.lanes, dtype=np.uint32).tobytes()
                rows[offset : offset + len(lanes) or None] = lanes
        return bytes(rows)


def fill_row(constants: bytearray, offset: int, width: Width, lanes: int, value: int) -> None:
    if width is Width.PRED:
        row = ((1 << lanes) - 1 if value else 0).to_bytes(8, "little")
    else:
        row = (value & ((1 << width) - 1)).to_bytes(width // 8, "little") * lanes
    constants[offset : offset + len(row) or None] = row


def _input_width(instruction: Instruction, place: int) -> Width:
    form, operand = instruction.opcode, instruction.inputs[place]
    own = (
        operand.width
        if isinstance(operand, Reg)
        else Width.WORD
        if isinstance(operand, Special)
        else None
    )
    if form.variadic:
        return own or Width.DOUBLE
    is_address = form.effect in MEMORY_EFFECTS and place == 0
    if is_address and form.space in (Space.SHARED, Space.LOCAL):
        return own or Width.WORD
    if form.op is Op.UNSET_LOCAL and place == 0:
        return own or Width.WORD
    if form.effect is Effect.COLLECTIVE and place == len(form.inputs) - 1:
        return own or Width.DOUBLE
    return form.inputs[place].width


def _widths(instruction: Instruction) -> list[Width]:
    """Of each operand. A mismatch is refused: a handler would run past the end of a row."""
    form, operands = instruction.opcode, (*instruction.outputs, *instruction.inputs)
    counts = len(instruction.outputs), len(instruction.inputs)
    if (len(operands) > state.MAX_OPERANDS and form.effect is Effect.COLLECTIVE) or not (
        form.variadic or counts == (len(form.outputs), len(form.inputs))
    ):
        raise CompileError(f"`{form}` has the wrong number of operands", instruction.span)
    widths = (
        [reg.width for reg in instruction.outputs]
        if form.variadic
        else [t.width for t in form.outputs]
    )
    widths += [_input_width(instruction, place) for place in range(counts[1])]
    for place, (operand, width) in enumerate(zip(operands, widths)):
        own = (
            operand.width
            if isinstance(operand, Reg)
            else Width.WORD
            if isinstance(operand, Special)
            else width
        )
        if own is not width or (
            width is Width.PRED
            and not form.variadic
            and (*form.outputs, *form.inputs)[place].bits > 1
        ):
            raise CompileError(
                f"operand {place + 1} of `{form}` has the wrong width", instruction.span
            )
    if instruction.guard and instruction.guard.width is not Width.PRED:
        raise CompileError(f"the guard of `{form}` is not a predicate", instruction.span)
    return widths


def _mode(instruction: Instruction, read: Container[Reg]) -> int:
    form = instruction.opcode
    if form.op is Op.PRINT:
        return not any(reg in read for reg in instruction.outputs)
    if isinstance(form.does, Barrier):
        return _BARRIER_MODES[form.does.tally] if form.does.waits else state.ARRIVE
    if isinstance(form.does, ClusterBarrier):
        return state.CLUSTER_WAIT if form.does.waits else state.CLUSTER_ARRIVE
    if form.effect is Effect.COLLECTIVE:
        return isinstance(instruction.inputs[-1], Imm | Arg)
    return isinstance(form.does, Spin) and form.does.waits


def routine_of(form: Opcode) -> tuple[Routine, int]:
    """With its address."""
    routine: Routine = run_body(form)
    return routine, entry_points(routine.module, *routine.unit)[routine.name]


def encode(flat: Flat, warp_size: int, concurrent: bool = False) -> Encoded:
    """`concurrent`: several host threads will run it at once."""
    if sum(flat.row_counts.values()) > MAX_ROWS:
        raise CompileError(f"`{flat.name}` holds more than {MAX_ROWS} values at once")
    named = {
        o.variable: None for i in flat.instructions for o in i.inputs if isinstance(o, AddressOf)
    }
    placed: dict[Variable, int] = {}
    shared_bytes = _place([v for v in named if v.space is Space.SHARED], placed)
    local = sorted((v for v in named if v.space is Space.LOCAL), key=lambda v: v.is_stack)
    local_bytes = _place(local, placed)
    if any(i.opcode.op in (Op.MAP_RANK, Op.RANK_OF) for i in flat.instructions):
        check_room_for_ranks(placed)

    rows = _Rows(flat, warp_size, placed)
    read = {reg for i in flat.instructions for reg in i.registers_read()}
    offsets: list[int] = []
    widths: list[int] = []
    records: list[dict[str, int]] = []
    variants: dict[int, Variant] = {}
    for pc, instruction in enumerate(flat.instructions):
        form, own = instruction.opcode, _widths(instruction)
        last = instruction.offset
        plain = state.GUARDED_LANES if instruction.guard else state.LANES
        record = {
            "kind": _BY_OP[form.op]
            if form.effect is Effect.CONTROL
            else _BY_EFFECT.get(form.effect, plain),
            "guard": rows.offset(instruction.guard, Width.PRED)
            if instruction.guard
            else state.NO_GUARD,
            "flip": -instruction.negated,
            "operands": 4 * len(offsets),
            "widths": len(widths),
            "target": flat.targets.get(pc, 0),
            "join": flat.joins.get(pc, state.NO_JOIN),
            "pc": pc,
            "outputs": len(instruction.outputs),
            "inputs": len(instruction.inputs),
            "mode": _mode(instruction, read),
            "reaches_peers": form.does.reaches_peers,
        }
        if form.effect in MEMORY_EFFECTS:
            record |= {
                "space": form.space,
                "size": form.access_size,
                "writes": form.effect is not Effect.LOAD,
            }
            shared_by_threads = (
                concurrent and form.effect is Effect.ATOMIC and form.space is not Space.SHARED
            )
            variants[pc] = Variant(form, warp_size, own[len(form.outputs)], shared_by_threads)
        elif form.effect in LANE_EFFECTS:
            variants[pc] = Variant(form, warp_size)
        elif isinstance(form.does, Barrier):
            if record["mode"] == state.SYNC and instruction.inputs == (Imm(0), Imm(0)):
                record["target"] = state.SYNCTHREADS
        elif form.effect is Effect.ROUTINE:
            routine, handler = routine_of(form)
            record |= {
                "handler": handler,
                "mode": routine.mode,
                "target": routine.detail,
                "space": form.space,
            }
            if routine.helper:
                last = rows.offset(Imm(routine.helper()), Width.DOUBLE)
        offsets += [*map(rows.offset, (*instruction.outputs, *instruction.inputs), own), last]
        widths += own
        records.append(record)

    handlers = handler_addresses(variants.values())
    for pc, variant in variants.items():
        records[pc]["handler"] = handlers[variant]
    tables = np.array(offsets, np.int32), np.array(widths, np.uint8)
    layout = np.dtype(state.Instr)
    code = aligned_bytes(len(records) * layout.itemsize).view(layout)
    for name in layout.names or ():
        code[name] = [record.get(name, 0) for record in records]
    code["operands"] += address_of(tables[0])
    code["widths"] += address_of(tables[1])

    markers = {i.opcode for i in flat.instructions if i.opcode.unit is Unit.NONE}
    names = sorted({i.opcode.name for i in flat.instructions if i.opcode not in markers})
    numbers = {name: number for number, name in enumerate(names)}
    return Encoded(
        flat=flat,
        warp_size=warp_size,
        code=code,
        tables=tables,
        register_bytes=rows.register_bytes,
        register_offsets={reg: rows.offset(reg, reg.width) for reg in flat.rows},
        special_rows=np.array(
            [rows.specials.get(special, -1) for special in WARP_SPECIALS], np.int32
        ),
        constants=rows.constants(),
        launch_constants={
            (key, width): offset
            for (key, width), offset in rows.constant_rows.items()
            if not isinstance(key, int) and key is not Special.LANEID
        },
        shared_addresses=rows.shared_addresses,
        placed=placed,
        persistent=tuple(sorted((v for v in named if v not in placed), key=lambda v: v.space)),
        static_shared_bytes=shared_bytes,
        local_bytes=local_bytes + -local_bytes % 32,
        opcode_names=names,
        opcode_numbers=np.array(
            [numbers.get(i.opcode.name, len(names)) for i in flat.instructions], np.intp
        ),
    )
