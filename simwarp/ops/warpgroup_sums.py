"""The arithmetic of `wgmma`, for the 16 rows that one warp holds, with a lane for each row.

It is one native function for each set of types, `sums(a, b, choices, totals, columns, negates)`.
The first four point at the rows of A, the columns of B, the choices of a sparse A by term and then
row, and the registers of the totals, which it updates.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import attrs
import llvmlite.binding
from llvmlite import ir as llvm

from simwarp.ir import Type
from simwarp.ir.types import F32, S32, U32, integer
from simwarp.native import cache as objects
from simwarp.ops import matrix_sums as sums
from simwarp.ops.handlers import SOURCES
from simwarp.ops.lanes import I32, I64, Lanes, element_type
from simwarp.ops.matrix_lanes import Stash, fold, rearranged
from simwarp.ops.matrix_layouts import Shape, fragment

_ROWS, _COLUMNS, _TERM_BITS = 16, 8, 256
_BYTE_ALIGNED_BITS = 13
"""As `matrix_sums.ALIGNED_BITS`, for 8-bit floats. An f32 sum keeps no more than these either."""

Terms = Callable[[Any], Sequence[Lanes]]
"""For a k, the parts of each row's factor."""


@attrs.frozen
class Sums:
    a: Type
    b: Type
    d: Type
    sparse: bool
    saturates: bool

    @property
    def k(self) -> int:
        """Single bits are taken a word at a time."""
        return _TERM_BITS // self.factor(self.a).bits

    def factor(self, type: Type) -> Type:
        return U32 if type.bits == 1 else type

    def parts(self, x: Lanes) -> Sequence[Lanes]:
        return [x.to(S32)] if self.d == S32 else sums.parts(x)

    def add(self, a: Terms, b: Terms, total: Lanes) -> Lanes:
        if self.d == S32:
            return self._add_integers(a, b, total)
        if self.a.bits > 8:
            return sums.add_aligned(a, b, range(self.k), total)
        return sums.add_aligned(a, b, range(self.k), total, _BYTE_ALIGNED_BITS)

    def _add_integers(self, a: Terms, b: Terms, total: Lanes) -> Lanes:
        def step(k: Any, so_far: Lanes) -> Sequence[Lanes]:
            [left], [right] = a(k), b(k)
            is_bits = self.a.bits == 1
            return [so_far + ((left & right).intrinsic("ctpop") if is_bits else left * right)]

        [products] = fold(total.builder, range(self.k), step, total.constant(0))
        return sums.add_integers(total, products, self.saturates)


def _pointer(builder: Any, start: Any, number: Any, type: Type, count: int) -> Any:
    """To that one of some runs of elements."""
    offset = builder.mul(builder.zext(number, I64), I64(count * type.size))
    kind = llvm.VectorType(element_type(type), count)
    return builder.inttoptr(builder.add(start, offset), kind.as_pointer())


def _load(builder: Any, start: Any, number: Any, type: Type, count: int) -> Lanes:
    return Lanes(
        builder, builder.load(_pointer(builder, start, number, type, count), align=1), type
    )


def _dense_columns(form: Sums, b: Lanes) -> Callable[[Any], Terms]:
    builder, stashes = b.builder, [*map(Stash, form.parts(b))]

    def column(number: Any) -> Terms:
        first = builder.mul(number, I32(form.k))
        return lambda k: [stash.spread(builder.add(first, k), _ROWS) for stash in stashes]

    return column


def _sparse_columns(form: Sums, b: Lanes, choices: Any) -> Callable[[Any], Terms]:
    """The hardware picks the halves of a tf32 apart, as if they were two 16-bit terms."""
    builder, type = b.builder, b.type
    unit = integer(min(type.bits, 16))
    units, halves = Stash(b.regroup(unit)), type.bits // unit.bits

    def chosen(column: Any, term: Any) -> Lanes:
        pair = builder.add(
            builder.mul(column, I32(form.k * halves // 2)), builder.lshr(term, I32(1))
        )
        first = builder.mul(pair, I32(4))
        w, x, y, z = (units.spread(builder.add(first, I32(n)), _ROWS) for n in range(4))
        choice = _load(builder, choices, term, integer(8), _ROWS)
        return choice.bit(1).where(choice.bit(0).where(z, y), choice.bit(0).where(x, w))

    def factor(column: Any, k: Any) -> Lanes:
        if halves == 1:
            return chosen(column, k).view(type)
        low = builder.mul(k, I32(2))
        low, high = (chosen(column, term).to(U32) for term in (low, builder.add(low, I32(1))))
        return (low | high << 16).view(type)

    return lambda column: lambda k: form.parts(factor(column, k))


def _emit(form: Sums, builder: Any, arguments: Sequence[Any]) -> None:
    a_lines, b_lines, choices, totals, columns, negates = arguments
    a = _load(builder, a_lines, I32(0), form.factor(form.a), _ROWS * form.k)
    values, *rest = form.parts(
        a.pick([row * form.k + k for k in range(form.k) for row in range(16)])
    )
    if values.type == F32:
        sign = builder.select(builder.icmp_unsigned("!=", negates, I64(0)), I32(1 << 31), I32(0))
        values = (values.unsigned() ^ Lanes.splat(builder, sign, U32, values.count)).view(F32)
    stashes = [*map(Stash, (values, *rest))]
    shape = Shape(_ROWS, _COLUMNS, form.k)
    held = fragment(shape, "d", form.d.bits).places()
    by_columns = [(row, column) for column in range(_COLUMNS) for row in range(_ROWS)]

    def rows(k: Any) -> Sequence[Lanes]:
        return [stash.row(k, _ROWS) for stash in stashes]

    def eight_columns(number: Any) -> Sequence[Lanes]:
        count = _COLUMNS * form.k * (1 + form.sparse)
        b = _load(builder, b_lines, number, form.factor(form.b), count)
        terms = _sparse_columns(form, b, choices) if form.sparse else _dense_columns(form, b)
        c = rearranged(_load(builder, totals, number, form.d, len(held)), held, by_columns)
        d = sums.by_columns(shape, c, lambda at, total: form.add(rows, terms(at.number), total))
        to = _pointer(builder, totals, number, form.d, len(held))
        builder.store(rearranged(d, by_columns, held).value, to, align=1)
        return ()

    fold(builder, builder.trunc(builder.udiv(columns, I64(_COLUMNS)), I32), eight_columns)


@cache
def address_of(form: Sums) -> int:
    symbol = f"wgmma/{form.d}/{form.a}/{form.b}/{form.sparse}/{form.saturates}"

    def generate() -> Any:
        module = llvm.Module()
        function = llvm.Function(module, llvm.FunctionType(I64, [I64] * 6), symbol)
        function.attributes.add("nounwind")
        builder = llvm.IRBuilder(function.append_basic_block())
        _emit(form, builder, function.args)
        builder.ret(I64(0))
        return llvmlite.binding.parse_assembly(str(module))

    objects.load(objects.source_digest(*SOURCES), {symbol: generate})
    return objects.addresses([symbol])[0]
