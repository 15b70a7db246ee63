"""Writes and reads the `Marks` that the passes leave for the table of steps."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.ir import Instruction


def mark(instruction: Instruction, **marks: Any) -> None:
    instruction.marks = attrs.evolve(instruction.marks, **marks)


def merged_count(instruction: Instruction) -> int:
    """The accesses that this one stands for, with itself."""
    size = instruction.marks.merged_size
    return size // instruction.opcode.access_size if size else 1
