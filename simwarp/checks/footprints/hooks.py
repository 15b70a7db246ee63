"""Holds each access against the rival layers, and marks it in its own."""

from typing import Any

from llvmlite import ir as llvm

from simwarp.checks.footprints.state import (
    BYTES,
    CELL_BITS,
    COMPARABLE,
    FOLLOWS,
    KINDS,
    LINES,
    MOST_CLASHES,
    ONE_THREAD,
    PAGE_BITS,
    PAGES,
    PLAIN_READ,
    PUBLISHES,
    RACES_WITH,
    SIGNALS,
    SITE_BITS,
    SITE_MASK,
    TABLES,
    TOUCHED,
    WORDS,
    WRITE,
    Box,
    Clash,
    Layer,
    Probe,
)
from simwarp.engine.async_state import COPY_ISSUED, Asynchrony
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import Instr, Region, Warp, Watcher
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.pointers import I64
from simwarp.native.primitives import (
    address,
    at,
    calloc,
    compare_and_swap,
    free,
    greatest,
    least,
    lowest,
    primitive,
    quotient,
    run_length,
    shift_right,
)
from simwarp.native.structs import Bytes, Int64s

_HALF = 32
_ALL_KINDS = (1 << KINDS) - 1
_PAGE = 1 << PAGE_BITS


def _emit_repeats(builder: Any, offsets: Any) -> Any:
    vector = llvm.VectorType(I64, _HALF)
    own, before = (
        builder.load(builder.inttoptr(start, vector.as_pointer()), align=1)
        for start in (offsets, builder.sub(offsets, I64(8)))
    )
    equal = builder.icmp_unsigned("==", own, before)
    return builder.zext(builder.bitcast(equal, llvm.IntType(_HALF)), I64)


@primitive(_emit_repeats)
def _repeats(offsets: int) -> int:
    """Of 32 lanes, those whose offset is that of the lane before."""
    raise NotImplementedError("only jitted code can call this")


@inlined
def _cell_bits(table: int) -> int:
    return CELL_BITS >> 4 * table & 15


@inlined
def _tables(layer: Layer, kind: int) -> Int64s:
    return at(Int64s, address(layer.tables) + 8 * TABLES * kind)


@rare
def _make_table(probe: Probe, layer: Layer, tables: Int64s, table: int) -> int:
    if not probe.out_of_memory:  # no other table may be without its `TOUCHED`
        cells = calloc((layer.size >> _cell_bits(table)) + 1, 8)
        if compare_and_swap(address(tables) + 8 * table, 0, cells):  # another worker was first
            free(cells)
    probe.out_of_memory |= int(tables[table] == 0)
    return tables[table]


@inlined
def _has_table(probe: Probe, layer: Layer, tables: Int64s, table: int) -> bool:
    return tables[table] != 0 or _make_table(probe, layer, tables, table) != 0


@inlined
def _set(probe: Probe, cell: int, stamp: int) -> None:
    """Several workers leave what one would: the stamp of the last block in the grid."""
    if probe.block_end == 0:
        at(Int64s, cell)[0] = stamp
        return
    old = at(Int64s, cell)[0]
    while old < probe.block_end:
        found = compare_and_swap(cell, old, stamp)
        if found == old:
            return
        old = found


@inlined
def _put(probe: Probe, layer: Layer, tables: Int64s, table: int, place: int, stamp: int) -> None:
    if _has_table(probe, layer, tables, table):
        _set(probe, tables[table] + 8 * (place >> _cell_bits(table)), stamp)


@inlined
def _put_page(probe: Probe, tables: Int64s, place: int, stamp: int) -> None:
    """Any stamp of the current work will do for `TOUCHED`."""
    pages = at(Int64s, tables[TOUCHED])
    if pages[place >> PAGE_BITS] < probe.first:
        pages[place >> PAGE_BITS] = stamp


@rare
def _mark_any(
    probe: Probe, layer: Layer, tables: Int64s, start: int, end: int, stamp: int, shift: int
) -> None:
    """From `stamp`'s on, each thread accesses the next 2**shift bytes."""
    place = start
    while place < end:
        stop = least((place | 63) + 1, end)
        if tables[LINES] and at(Int64s, tables[LINES])[place >> 6] >= probe.block_first:
            place = stop
            continue
        own = stamp + (place - start >> shift << SITE_BITS)
        _put_page(probe, tables, place, own)
        if stop - place < 64:
            while place < stop:
                own = stamp + (place - start >> shift << SITE_BITS)
                if (place & 3 == 0) & (stop - place >= 4):
                    _put(probe, layer, tables, WORDS, place, own)
                    place += 4
                else:
                    _put(probe, layer, tables, BYTES, place, own)
                    place += 1
        elif (end - place >= _PAGE) & (place & _PAGE - 1 == 0):
            _put(probe, layer, tables, PAGES, place, own)
            place += _PAGE
        else:
            _put(probe, layer, tables, LINES, place, own)
            place = stop


@inlined
def _mark(
    probe: Probe, layer: Layer, tables: Int64s, start: int, end: int, stamp: int, shift: int
) -> None:
    """As `_mark_any`, with less to decide for whole lines, and for a few words."""
    if not _has_table(probe, layer, tables, TOUCHED):
        return
    table = LINES if (start | end) & 63 == 0 else WORDS
    is_short = (start ^ end - 1) >> (PAGE_BITS if table == LINES else 6) == 0
    if not (is_short & ((start | end) & 3 == 0)):
        _mark_any(probe, layer, tables, start, end, stamp, shift)
        return
    if not _has_table(probe, layer, tables, table):
        return
    _put_page(probe, tables, start, stamp)
    cells, bits, place = tables[table], _cell_bits(table), start
    while place < end:
        _set(probe, cells + 8 * (place >> bits), stamp + (place - start >> shift << SITE_BITS))
        place += 1 << bits


@rare
def _stores_the_same(warp: Warp, instr: Instr, lane: int, memory: int) -> int:
    element = quotient(instr.size, instr.inputs - 1)
    for byte in range(instr.size):
        part = quotient(byte, element)
        stored = lane_value(warp, instr, 1 + part, lane) >> 8 * (byte - part * element) & 0xFF
        if at(Bytes, memory)[byte] != stored:
            return 0
    return 1


@rare
def _clash(probe: Probe, rival: Layer, earlier: int, later: int, alike: int) -> Clash:
    """Null if there is no room for another."""
    for number in range(probe.clash_count):
        clash = probe.clashes[number]
        sites = (clash.earlier ^ earlier | clash.later ^ later) & SITE_MASK
        if (sites == 0) & (address(clash.layer) == address(rival)) & (clash.alike == alike):
            return clash
    if probe.clash_count == MOST_CLASHES:
        return at(Clash, 0)
    clash = probe.clashes[probe.clash_count]
    probe.clash_count += 1
    clash.layer, clash.earlier, clash.later, clash.alike = rival, earlier, later, alike
    clash.count = 0
    return clash


@rare
def _judge(
    probe: Probe,
    rival: Layer,
    role: int,
    start: int,
    end: int,
    stamp: int,
    shift: int,
    warp: Warp,
    instr: Instr,
) -> None:
    """As `_mark_any`. A copy has no warp."""
    for kind in each_bit((role >> RACES_WITH | role >> FOLLOWS) & _ALL_KINDS):
        tables, place = _tables(rival, kind), start
        while (place < end) & (tables[TOUCHED] != 0):
            if at(Int64s, tables[TOUCHED])[place >> PAGE_BITS] < rival.unordered:
                place = (place | _PAGE - 1) + 1
                continue
            earlier, cell, finest = 0, 0, PAGE_BITS
            for table in range(TOUCHED):
                if tables[table]:
                    bits = _cell_bits(table)
                    found, finest = at(Int64s, tables[table])[place >> bits], least(finest, bits)
                    if found > earlier:
                        earlier, cell = found, place >> bits << bits
            if earlier >= rival.unordered and role >> FOLLOWS + kind & 1:
                rival.followed = greatest(rival.followed, earlier)
            elif earlier >= rival.unordered:
                thread, alike = place - start >> shift, 0
                later = stamp + (thread << SITE_BITS)
                if (role & COMPARABLE != 0) & (kind == WRITE):
                    launch = warp.worker.launch
                    first = warp.block.number * launch.threads + warp.index * launch.warp_size
                    lane = (later - probe.first >> SITE_BITS) - first
                    memory = rival.origin + start + (thread << shift)
                    alike = _stores_the_same(warp, instr, lane, memory)
                clash = _clash(probe, rival, earlier, later, alike)
                if clash:
                    if clash.count == 0:
                        clash.kind, clash.place, clash.cell = kind, place, cell
                        clash.role = role
                    clash.count += 1
                if shift != ONE_THREAD:  # each thread counts once
                    place = start + (thread + 1 << shift)
                    continue
            place = (place >> finest) + 1 << finest


@inlined
def _touch(
    probe: Probe,
    layer: Layer,
    role: int,
    start: int,
    size: int,
    stamp: int,
    shift: int,
    warp: Warp,
    instr: Instr,
) -> None:
    rival = layer.rival
    while rival:
        _judge(probe, rival, role, start, start + size, stamp, shift, warp, instr)
        rival = rival.rival
    if (role & _ALL_KINDS != 0) & (layer.size != 0):
        _mark(probe, layer, _tables(layer, lowest(role)), start, start + size, stamp, shift)


@rare
def _touch_alone(probe: Probe, layer: Layer, role: int, start: int, size: int, stamp: int) -> None:
    _touch(probe, layer, role, start, size, stamp, ONE_THREAD, at(Warp, 0), at(Instr, 0))


@inlined
def _layer_of(probe: Probe, region: Region) -> Layer:
    return at(Layer, probe.layers[region.index] if region.index < probe.regions else 0)


@inlined
def _first_stamp(probe: Probe, warp: Warp, pc: int) -> int:
    launch = warp.worker.launch
    probe.last_block = greatest(probe.last_block, warp.block.number)
    probe.block_first = probe.first + (warp.block.number * launch.threads << SITE_BITS)
    if launch.chunk:
        probe.block_end = probe.block_first + (launch.threads << SITE_BITS)
    thread = warp.index * launch.warp_size
    return probe.block_first + (thread << SITE_BITS) + (probe.salt + pc & SITE_MASK)


@rare
def _access(probe: Probe, layer: Layer, warp: Warp, instr: Instr, lanes: int) -> None:
    """Takes neighbouring lanes that access neighbouring elements together."""
    worker, role = warp.worker, probe.roles[instr.pc]
    if layer.host_visible:
        probe.signalled |= role & (SIGNALS | PUBLISHES)
    offsets, repeat = address(worker.offsets), 0
    if worker.run_starts & lanes << 1:
        repeat = _repeats(offsets)
        if shift_right(lanes, _HALF):
            repeat |= _repeats(offsets + 8 * _HALF) << _HALF
        repeat &= lanes & lanes << 1
    follow = lanes & ~worker.run_starts & ~(repeat << 1)
    first, shift = _first_stamp(probe, warp, instr.pc), lowest(instr.size)
    skew = worker.region.host - layer.origin
    tables = _tables(layer, lowest(role | 1 << KINDS - 1))
    is_plain = (role & _ALL_KINDS != 0) & (layer.size != 0)
    is_gather = is_plain & (follow == 0) & (instr.size == 4)  # or a scatter, of words
    if is_gather and not layer.rival:
        if not (
            _has_table(probe, layer, tables, TOUCHED) and _has_table(probe, layer, tables, WORDS)
        ):
            return
        words = at(Int64s, tables[WORDS])
        for lane in each_lane(lanes & ~repeat):
            start, stamp = worker.offsets[lane] + skew, first + (lane << SITE_BITS)
            if words[start >> 2] < probe.block_first:  # loads miss the cache together
                _set(probe, address(words) + 8 * (start >> 2), stamp)
                _put_page(probe, tables, start, stamp)
        return
    for lane in each_lane(lanes & ~repeat & ~follow):
        size = run_length(follow, lane) << shift
        start, stamp = worker.offsets[lane] + skew, first + (lane << SITE_BITS)
        _touch(probe, layer, role, start, size, stamp, shift, warp, instr)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    probe = at(Probe, watcher.state)
    layer = _layer_of(probe, warp.worker.region)
    if layer:
        _access(probe, layer, warp, instr, lanes)


@rare
def _copy_piece(
    probe: Probe, region: Region, role: int, offset: int, size: int, stamp: int
) -> None:
    layer = _layer_of(probe, region)
    if layer:
        start = region.host + offset - layer.origin
        _touch_alone(probe, layer, role, start, size, stamp)


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    """For a kernel's own asynchronous copies. An instruction's role is that of its write."""
    if event != COPY_ISSUED:
        return
    probe, copy = at(Probe, watcher.state), at(Asynchrony, warp.block.routine_state).copy
    for number in range(copy.count):
        piece = copy.pieces[number]
        stamp = _first_stamp(probe, copy.warp, copy.pc) + (piece.lane << SITE_BITS)
        if piece.read:
            _copy_piece(probe, piece.source, PLAIN_READ, piece.source_offset, piece.read, stamp)
        role = probe.roles[copy.pc]
        _copy_piece(probe, piece.destination, role, piece.destination_offset, piece.size, stamp)


@jitted
def touch_box(probe: Probe, layer: Layer, role: int, box: Box, stamp: int) -> None:
    for plane in range(box.slices):
        for row in range(box.rows):
            start = box.place + plane * box.slice_pitch + row * box.pitch
            _touch_alone(probe, layer, role, start, box.width, stamp)


@jitted
def release(layer: Layer) -> None:
    for table in range(KINDS * TABLES):
        free(layer.tables[table])
