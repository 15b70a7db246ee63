"""Takes the native checker's stamps apart."""

from __future__ import annotations

import attrs

from simwarp.checks.native import flags
from simwarp.checks.native.state import StampLayout
from simwarp.checks.plan import Prepared
from simwarp.ir import Effect, Instruction
from simwarp.ir.effects import MbarrierUse


@attrs.frozen
class Access:
    """A stamp, taken apart."""

    block: int
    thread: int
    time: int
    pc: int
    flags: int
    instruction: Instruction
    facts: int

    @property
    def is_copy(self) -> bool:
        form = self.instruction.opcode
        return form.effect is Effect.ROUTINE and not isinstance(form.does, MbarrierUse)

    @property
    def writes(self) -> bool:
        return bool(self.flags & flags.WRITES)

    @property
    def verb(self) -> str:
        if self.facts & flags.MULTIPLIES:
            return "multiplies"
        if self.is_copy:
            return "copies to" if self.flags & flags.WRITES else "copies from"
        if self.instruction.opcode.effect is Effect.ROUTINE:
            return "initializes the mbarrier at" if self.flags & flags.WRITES else "uses"
        if self.facts & flags.UPDATES:
            return "atomically updates"
        return "writes" if self.flags & flags.WRITES else "reads"


@attrs.frozen
class Stamps:
    layout: StampLayout
    prepared: Prepared

    def access(self, stamp: int) -> Access:
        layout = self.layout
        pc = stamp >> flags.FLAG_BITS & layout.pc_mask
        return Access(
            block=(stamp >> layout.block_shift) - 1,
            thread=(stamp & ((1 << layout.time_shift) - 1)) >> layout.thread_shift,
            time=stamp >> layout.time_shift & layout.last_time,
            pc=pc,
            flags=stamp & ((1 << flags.FLAG_BITS) - 1),
            instruction=self.prepared.flow.flat.instructions[pc],
            facts=self.prepared.facts[pc],
        )
