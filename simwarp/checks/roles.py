"""What each of a kernel's accesses to global memory means to other launches, and to the host."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.checks.dataflow import Dataflow
from simwarp.checks.footprints import state
from simwarp.checks.footprints.state import ATOMIC, FLAG, FOLLOWS, LEAVES, READ, WRITE
from simwarp.checks.plan import prepared
from simwarp.diagnostics.source import Span
from simwarp.engine.encode import Encoded
from simwarp.ir.effects import Access, AsyncCopy, Atomic, Cached, Fence, Order, Scope, Spin, Store
from simwarp.native.structs import address_of
from simwarp.targets import Target

_UPDATE = 1 << LEAVES + ATOMIC | (1 << READ | 1 << WRITE) << state.RACES_WITH
_POLL = (1 << WRITE | 1 << ATOMIC | 1 << FLAG) << FOLLOWS
_SET_FLAG = 1 << LEAVES + FLAG | state.SIGNALS


@attrs.frozen(eq=False)
class Roles:
    """It outlives the program, and so holds no part of it."""

    by_pc: NDArray[np.int32]
    address: int
    spans: Sequence[Span]
    sizes: Sequence[int]
    """The bytes that each thread accesses; 0 for an asynchronous copy."""
    item_sizes: Sequence[int]
    has_copies: bool


def _of_atomic(pc: int, does: Atomic, flow: Dataflow, fenced: bool) -> int:
    """One that only counts races with plain accesses. One that may be a flag does not."""
    is_used = any(reg in flow.uses.readers for reg in flow.flat.instructions[pc].outputs)
    if does.scope is Scope.SYS or does.order.releases or does.order.acquires:
        return _SET_FLAG | _POLL * is_used
    if fenced:
        return 1 << LEAVES + FLAG | _POLL * is_used
    # Not only in the loop itself: a compiler may take the first test out of it.
    others = (instruction.opcode.does for instruction in flow.flat.instructions)
    polls = pc in flow.flag_reads and any(isinstance(each, Spin) and each.waits for each in others)
    return 1 << LEAVES + ATOMIC | _POLL if polls else _UPDATE


def _role(pc: int, flow: Dataflow, fenced: bool) -> int:
    does = flow.flat.instructions[pc].opcode.does
    if isinstance(does, AsyncCopy):
        return _UPDATE if does.reduces else state.PLAIN_WRITE
    if not isinstance(does, Access):
        return 0
    is_wide = does.scope >= Scope.GPU
    if isinstance(does, Atomic):
        return _of_atomic(pc, does, flow, fenced) if is_wide else state.PLAIN_WRITE
    is_volatile = does.order is Order.VOLATILE or does.cached is Cached.NOWHERE
    is_strong = is_volatile or (does.order is not Order.NONE and is_wide)
    if isinstance(does, Store):
        return _SET_FLAG if is_strong else state.PLAIN_WRITE | state.COMPARABLE
    if is_strong:
        return _POLL
    return 0 if pc in flow.guesses else state.PLAIN_READ


def _publishes(does: object, fence: Scope) -> bool:
    """After a fence for the system, any store may be a flag for the host."""
    return isinstance(does, Store | Atomic) and (
        fence is Scope.SYS or (does.order.releases and does.scope is Scope.SYS)
    )


def _roles(flow: Dataflow) -> Roles:
    forms = [instruction.opcode for instruction in flow.flat.instructions]
    fence = max((f.does.scope for f in forms if isinstance(f.does, Fence)), default=Scope.CTA)
    by_pc = np.array([_role(pc, flow, fence >= Scope.GPU) for pc in range(len(forms))], np.int32)
    by_pc[[_publishes(form.does, fence) for form in forms]] |= state.PUBLISHES
    return Roles(
        by_pc,
        address_of(by_pc),
        [instruction.span for instruction in flow.flat.instructions],
        [form.access_size if isinstance(form.does, Access) else 0 for form in forms],
        [form.element.size if isinstance(form.does, Access) else 0 for form in forms],
        any(isinstance(form.does, AsyncCopy) for form in forms),
    )


_known = weakref.WeakKeyDictionary[Encoded, Roles]()


def roles_of(encoded: Encoded, target: Target) -> Roles:
    found = _known.get(encoded)
    if found is None:
        found = _known[encoded] = _roles(prepared(encoded, target).flow)
    return found
