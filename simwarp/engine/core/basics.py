"""Operands, events, faults and memory of the engine's own."""

from simwarp.engine.state import INVALID_OPERAND, OUT_OF_MEMORY, Instr, Warp, Worker
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import at, call, calloc, free, shift_right
from simwarp.native.structs import Int64s, UInt32s


@inlined
def row(warp: Warp, instr: Instr, place: int) -> int:
    """Address of an operand's row. Outputs come first."""
    offset = instr.operands[place]
    return offset + (warp.constants if offset < 0 else warp.registers)


@jitted
def lane_value(warp: Warp, instr: Instr, place: int, lane: int) -> int:
    """An operand's bits in one lane, extended by zeros."""
    start, width = row(warp, instr, place), instr.widths[place]
    if width == 32:
        return at(UInt32s, start)[lane]
    if width == 64:
        return at(Int64s, start)[lane]
    return (at(Int64s, start)[0] >> lane) & 1


@jitted
def store_lane(start: int, width: int, lane: int, value: int) -> None:
    if width == 32:
        at(UInt32s, start)[lane] = value
    elif width == 64:
        at(Int64s, start)[lane] = value
    else:
        bits = at(Int64s, start)
        bits[0] = bits[0] & ~(1 << lane) | (value & 1) << lane


@inlined
def set_lane_value(warp: Warp, instr: Instr, place: int, lane: int, value: int) -> None:
    store_lane(row(warp, instr, place), instr.widths[place], lane, value)


@inlined
def notify(warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    watcher = warp.worker.watchers
    while watcher:
        if watcher.on_event:
            call(watcher.on_event, watcher, warp, instr, lanes, event)
        watcher = watcher.next


@rare
def stop(warp: Warp, instr: Instr, lanes: int, status: int) -> None:
    """Sends the engine back to Python once this instruction returns."""
    worker = warp.worker
    worker.status = status
    worker.stopped_warp = warp
    worker.stopped_pc = instr.pc
    worker.stopped_lanes = lanes


@rare
def complain(warp: Warp, instr: Instr, lanes: int, complaint: int, value: int) -> None:
    """Stops with one of the `complaints` in the instruction's definition."""
    warp.worker.complaint = complaint
    warp.worker.bad_address = value
    stop(warp, instr, lanes, INVALID_OPERAND)


@rare
def allocate(worker: Worker, size: int) -> int:
    """Zeroed, aligned memory that lasts the launch. On failure 0, and the engine stops."""
    memory = calloc(1, size + 72)
    if memory == 0:
        worker.status = OUT_OF_MEMORY
        return 0
    at(Int64s, memory)[0] = worker.allocations
    worker.allocations = memory
    return (memory + 71) & -64


@jitted
def free_allocations(worker: Worker) -> None:
    while worker.allocations:
        memory = worker.allocations
        worker.allocations = at(Int64s, memory)[0]
        free(memory)


@inlined
def mix(state: int, value: int) -> int:
    """One step of a 64-bit hash."""
    state = (state ^ value) * 0x2545F4914F6CDD1D + 0x632BE59BD9B4E019
    return state ^ shift_right(state, 29)


@jitted
def random_bits(worker: Worker) -> int:
    """31 bits from the seed's stream."""
    worker.random = mix(worker.random, 1)
    return shift_right(worker.random, 33)
