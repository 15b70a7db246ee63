"""Writes the `Marks` that the passes leave for the table of steps."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.ir import Instruction


def mark(instruction: Instruction, **marks: Any) -> None:
    instruction.marks = attrs.evolve(instruction.marks, **marks)
