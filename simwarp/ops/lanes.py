"""One value in every lane of a warp. Arithmetic on it emits LLVM vector code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs
from llvmlite import ir as llvm

from simwarp.ir.types import F32, F64, PRED, U32, U64, Type, integer
from simwarp.native.cache import processor

I32, I64 = llvm.IntType(32), llvm.IntType(64)
_PERMUTES = (
    ("+avx512f", "llvm.x86.avx512.permvar.si.512", 16),
    ("+avx2", "llvm.x86.avx2.permd", 8),
)


def element_type(type: Type) -> Any:
    if type.is_native_float:
        return llvm.FloatType() if type == F32 else llvm.DoubleType()
    return llvm.IntType(type.bits)


def _scalar(number: float, type: Type) -> Any:
    return element_type(type)(float(number) if type.is_native_float else int(number) % 2**type.bits)


def declare(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """An LLVM intrinsic or C library function."""
    module = builder.module
    return module.globals.get(name) or llvm.Function(
        module, llvm.FunctionType(result, arguments), name
    )


def concatenate(builder: Any, vectors: list[Any]) -> Any:
    """Joins a power of two of equal LLVM vectors."""
    while len(vectors) > 1:
        count = 2 * vectors[0].type.count
        order = llvm.Constant(llvm.VectorType(I32, count), list(range(count)))
        vectors = [builder.shuffle_vector(a, b, order) for a, b in zip(vectors[::2], vectors[1::2])]
    return vectors[0]


@attrs.frozen(eq=False)
class Lanes:
    """Operators follow the type: signed, unsigned or IEEE. Python numbers take the other's type.

    Comparisons give `pred` lanes, and are false on NaN except `!=`. As in LLVM, a shift by the
    width or more, and a float out of an integer's range, are undefined: keep them away with `where`
    on the operand. An integer division by zero stops the process, in an inactive lane too.
    """

    builder: Any
    value: Any
    type: Type

    @staticmethod
    def splat(builder: Any, scalar: Any, type: Type, count: int) -> Lanes:
        """An LLVM scalar in each of `count` lanes."""
        undefined = llvm.Constant(llvm.VectorType(scalar.type, count), llvm.Undefined)
        first = builder.insert_element(undefined, scalar, I32(0))
        zeros = llvm.Constant(llvm.VectorType(I32, count), None)
        return Lanes(builder, builder.shuffle_vector(first, undefined, zeros), type)

    @staticmethod
    def from_mask(builder: Any, mask: Any, count: int) -> Lanes:
        """The predicate that has the bits of a 64-bit LLVM scalar."""
        bits = builder.trunc(mask, llvm.IntType(count))
        return Lanes(builder, builder.bitcast(bits, llvm.VectorType(llvm.IntType(1), count)), PRED)

    def mask(self) -> Any:
        """A predicate as a 64-bit LLVM scalar."""
        return self.builder.zext(self.builder.bitcast(self.value, llvm.IntType(self.count)), I64)

    @property
    def count(self) -> int:
        return int(self.value.type.count)

    @property
    def bits(self) -> int:
        return self.type.bits

    def _vector(self, type: Type) -> Any:
        return llvm.VectorType(element_type(type), self.count)

    def _new(self, value: Any, type: Type | None = None) -> Lanes:
        return Lanes(self.builder, value, type or self.type)

    def constant(self, value: Lanes | float | Sequence[float], type: Type | None = None) -> Lanes:
        """A number in every lane, or a sequence with one for each. `Lanes` pass through."""
        if isinstance(value, Lanes):
            return value
        type = type or self.type
        if isinstance(value, Sequence):
            vector = llvm.VectorType(element_type(type), len(value))
            return self._new(vector([_scalar(v, type) for v in value]), type)
        return Lanes.splat(self.builder, _scalar(value, type), type, self.count)

    def lane_ids(self, type: Type = U32) -> Lanes:
        return self.constant(range(self.count), type)

    def view(self, type: Type) -> Lanes:
        """The same bits as another type."""
        return self._new(self.builder.bitcast(self.value, self._vector(type)), type)

    def regroup(self, type: Type) -> Lanes:
        """The same bits as more lanes of a narrower type, lowest part first, or the reverse."""
        vector = llvm.VectorType(element_type(type), self.count * self.bits // type.bits)
        return self._new(self.builder.bitcast(self.value, vector), type)

    def unsigned(self) -> Lanes:
        return self.view(integer(self.bits))

    def signed(self) -> Lanes:
        return self.view(integer(self.bits, True))

    def to(self, type: Type) -> Lanes:
        """Converts as C does: integers wrap or extend by their own sign, floats round to nearest,
        and a float is cut towards zero to make an integer."""
        source, builder = self.type, self.builder
        if source.is_native_float and type.is_native_float:
            convert = builder.fpext if type == F64 else builder.fptrunc
        elif source.is_native_float:
            convert = builder.fptosi if type.is_signed else builder.fptoui
        elif type.is_native_float:
            convert = builder.sitofp if source.is_signed else builder.uitofp
        elif type.bits < source.bits:
            convert = builder.trunc
        else:
            convert = builder.sext if source.is_signed else builder.zext
        return self._new(convert(self.value, self._vector(type)), type)

    def widen(self) -> Lanes:
        return self.to(integer(2 * self.bits, self.type.is_signed))

    def narrow(self) -> Lanes:
        return self.to(integer(self.bits // 2, self.type.is_signed))

    def where(self, yes: Lanes | float, no: Lanes | float, type: Type | None = None) -> Lanes:
        """Chooses by this predicate. `type` is needed if both choices are Python numbers."""
        type = type or next(choice.type for choice in (yes, no) if isinstance(choice, Lanes))
        choices = self.constant(yes, type).value, self.constant(no, type).value
        return self._new(self.builder.select(self.value, *choices), type)

    def rarely(self, mend: Callable[[], Lanes], usual: Lanes) -> Lanes:
        """What `mend` gives if this predicate holds in any lane. Otherwise it does not run."""
        builder, start = self.builder, self.builder.block
        lanes = builder.bitcast(self.value, llvm.IntType(self.count))
        with builder.if_then(builder.icmp_unsigned("!=", lanes, lanes.type(0)), likely=False):
            mended, end = mend(), builder.block
        result = builder.phi(usual.value.type)
        result.add_incoming(usual.value, start)
        result.add_incoming(mended.value, end)
        return self._new(result, usual.type)

    def intrinsic(self, name: str, *others: Lanes | float, flag: bool | None = None) -> Lanes:
        """LLVM's elementwise `llvm.<name>`. Some, like `ctlz`, end with a constant `flag`."""
        operands = [self.value, *(self.constant(other).value for other in others)]
        if flag is not None:
            operands.append(llvm.IntType(1)(flag))
        full_name = f"llvm.{name}.{self._suffix()}"
        function = declare(self.builder, full_name, self.value.type, *(o.type for o in operands))
        return self._new(self.builder.call(function, operands))

    def call(self, name: str, *others: Lanes) -> Lanes:
        """A function of the C library that returns this type, called for each lane in turn."""
        builder, result = self.builder, self.value
        vectors = [operand.value for operand in (self, *others)]
        function = declare(builder, name, result.type.element, *(v.type.element for v in vectors))
        for lane in map(I32, range(self.count)):
            value = builder.call(function, [builder.extract_element(v, lane) for v in vectors])
            result = builder.insert_element(result, value, lane)
        return self._new(result)

    def _suffix(self) -> str:
        return f"v{self.count}{'f' if self.type.is_native_float else 'i'}{self.bits}"

    def minimum(self, other: Lanes | float) -> Lanes:
        return self._unless_nan((self < other).where(self, other), other)

    def maximum(self, other: Lanes | float) -> Lanes:
        return self._unless_nan((self > other).where(self, other), other)

    def _unless_nan(self, chosen: Lanes, other: Lanes | float) -> Lanes:
        """For Arm, LLVM makes the choice an `fmaxnm`, which gives NaN for a signalling NaN."""
        return self.is_nan().where(other, chosen) if self.type.is_native_float else chosen

    def clamp(self, low: Lanes | float, high: Lanes | float) -> Lanes:
        return self.maximum(low).minimum(high)

    def is_nan(self) -> Lanes:
        return self._new(self.builder.fcmp_unordered("uno", self.value, self.value), PRED)

    def sign_bit(self) -> Lanes:
        """Whether the top bit is set: true of -0.0 too."""
        return self.signed() < 0

    def bit(self, place: Lanes | int) -> Lanes:
        return ((self >> place) & 1) != 0

    def ballot(self) -> Lanes:
        """This predicate's mask, as a u64 in every lane."""
        return Lanes.splat(self.builder, self.mask(), U64, self.count)

    def reduce(self, name: str) -> Lanes:
        """LLVM's `llvm.vector.reduce.<name>` of an integer, in every lane."""
        full_name = f"llvm.vector.reduce.{name}.{self._suffix()}"
        function = declare(self.builder, full_name, self.value.type.element, self.value.type)
        total = self.builder.call(function, [self.value])
        return Lanes.splat(self.builder, total, self.type, self.count)

    def pick(self, sources: Sequence[int]) -> Lanes:
        """Lane n gets lane `sources[n]`. The result has as many lanes as `sources`."""
        order = llvm.Constant(llvm.VectorType(I32, len(sources)), [I32(s) for s in sources])
        return self._new(self.builder.shuffle_vector(self.value, self.value, order))

    def permute(self, sources: Lanes) -> Lanes:
        """Lane n gets the lane that `sources` holds in lane n, modulo the lane count."""
        builder, result = self.builder, self.value
        if self.bits == 32 and self.count >= 32:
            for feature, name, span in _PERMUTES:
                if feature in processor()[1].split(","):
                    return self._permute_by(name, span, sources.to(U32))
        indices = (sources & (self.count - 1)).value
        for lane in map(I32, range(self.count)):
            value = builder.extract_element(self.value, builder.extract_element(indices, lane))
            result = builder.insert_element(result, value, lane)
        return self._new(result)

    def look_up(self, table: Sequence[float], type: Type) -> Lanes:
        """Each lane's entry in a constant table. Every lane's index must be in range."""
        builder, result = self.builder, self.constant(0, type).value
        feature, name, span = _PERMUTES[0]
        is_short = type.bits == 32 and len(table) <= 8 * span <= 8 * self.count
        if is_short and feature in processor()[1].split(","):
            padded = [*table, *[0] * (max(span, 1 << (len(table) - 1).bit_length()) - len(table))]
            return self.constant(padded, type)._permute_by(name, span, self.to(U32))
        array = llvm.ArrayType(element_type(type), len(table))
        stored = llvm.GlobalVariable(builder.module, array, builder.module.get_unique_name("table"))
        stored.initializer = array([_scalar(entry, type) for entry in table])
        stored.linkage, stored.global_constant = "private", True
        for lane in map(I32, range(self.count)):
            place = builder.gep(stored, [I32(0), builder.extract_element(self.value, lane)])
            result = builder.insert_element(result, builder.load(place), lane)
        return self._new(result, type)

    def _permute_by(self, name: str, span: int, sources: Lanes) -> Lanes:
        """With an instruction that permutes `span` lanes, which LLVM does not find by itself."""
        tables = [self.view(U32).pick(range(n, n + span)) for n in range(0, self.count, span)]
        kind = tables[0].value.type
        function, parts = declare(self.builder, name, kind, kind, kind), []
        for start in range(0, sources.count, span):
            index = sources.pick(range(start, start + span))
            found = [
                self._new(self.builder.call(function, [t.value, index.value]), U32) for t in tables
            ]
            bit = span
            while len(found) > 1:
                is_upper = (index & bit) != 0
                found = [is_upper.where(b, a) for a, b in zip(found[::2], found[1::2])]
                bit *= 2
            parts.append(found[0].value)
        return self._new(concatenate(self.builder, parts), U32).view(self.type)

    def _binary(
        self, other: Lanes | float, unsigned: str, signed: str = "", real: str = ""
    ) -> Lanes:
        name = real if self.type.is_native_float else (self.type.is_signed and signed) or unsigned
        return self._new(getattr(self.builder, name)(self.value, self.constant(other).value))

    def _compare(self, relation: str, other: Lanes | float) -> Lanes:
        builder = self.builder
        if self.type.is_native_float:
            compare = builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered
        else:
            compare = builder.icmp_signed if self.type.is_signed else builder.icmp_unsigned
        return self._new(compare(relation, self.value, self.constant(other).value), PRED)

    def __add__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "add", real="fadd")

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "sub", real="fsub")

    def __mul__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "mul", real="fmul")

    def __truediv__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "udiv", "sdiv", "fdiv")

    def __mod__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "urem", "srem", "frem")

    def __lshift__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "shl")

    def __rshift__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "lshr", "ashr")

    def __xor__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "xor")

    def __and__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "and_")

    def __or__(self, other: Lanes | float) -> Lanes:
        return self._binary(other, "or_")

    def __rsub__(self, other: float) -> Lanes:
        return self.constant(other) - self

    def __rtruediv__(self, other: float) -> Lanes:
        return self.constant(other) / self

    def __rlshift__(self, other: float) -> Lanes:
        return self.constant(other) << self

    def __rrshift__(self, other: float) -> Lanes:
        return self.constant(other) >> self

    def __lt__(self, other: Lanes | float) -> Lanes:
        return self._compare("<", other)

    def __le__(self, other: Lanes | float) -> Lanes:
        return self._compare("<=", other)

    def __gt__(self, other: Lanes | float) -> Lanes:
        return self._compare(">", other)

    def __ge__(self, other: Lanes | float) -> Lanes:
        return self._compare(">=", other)

    def __eq__(self, other: Lanes | float) -> Lanes:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: Lanes | float) -> Lanes:  # type: ignore[override]
        return self._compare("!=", other)

    def __invert__(self) -> Lanes:
        return self ^ -1

    def __neg__(self) -> Lanes:
        return self._new(self.builder.fneg(self.value)) if self.type.is_native_float else 0 - self

    def __abs__(self) -> Lanes:
        return (
            self.intrinsic("fabs") if self.type.is_native_float else (self < 0).where(-self, self)
        )

    def __bool__(self) -> bool:
        raise TypeError("lanes have no single truth value: use `where`")


def joined(parts: Sequence[Lanes]) -> Lanes:
    """A power of two of them, end to end."""
    return attrs.evolve(parts[0], value=concatenate(parts[0].builder, [p.value for p in parts]))
