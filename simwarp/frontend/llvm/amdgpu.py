"""The intrinsics of AMD's GPUs: indices, barriers, moves between lanes, and buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from simwarp.frontend.llvm import buffers
from simwarp.frontend.llvm.floats import name_of, through_native
from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic, malformed
from simwarp.frontend.llvm.types import BUFFER, Pointer
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Imm, Operand, Reg, Special

_PREFIX = "llvm.amdgcn."
_DPP_CONTROLS = {
    *range(0x100),
    *(family + n for family in (0x100, 0x110, 0x120) for n in range(1, 16)),
    *(0x130, 0x134, 0x138, 0x13C, *range(0x140, 0x144), *range(0x150, 0x160)),
}
_APPROXIMATED = {"rcp": "rcp.rn", "sqrt": "sqrt.rn", "exp2": "libm.exp2", "log": "libm.log2"}
_DATA_FORMAT, _ADDS_LANE = 0xF << 15, 1 << 23
"""In a descriptor's last word."""
_SWIZZLED = 1 << 3
"""Among the flags of an access."""


@intrinsic(_PREFIX, " ".join(f"work{unit}.id.{a}" for unit in ("item", "group") for a in "xyz"))
def index(lowering: Lowering, call: Call) -> Cells:
    return (Special(f"{'tid' if 'item' in call.name else 'ctaid'}.{call.name[-1]}"),)


@intrinsic(_PREFIX, "wavefrontsize")
def wave_size(lowering: Lowering, call: Call) -> Cells:
    return (Imm(64),)


@intrinsic(_PREFIX, "s.barrier")
def barrier(lowering: Lowering, call: Call) -> None:
    lowering.emit("bar.sync.aligned", 0, 0)


@intrinsic(_PREFIX, "wave.barrier s.waitcnt s.nop s.setprio sched.barrier sched.group.barrier")
@intrinsic(_PREFIX, "iglp.opt")
def hint(lowering: Lowering, call: Call, *_: Value) -> None:
    """A wave runs in lockstep, and each of its accesses is complete before the next."""


@intrinsic(_PREFIX, "s.sleep")
def sleep(lowering: Lowering, call: Call, _: Value) -> None:
    lowering.emit("nanosleep.u32", 0)


@intrinsic(_PREFIX, "endpgm")
def end(lowering: Lowering, call: Call) -> None:
    lowering.emit("exit")


@intrinsic(_PREFIX, "s.memtime")
@intrinsic("llvm.", "readcyclecounter")
def clock(lowering: Lowering, call: Call) -> Cells:
    return lowering.emit("clock")


@intrinsic(_PREFIX, "ballot")
def ballot(lowering: Lowering, call: Call, vote: Value) -> Cells:
    if lowering.linker.is_as_written and call.type.bits == 64:
        # The checker sees where the votes go only for the form that names its lanes.
        active = lowering.value("vote.ballot.b64", Imm(1))
        return lowering.emit("vote.sync.ballot.b64", vote.one, active)
    return lowering.emit(f"vote.ballot.b{call.type.bits}", vote.one)


@intrinsic(_PREFIX, "mbcnt.lo mbcnt.hi")
def count_lower_lanes(lowering: Lowering, call: Call, mask: Value, start: Value) -> Cells:
    lanes: Operand = Special.LANEID
    if call.name.endswith("hi"):
        lanes = lowering.value("max.s32", lowering.value("sub.s32", lanes, 32), 0)
    lower = lowering.value("not.b32", lowering.value("shl.b32", -1, lanes))
    count = lowering.value("popc.b32", lowering.value("and.b32", mask.one, lower))
    return lowering.emit("add.u32", count, start.one)


def _by_words(lowering: Lowering, move: Callable[..., Operand], *values: Value) -> Cells:
    moved = [move(*words) for words in zip(*map(lowering.words, values))]
    return lowering.from_words(moved, values[0].type)


@intrinsic(_PREFIX, "ds.bpermute ds.permute")
def permute(lowering: Lowering, call: Call, address: Value, value: Value) -> Cells:
    return lowering.emit(f"ds_{call.name.rpartition('.')[2]}_b32", address.one, value.one)


@intrinsic(_PREFIX, "ds.swizzle")
def swizzle(lowering: Lowering, call: Call, value: Value, pattern: Value) -> Cells:
    if pattern.constant & 0xFFFF >= 0xC000:
        raise Refusal("the rotate and FFT modes are not supported")
    return lowering.emit("ds_swizzle_b32", value.one, pattern.one)


@intrinsic(_PREFIX, "readfirstlane")
def read_first_lane(lowering: Lowering, call: Call, value: Value) -> Cells:
    return _by_words(lowering, lambda word: lowering.value("v_readfirstlane_b32", word), value)


@intrinsic(_PREFIX, "readlane")
def read_lane(lowering: Lowering, call: Call, value: Value, lane: Value) -> Cells:
    source = lane.one
    if not isinstance(source, Imm):  # the instruction takes a scalar
        source = lowering.value("v_readfirstlane_b32", source)
    bits = 64 if value.type.bits > 32 else 32
    moved = lowering.value(
        f"v_readlane.b{bits}", lowering.resize(value.one, value.type.bits, bits), source
    )
    return (lowering.resize(moved, bits, value.type.bits),)


@intrinsic(_PREFIX, "update.dpp")
def update_dpp(
    lowering: Lowering,
    call: Call,
    old: Value,
    value: Value,
    control: Value,
    rows: Value,
    banks: Value,
    bound: Value,
) -> Cells:
    if control.constant not in _DPP_CONTROLS:
        raise Refusal(f"gfx942 has no DPP control {control.constant:#x}")
    spelling = "v_mov_b32_dpp" + ".bound_ctrl" * bool(bound.constant)
    masks = control.one, rows.one, banks.one
    return _by_words(lowering, lambda *words: lowering.value(spelling, *words, *masks), old, value)


@intrinsic(_PREFIX, "mov.dpp")
def move_dpp(
    lowering: Lowering,
    call: Call,
    value: Value,
    control: Value,
    rows: Value,
    banks: Value,
    bound: Value,
) -> Cells:
    zero = Value(value.type, (Imm(0),) * len(value.cells))
    return update_dpp(lowering, call, zero, value, control, rows, banks, bound)


@intrinsic(_PREFIX, " ".join([*_APPROXIMATED, "rsq"]))
def special_function(lowering: Lowering, call: Call, x: Value) -> Cells:
    """Correctly rounded, where the hardware is within one unit. For f32 it has no subnormals."""

    def flushed(cell: Operand) -> Value:
        is_single = name_of(x.type) == "f32"
        return Value(x.type, (lowering.value("mul.rn.ftz.f32", cell, 1.0) if is_single else cell,))

    name, cell = call.name.removeprefix(_PREFIX), x.one
    for step in ("sqrt", "rcp") if name == "rsq" else (name,):
        cell = through_native(lowering, _APPROXIMATED[step] + ".{0}", flushed(cell))
    return flushed(cell).cells


@intrinsic(_PREFIX, "make.buffer.rsrc")
def make_buffer(
    lowering: Lowering, call: Call, base: Value, stride: Value, size: Value, flags: Value
) -> Cells:
    """Its two cells are the address, which here has over 48 bits, and the number of bytes."""
    if stride.one != Imm(0) or not isinstance(flags.one, Imm):
        raise Refusal("only a stride of 0 and constant flags are supported")
    if flags.constant & _ADDS_LANE or not flags.constant & _DATA_FORMAT:
        raise Refusal(f"the flags {flags.constant:#x} are not supported; the usual are 0x20000")
    return base.one, lowering.resize(lowering.resize(size.one, size.type.bits, 32), 32, 64)


def _words_in_buffer(
    lowering: Lowering, bits: int, buffer: Value, voffset: Value, soffset: Value, flags: Value
) -> Iterator[tuple[str, Operand, int, Reg]]:
    """The form, the address, the offset and the range check for each dword of an access."""
    if buffer.type != Pointer(BUFFER) or (bits not in (8, 16) and bits % 32):
        raise malformed("the operands do not fit a buffer instruction")
    if flags.constant & _SWIZZLED:
        raise Refusal("swizzled buffers are not supported")
    (base, records), size = buffer.cells, min(bits // 8, 4)
    start = lowering.value("add.u64", *(lowering.resize(x.one, 32, 64) for x in (voffset, soffset)))
    room, address = (
        lowering.value("sub.s64", records, start),
        lowering.value("add.u64", base, start),
    )
    address = lowering.value("and.b64", address, -4) if size == 4 else address
    for offset in range(0, bits // 8, 4):
        fits = lowering.value("setp.ge.s64", room, offset + size)
        yield f"global.b{8 * size}", address, offset, fits


@intrinsic(_PREFIX, "raw.ptr.buffer.load")
def buffer_load(
    lowering: Lowering, call: Call, buffer: Value, voffset: Value, soffset: Value, flags: Value
) -> Cells:
    if buffer.cells[1:] == (buffers.UNBOUNDED,):
        return buffers.load(lowering, call, buffer, voffset, soffset, flags)
    words = []
    for form, address, offset, fits in _words_in_buffer(
        lowering, call.type.bits, buffer, voffset, soffset, flags
    ):
        words.append(lowering.value("mov.b32", 0))
        lowering.emit(f"buffer_load.{form}", address, outputs=words[-1:], offset=offset, guard=fits)
    return lowering.from_words(words, call.type)


@intrinsic(_PREFIX, "raw.ptr.buffer.store")
def buffer_store(
    lowering: Lowering,
    call: Call,
    value: Value,
    buffer: Value,
    voffset: Value,
    soffset: Value,
    flags: Value,
) -> None:
    if buffer.cells[1:] == (buffers.UNBOUNDED,):
        return buffers.store(lowering, value, buffer, voffset, soffset, flags)
    places = _words_in_buffer(lowering, value.type.bits, buffer, voffset, soffset, flags)
    for (form, address, offset, fits), word in zip(places, lowering.words(value)):
        lowering.emit(f"buffer_store.{form}", address, word, offset=offset, guard=fits)
