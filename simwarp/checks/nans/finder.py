"""Hangs the watcher on a launch, and turns what it saw into findings."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from simwarp.checks.allow import parse_rules
from simwarp.checks.nans import state
from simwarp.checks.nans.plan import Elements, form_of, steps_of
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.engine.execution import Execution
from simwarp.engine.state import MAX_OPERANDS, Instr, Watcher
from simwarp.ir import Effect, Unit
from simwarp.native.structs import aligned_bytes, view, view_array
from simwarp.native.units import entry_points

MOST_BYTES = 1 << 27
"""Of births. A later one is reported with the thread and operands of its instruction's last."""
_HELP = {
    True: "keep the operands in the operation's domain, or guard it with a test",
    False: "guard against a zero, scale the operands, or compute in a wider type",
}
"""By whether it is a NaN."""


def hooks() -> dict[str, int]:
    return entry_points("simwarp.checks.nans.hooks", "on_access", "on_event", "on_step")


def _listed(numbers: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(numbers[:-1]), numbers[-1]]))


class NanFinder:
    """Its births are in the engine's memory, so `finish` must come before the execution ends."""

    def __init__(self, execution: Execution, allow: Any = ()) -> None:
        self._execution, self._rules = execution, parse_rules(allow)
        self._code = execution.encoded.flat.instructions
        self._steps = steps_of(self._code)
        self._nursery = state.Nursery(used=8, most_bytes=MOST_BYTES).fill(
            steps=self._steps,
            staged=Instr().fill(operands=np.arange(MAX_OPERANDS, dtype=np.int32) * state.ROW),
            values=aligned_bytes(2 * state.ROWS),
            tags=np.zeros(MAX_OPERANDS * state.PLACE_TAGS, np.int32),
        )
        execution.watch(Watcher(**hooks(), state=ctypes.addressof(self._nursery)))

    def _action(self, birth: state.Birth) -> tuple[str, str]:
        """The result, and what the instruction did."""
        opcode, start = self._code[birth.pc].opcode, ctypes.addressof(birth) + ctypes.sizeof(birth)
        form, given = form_of(opcode), view_array(np.int64, start, birth.count + 1)[:-1].tolist()
        if form.rule == state.MOVES:
            result = Elements(np.dtype(f"f{opcode.outputs[0].size}")).number(birth.result)
            action = f"gets {result} from a mathematical function"
            if not given:
                return result, action
            compared = self._code[self._steps["decided_by"][birth.pc]].opcode.inputs[0]
            numbers = [*map(Elements.of(compared).number, given)]
            return result, f"{action}, which has compared {_listed(numbers)}"
        result = form.operands[birth.element >> 8].number(birth.result)
        if opcode.effect is Effect.ATOMIC:
            old, *values = map(form.operands[0].number, given)
            return result, f"gets {result} from {opcode} of {_listed(values)} to {old}"
        k = len(given) // 2
        if form.rule == state.MULTIPLIES:
            places = [-2] * k + [-1] * k + [0]
        else:
            places = [term >> 8 for term in form.terms[birth.element]]
        numbers = [form.operands[place].number(bits) for place, bits in zip(places, given)]
        if opcode.unit is Unit.TENSOR:
            row, column = ", ".join(numbers[:k]), ", ".join(numbers[k:-1])
            numbers = [f"the row ({row})", f"the column ({column})", numbers[-1]]
        return result, f"gets {result} from {opcode} of {_listed(numbers)}"

    def _finding(self, step: Any) -> Finding:
        execution = self._execution
        birth = view(state.Birth, self._nursery.births + 8 * int(step["birth"]))
        result, action = self._action(birth)
        region = execution.address_map.regions[step["region"]]
        element = region.element(int(step["offset"]))
        pc, block, thread = (int(step[f"store_{name}"]) for name in ("pc", "block", "thread"))
        born_at = birth.pc if step["decided_by"] < 0 else int(step["decided_by"])
        return Finding(
            Kind.NON_FINITE,
            f"{'a NaN' if result == 'nan' else 'an infinity'} is born, and reaches {element}",
            (
                execution.site(born_at, birth.block, birth.thread, action),
                execution.site(pc, block, thread, f"writes {element}"),
            ),
            _HELP[result == "nan"],
            int(step["count"]),
        )

    def finish(self) -> list[Finding]:
        """One for each line of birth, earliest first."""
        found: dict[tuple[str, int], Finding] = {}
        for step in np.sort(self._steps[self._steps["birth"] != 0], order="birth"):
            finding = self._finding(step)
            line = finding.sites[0].file, finding.sites[0].line
            if first := found.get(line):
                finding = attrs.evolve(first, count=first.count + finding.count)
            found[line] = finding
        return [f for f in found.values() if not any(rule.allows(f) for rule in self._rules)]
