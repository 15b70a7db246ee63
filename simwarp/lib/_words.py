"""Values as the 32-bit words that lanes exchange."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from simwarp.frontend.python.extending import (
    Complex,
    Context,
    Scalar,
    Tuple,
    Value,
    cast,
    numeric,
    truth,
    types,
)
from simwarp.ir import Operand, Width


def to_words(ctx: Context, given: Value) -> list[Operand]:
    if isinstance(given, Tuple):
        return [word for item in given.items for word in to_words(ctx, item)]
    value = numeric(ctx, given, "a value that lanes exchange")
    if isinstance(value, Complex):
        return to_words(ctx, Tuple((value.real, value.imag)))
    whole = ctx.operand(cast(ctx, value, types.uint32) if value.type is types.boolean else value)
    if value.type.ir.width is not Width.DOUBLE:
        return [whole]
    return [ctx.emit("cvt.u32.u64", part)[0] for part in (whole, *ctx.emit("shr.u64", whole, 32))]


def scalar_from_words(ctx: Context, words: Iterator[Operand], type: types.Number) -> Scalar:
    if type is types.boolean:
        return truth(ctx, Scalar(types.uint32, next(words)))
    if type.ir.width is Width.WORD:
        return Scalar(type, next(words))
    low, high = (ctx.emit("cvt.u64.u32", next(words))[0] for _ in range(2))
    return Scalar(type, ctx.emit("or.b64", low, *ctx.emit("shl.b64", high, 32))[0])


def from_words(ctx: Context, words: Iterator[Operand], like: Value) -> Value:
    """A value of the same type as `like`."""
    if isinstance(like, Tuple):
        return Tuple(tuple(from_words(ctx, words, item) for item in like.items), like.kind)
    type = numeric(ctx, like).type
    if type.kind == "c":
        real, imag = (scalar_from_words(ctx, words, type.part) for _ in range(2))
        return Complex(type, real, imag)
    return scalar_from_words(ctx, words, type)


def each_word(ctx: Context, value: Value, move: Callable[[Operand], Operand]) -> Value:
    return from_words(ctx, iter([move(word) for word in to_words(ctx, value)]), value)
