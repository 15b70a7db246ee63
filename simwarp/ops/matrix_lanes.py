"""Whole matrices as long `Lanes`, and loops over them, which keep the generated code small."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from llvmlite import ir as llvm

from simwarp.ir import Type
from simwarp.ops.lanes import I32, Lanes, element_type


def joined(parts: Sequence[Lanes]) -> Lanes:
    """End to end. There are a power of two of them."""
    if len(parts) == 1:
        return parts[0]
    low, high = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
    order = llvm.Constant(llvm.VectorType(I32, 2 * low.count), list(range(2 * low.count)))
    return Lanes(low.builder, low.builder.shuffle_vector(low.value, high.value, order), low.type)


def split(whole: Lanes, count: int) -> list[Lanes]:
    """Into parts of `count` lanes."""
    return [whole.pick(range(first, first + count)) for first in range(0, whole.count, count)]


def rearranged(values: Lanes, held: Sequence[Hashable], wanted: Sequence[Hashable]) -> Lanes:
    """`held` labels the lanes of `values`, and `wanted` those of the result."""
    lane_of = {label: lane for lane, label in enumerate(held)}
    return values.pick([lane_of[label] for label in wanted])


class Stash:
    """Lanes in memory, where a loop can index them."""

    def __init__(self, values: Lanes) -> None:
        self.builder, self.type, self.count = values.builder, values.type, values.count
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            self.memory = self.builder.alloca(element_type(self.type), self.count)
        self.memory.align = 64
        self.set_row(I32(0), values)

    def _row(self, number: Any, count: int) -> tuple[Any, Any]:
        kind = llvm.VectorType(element_type(self.type), count)
        first = self.builder.gep(self.memory, [self.builder.mul(number, I32(count))])
        return self.builder.bitcast(first, kind.as_pointer()), kind

    def row(self, number: Any, count: int) -> Lanes:
        pointer, kind = self._row(number, count)
        return Lanes(self.builder, self.builder.load(pointer, align=1, typ=kind), self.type)

    def set_row(self, number: Any, values: Lanes) -> None:
        self.builder.store(values.value, self._row(number, values.count)[0], align=1)

    def everything(self) -> Lanes:
        return self.row(I32(0), self.count)

    def spread(self, number: Any, count: int) -> Lanes:
        """One element in each of `count` lanes."""
        return self.row(number, 1).pick([0] * count)


def fold(
    builder: Any, steps: range | Any, body: Callable[..., Sequence[Lanes]], *state: Lanes
) -> Sequence[Lanes]:
    """A loop of `state = body(step, *state)`, where `step` is an LLVM integer. So may be the
    number of steps, which is at least one."""
    start, stop = (steps.start, I32(steps.stop)) if isinstance(steps, range) else (0, steps)
    before, loop = builder.block, builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    first = [I32(start), *(lanes.value for lanes in state)]
    step, *carried = phis = [builder.phi(value.type) for value in first]
    state = tuple(body(step, *(Lanes(builder, v, old.type) for v, old in zip(carried, state))))
    following = builder.add(step, I32(1))
    for phi, initial, then in zip(phis, first, [following, *(new.value for new in state)]):
        phi.add_incoming(initial, before)
        phi.add_incoming(then, builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, stop), loop, after)
    builder.position_at_end(after)
    return state


def elements_of(registers: Sequence[Lanes], type: Type) -> Lanes:
    """By register, then lane, then from the low bits."""
    return joined([register.regroup(type) for register in registers])
