"""Which instructions of a block must keep their order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import attrs

from simwarp.ir import Effect, Instruction, Opcode, Reg, Space, Unit
from simwarp.ir.effects import Access, Collective, Load, Marker, Order, Pure, Route, WarpgroupStep
from simwarp.ir.operations import Op
from simwarp.timing.assembler.widen import base_and_offset

_MOST_PENDING = 64
"""Accesses that each new one is compared with; earlier ones simply stay before it."""


@attrs.define(eq=False)
class Node:
    """An instruction, or accesses that were merged."""

    place: int
    code: list[Instruction]
    main: Instruction
    reads: list[Reg]
    writes: list[Reg]
    before: dict[Node, bool] = attrs.field(factory=dict, repr=False)
    """What must come earlier, and whether this needs its result."""
    after: list[Node] = attrs.field(factory=list, repr=False)


def nodes_of(instructions: Sequence[Instruction]) -> list[Node]:
    groups: list[tuple[list[Instruction], Instruction]] = []
    place = 0
    while place < len(instructions):
        main, count = instructions[place], instructions[place].marks.merged_count
        if main.opcode.effect is Effect.STORE and count > 1:
            del groups[1 - count :]
            place -= count - 1
        groups.append((list(instructions[place : place + count]), main))
        place += count
    return [
        Node(
            place,
            code,
            main,
            list(
                {
                    r: None
                    for i in code
                    for r in (*i.registers_read(), *(i.outputs if i.guard else ()))
                }
            ),
            [reg for i in code for reg in i.outputs],
        )
        for place, (code, main) in enumerate(groups)
    ]


def _is_plain_access(instruction: Instruction) -> bool:
    form = instruction.opcode
    is_weak = isinstance(form.does, Access) and form.does.order is Order.NONE
    return is_weak and form.access.route is not Route.COUNTED and not form.polls


def is_promised(instruction: Instruction) -> bool:
    """Whether it is a load that may move past stores and barriers, as `ld.global.nc` may."""
    does = instruction.opcode.does
    return isinstance(does, Load) and does.read_only and not instruction.marks.may_change


def _never_changes(instruction: Instruction) -> bool:
    return is_promised(instruction) or instruction.opcode.space in (Space.CONST, Space.PARAM)


def _only_exchanges(form: Opcode) -> bool:
    if isinstance(form.does, Collective):
        return not form.does.orders_memory
    return form.effect is Effect.CROSS_LANE


@attrs.frozen
class _Reach:
    node: Node
    space: Space
    base: object
    """Equal only for one value of one operand."""
    start: int
    end: int
    writes: bool

    def may_clash(self, other: _Reach) -> bool:
        if not (self.writes or other.writes):
            return False
        if self.space is not other.space:
            return Space.GENERIC in (self.space, other.space)
        # Other lanes' addresses may be anything, but only a race could tell.
        return self.base != other.base or (self.start < other.end and other.start < self.end)


def link(nodes: Sequence[Node], in_step: bool) -> None:
    """`in_step`: lanes may rely on each other's accesses without a barrier."""
    writer: dict[Reg, Node] = {}
    readers = defaultdict[Reg, list[Node]](list)
    pending: list[_Reach] = []
    fence: Node | None = None
    # Global accesses pass a warpgroup's steps, and read-only ones pass barriers too.
    global_fence: Node | None = None
    stop: Node | None = None
    ordered: Node | None = None
    noted: Node | None = None
    for node in nodes:
        form = node.main.opcode
        earlier: list[Node | None] = [r for reg in node.writes for r in readers.pop(reg, ())]
        earlier += [writer.get(reg) for reg in node.writes]
        is_access = _is_plain_access(node.main)
        if is_access and _never_changes(node.main):
            earlier.append(stop if form.space is Space.GLOBAL else fence)
        elif is_access and len(pending) < _MOST_PENDING:
            base, offset = base_and_offset(node.main)
            end = offset + len(node.code) * form.access_size
            version = base, writer.get(base) if isinstance(base, Reg) else None
            is_apart = not in_step and form.effect is not Effect.ATOMIC
            writes = form.effect is not Effect.LOAD
            reach = _Reach(node, form.space, version if is_apart else node, offset, end, writes)
            earlier.append(global_fence if form.space is Space.GLOBAL else fence)
            earlier += [other.node for other in pending if reach.may_clash(other)]
            pending.append(reach)
        elif form.effect is Effect.NOTE or (form.op is Op.TRAP and form.unit is Unit.NONE):
            earlier.append(noted)
            noted = node
        elif _only_exchanges(form) and form.unit is Unit.TENSOR:
            pass  # all lanes run this same instruction, wherever it is put
        elif _only_exchanges(form):
            earlier.append(ordered)
            ordered = node
        elif isinstance(form.does, WarpgroupStep):
            earlier += [fence, ordered, *(o.node for o in pending if o.space is not Space.GLOBAL)]
            fence = ordered = node
            pending = [o for o in pending if o.space in (Space.GLOBAL, Space.GENERIC)]
        elif not isinstance(form.does, Pure | Marker):
            earlier += [fence, ordered, *(other.node for other in pending)]
            fence = global_fence = ordered = node
            stop = stop if form.effect in (Effect.BARRIER, Effect.COLLECTIVE) else node
            pending = []
        node.before = {other: False for other in earlier if other}
        node.before |= {writer[reg]: True for reg in node.reads if reg in writer}
        for other in node.before:
            other.after.append(node)
        for reg in node.reads:
            readers[reg].append(node)
        writer |= dict.fromkeys(node.writes, node)


def on_demand(code: Sequence[Instruction], in_step: bool) -> list[Instruction]:
    """The order in which nothing is computed or loaded before something needs it."""
    nodes = nodes_of(code)
    link(nodes, in_step)
    done: dict[Node, None] = {}
    depths: dict[Node, int] = {}
    for node in nodes:
        depths[node] = 1 + max((depths[other] for other in node.before), default=0)
    for root in nodes:
        pending = [] if root.after and _can_wait(root.main) else [root]
        while pending:
            missing = [node for node in pending[-1].before if node not in done]
            if missing:  # the longest chain first, so that less is held while it is worked out
                pending += sorted(missing, key=lambda node: (depths[node], -node.place))
            else:
                done[pending.pop()] = None
    return [instruction for node in done for instruction in node.code]


def _can_wait(instruction: Instruction) -> bool:
    effect = instruction.opcode.effect
    return effect is Effect.PURE or (effect is Effect.LOAD and _is_plain_access(instruction))
