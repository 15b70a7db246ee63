"""The figures of the timing model. Times are cycles, and rates are for each cycle."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal, get_args

import attrs

from simwarp.targets.errors import WrongSetting, suggestion
from simwarp.targets.table import Between, Count, Table

Cycles = Annotated[int, Between(0, 1_000_000)]
Interval = Annotated[float, Between(0, 1_000_000)]
Rate = Annotated[float, Between(0.001, 1_000_000)]
Pipe = Literal["any", "memory", "integer", "multiply", "float", "double", "special", "tensor"]
CostClass = Literal[
    "add",
    "integer",
    "multiply",
    "multiply_wide",
    "count_bits",
    "divide",
    "divide_64",
    "float",
    "half",
    "double",
    "special",
    "special_scaled",
    "divide_float",
    "root_float",
    "divide_double",
    "root_double",
    "convert",
    "access",
    "shuffle",
    "vote",
    "reduce",
    "match",
    "tensor",
]


def _need_powers_of_two(table: Table, *keys: str) -> None:
    for key in keys:
        if (value := getattr(table, key)).bit_count() != 1:
            raise WrongSetting(key, f"must be a power of two, not {value}")


@attrs.frozen(kw_only=True)
class Cost(Table):
    """One class of instruction."""

    count: Annotated[int, Between(1, 10_000)]
    """Machine instructions."""
    latency: Cycles
    pipe: Pipe
    interval: Cycles
    """How long it keeps its scheduler's pipe; for a shuffle, the multiprocessor's memory pipe."""


@attrs.frozen(kw_only=True)
class Launching(Table):
    overhead: Cycles
    block_interval: Interval
    """Between two blocks, over the whole machine."""
    block_latency: Cycles
    """From a block's end to the start of the one that takes its room."""
    warp_interval: Interval
    first_fetch: Cycles
    """Until a kernel's parameters have reached the multiprocessors."""
    prologue: Cycles
    """Until a warp has its parameters and indices."""


@attrs.frozen(kw_only=True)
class Core(Table):
    schedulers: Annotated[int, Between(1, 8)]
    registers: Count
    """Of 32 bits, in a multiprocessor."""
    max_registers: Count
    register_granule: Count
    shared_reserved: int
    """Bytes that each block takes beyond its own."""
    shared_granule: Count
    branch_latency: Cycles
    jump_latency: Cycles
    guard_delay: Cycles
    """Further latency of a predicate that guards an instruction or decides a branch."""
    barrier_latency: Cycles
    barrier_interval: Cycles
    shared_latency: Cycles
    replay_latency: Cycles
    retry_latency: Cycles
    """One round of a shared atomic that is a compare-and-swap loop; 0 if none is."""
    queue_cycles: Cycles
    """Work that the memory pipe accepts ahead."""
    write_backlog: Cycles
    """How far writes may queue for L2 before they hold the memory pipe up."""
    fence_latency: Cycles
    writeback_interval: Interval = 0
    """For which each word that a load brings keeps float arithmetic from the register file."""
    fetch_interval: Interval = 0
    """Between instructions that are not in the multiprocessor's cache."""
    cached_instructions: Count = 2**31 - 1
    product_latency: Cycles = 0
    """From the end of a `wgmma`'s turn in the tensor cores to its totals."""
    bulk_latency: Cycles = 0
    """What the copy engine adds to a bulk copy."""
    bulk_interval: Cycles = 0
    """For which each lane's bulk copy holds its warp."""
    cluster_latency: Cycles = 0
    """Of a cluster's barrier, without its fence."""
    remote_latency: Cycles = 0
    remote_interval: Count = 1
    """What another block's shared memory adds to an access, and takes for each wavefront."""


@attrs.frozen(kw_only=True)
class L1(Table):
    bytes: Count
    with_shared: Count
    """Bytes of L1 and shared memory together."""
    carveouts: tuple[int, ...] = ()
    """The sizes that shared memory can take of those. With none, it takes what it needs."""
    line_bytes: Annotated[int, Between(64, 4096)]
    sector_bytes: Annotated[int, Between(32, 4096)]
    latency: Cycles
    lines: Rate
    merged_lines: Annotated[int, Between(0, 64)] = 0
    """The latest written lines that it keeps, so that stores to them are merged."""
    copy_interval: Interval = 1
    """For each wavefront of an asynchronous copy that goes through L1."""

    def check(self) -> None:
        _need_powers_of_two(self, "line_bytes", "sector_bytes")
        if not 1 <= self.line_bytes // self.sector_bytes <= 4:
            raise WrongSetting("sector_bytes", "must cut a line into one to four sectors")


@attrs.frozen(kw_only=True)
class Network(Table):
    """Between L1 and L2. A packet is a request, or a sector that is written."""

    port_packets: Rate
    port_bytes: Rate
    """What one multiprocessor can send and receive; then the same for all together."""
    packets: Rate
    bytes: Rate
    least_write: Interval = 1
    """The packets that a write to one line counts as, at least."""


@attrs.frozen(kw_only=True)
class L2(Table):
    bytes: Annotated[int, Between(1, 2**32)]
    partitions: Annotated[int, Between(1, 8)]
    """Each keeps its own copy of what its multiprocessors read from another."""
    slices: Annotated[int, Between(1, 4096)]
    slice_bytes: Rate
    interleave_bytes: Count
    """So many bytes in a row belong to one slice."""
    twin_bytes: Annotated[int, Between(0, 2**32)] = 0
    """The bits of an address that have no say in its slice."""
    merged_reads: Count = 1
    """Reads of one line, at about the same time, that are served and answered as one."""
    link_bytes: Rate
    """Between the partitions, both ways together."""
    latency: Cycles
    far_latency: Cycles
    """Further latency of another partition."""
    atomic_latency: Cycles
    atomic_interval: Interval
    """For a sector; then further cycles if only a part is updated, and for each further lane on
    one word."""
    partial_interval: Interval
    repeat_interval: Interval
    float_repeat_interval: Interval
    """Between two floating-point atomics on one sector."""


@attrs.frozen(kw_only=True)
class Dram(Table):
    bytes: Rate
    channels: Annotated[int, Between(1, 4096)]
    burst_bytes: Count
    least_bytes: Count
    """A request that opens a row takes as long as this many bytes."""
    latency: Cycles
    refresh_interval: Count
    refresh_cycles: Cycles

    def check(self) -> None:
        _need_powers_of_two(self, "burst_bytes")


@attrs.frozen(kw_only=True)
class TimingFigures(Table):
    validated: bool
    """A file's claim, which holds only for that file's figures: ask `Target.validated`."""
    launch: Launching
    core: Core
    l1: L1
    network: Network
    l2: L2
    dram: Dram
    costs: Mapping[str, Cost]

    def check(self) -> None:
        known = get_args(CostClass)
        for name in self.costs.keys() - set(known):
            raise WrongSetting(f"costs.{name}", f"is not a class; {suggestion(name, known)}")
        for name in known:
            if name not in self.costs:
                raise WrongSetting(f"costs.{name}", "is missing")
