"""Moves a run of adjacent elements, up to 16 bytes, in one access where it can."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import flow, integers
from simwarp.frontend.python.casts import logical, negation
from simwarp.frontend.python.extending import (
    Address,
    Array,
    Context,
    Scalar,
    Tuple,
    Value,
    cast,
    constant,
    element_address,
    intrinsic,
    require_writable,
    to_host,
    types,
)
from simwarp.frontend.python.values import TRUE
from simwarp.ir import Imm, Operand
from simwarp.lib._checks import number_type_of
from simwarp.lib._words import scalar_from_words, to_words

_SIZES = (1, 2, 4, 8, 12, 16)


def run_size(type: types.Number, count: object) -> int:
    size = type.dtype.itemsize * count if isinstance(count, int) else 0
    if size not in _SIZES:
        raise CompileError(f"an access moves 1, 2, 4, 8, 12 or 16 bytes, not {count!r} of {type}")
    return size


def items_of(value: Value) -> tuple[Value, ...]:
    return value.items if isinstance(value, Tuple) else (value,)


@attrs.frozen
class Run:
    ctx: Context
    address: Address
    type: types.Number
    room: Scalar | None = None
    """Bytes from the address that are in range. Dwords beyond them are loaded as 0, or dropped."""
    aligned: bool = False
    """The address must be a multiple of the whole run's size, and not just of a dword's."""

    def _fits(self, end: int) -> Scalar:
        room = self.room
        return TRUE if room is None else integers.compare(self.ctx, "ge", room, constant(end))

    def _access(
        self, guard: Scalar, mnemonic: str, words: Sequence[Operand], start: int, bits: int = 32
    ) -> None:
        address, vector = self.address, f".v{len(words)}" * (len(words) > 1)
        inputs, outputs = (words, ()) if mnemonic.endswith(("st", "store")) else ((), words)
        spelling, offset = f"{mnemonic}{address.suffix}{vector}.b{bits}", address.offset + start
        base = address.base.operand
        self.ctx.emit_if(guard, spelling, base, *inputs, outputs=outputs, offset=offset)

    def _move(self, mnemonic: str, words: Sequence[Operand], size: int) -> None:
        """The engine's wide accesses are aligned and whole, so any other goes dword by dword."""
        ctx, whole = self.ctx, self._fits(size)
        if size <= 4 or self.aligned:
            self._access(whole, mnemonic, words, 0, min(8 * size, 32))
            return

        def by_dwords() -> Value:
            for place, word in enumerate(words):
                self._access(self._fits(4 * place + 4), mnemonic, [word], 4 * place)
            return TRUE

        if size == 12:
            by_dwords()
            return
        low_bits = ctx.compute(types.uint32, "and.b32", self.address.resolved(ctx), size - 1)
        whole = logical(ctx, "and", whole, integers.is_zero(ctx, low_bits))
        self._access(whole, mnemonic, words, 0)
        in_part = logical(ctx, "and", negation(ctx, whole), self._fits(4))
        flow.choose(ctx, in_part, by_dwords, lambda: TRUE)

    def load(self, mnemonic: str, count: int) -> Tuple:
        ctx, type, size = self.ctx, self.type, run_size(self.type, count)
        words = [ctx.emit("mov.b32", 0)[0] for _ in range(0, size, 4)]
        self._move(mnemonic, words, size)
        if type.bits >= 32:
            remaining = iter(words)
            return Tuple(tuple(scalar_from_words(ctx, remaining, type) for _ in range(count)))
        extract = "bfe.s32" if type.kind == "i" else "bfe.u32"
        return Tuple(
            tuple(
                ctx.compute(type, extract, words[bit // 32], bit % 32, type.bits)
                for bit in range(0, 8 * size, type.bits)
            )
        )

    def store(self, mnemonic: str, values: Sequence[Value]) -> None:
        ctx, type, size = self.ctx, self.type, run_size(self.type, len(values))
        words = to_words(ctx, Tuple(tuple(cast(ctx, value, type) for value in values)))
        if type.bits < 32:
            items, words = words, [Imm(0)] * -(-size // 4)
            for item, bit in zip(items, range(0, 8 * size, type.bits)):
                (words[bit // 32],) = ctx.emit(
                    "bfi.b32", item, words[bit // 32], bit % 32, type.bits
                )
        self._move(mnemonic, words, size)


def run_at(ctx: Context, array: Value, index: Value, aligned: bool) -> Run:
    if not isinstance(array, Array):
        raise CompileError(f"expected an array, not {array.type_name}")
    return Run(ctx, element_address(ctx, array, index), number_type_of(array), aligned=aligned)


@intrinsic
def load_run(ctx: Context, array: Value, index: Value, count: Value) -> Tuple:
    """So many elements from `array[index]` on in memory, by one aligned load."""
    return run_at(ctx, array, index, aligned=True).load("ld", to_host(count))


@intrinsic
def store_run(ctx: Context, array: Array, index: Value, values: Value) -> None:
    require_writable(array)
    run_at(ctx, array, index, aligned=True).store("st", items_of(values))


@intrinsic
def run_of(ctx: Context, count: Value, item: Value) -> Tuple:
    """The tuple of `item(0)`, `item(1)` and so on."""
    return Tuple(tuple(ctx.call(item, place) for place in range(to_host(count))))
