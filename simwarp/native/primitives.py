"""What jitted code can do beyond Python's operators: bits, addresses and raw memory."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir as llvm
from numba.core import cgutils, types

from simwarp.native.jit import F, builtin, signature_from_hints
from simwarp.native.pointers import I64

P = TypeVar("P")
_NATIVE = "only jitted code can call this"


def primitive(emit: Callable[..., Any], signature_of: Any = None) -> Callable[[F], F]:
    """Declares a function whose code is `emit(builder, *arguments)`, in llvmlite."""

    def register(function: F) -> F:
        typed = signature_of or (lambda *_: signature_from_hints(function))
        builtin(function, typed, lambda builder, _, args: emit(builder, *args))
        return function

    return register


def _libc(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *args: Any) -> Any:
        kind = llvm.FunctionType(I64, [I64] * len(args))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return emit


def _bytes(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, llvm.IntType(8).as_pointer())


def _call(builder: Any, function: Any, *args: Any) -> Any:
    kind = llvm.FunctionType(I64, [I64] * len(args))
    return builder.call(builder.inttoptr(function, kind.as_pointer()), args)


@primitive(lambda builder, bits: builder.cttz(bits, llvm.IntType(1)(0)))
def lowest(bits: int) -> int:
    """Place of the lowest set bit; 64 if there is none."""
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, bits: builder.ctpop(bits))
def popcount(bits: int) -> int:
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, bits, count: builder.lshr(bits, count))
def shift_right(bits: int, count: int) -> int:
    """Shifts zeros in."""
    raise NotImplementedError(_NATIVE)


def _run_length(builder: Any, followers: Any, lane: Any) -> Any:
    above = builder.lshr(builder.lshr(followers, lane), I64(1))
    return builder.add(builder.cttz(builder.not_(above), llvm.IntType(1)(0)), I64(1))


@primitive(_run_length)
def run_length(followers: int, lane: int) -> int:
    """Counts the lane, and the followers that come straight after it."""
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, a, b: builder.icmp_unsigned("<", a, b))
def below(a: int, b: int) -> bool:
    """Compares as unsigned."""
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, a, b: builder.udiv(a, b))
def quotient(a: int, b: int) -> int:
    """Unsigned: cheaper to run and to compile than `//`."""
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, a, b: builder.urem(a, b))
def remainder(a: int, b: int) -> int:
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
def least(a: int, b: int) -> int:
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
def greatest(a: int, b: int) -> int:
    raise NotImplementedError(_NATIVE)


@primitive(lambda _, kind, value: value, lambda kind, _: kind.instance_type(kind, types.int64))
def at(kind: type[P], address: int) -> P:
    """A pointer to the structure or array at this address."""
    raise NotImplementedError(_NATIVE)


@primitive(lambda _, pointer: pointer, lambda pointer: types.int64(pointer))
def address(pointer: object) -> int:
    raise NotImplementedError(_NATIVE)


def size_of(kind: type) -> int:
    """Bytes of a structure."""
    return ctypes.sizeof(kind)


builtin(
    size_of,
    lambda kind: types.int64(kind),
    lambda _, signature, __: I64(size_of(signature.args[0].instance_type.pointee)),
)


@primitive(_call, lambda *args: types.int64(*args))
def call(function: int, *args: object) -> int:
    """Calls the entry point at this address, with integers and pointers."""
    raise NotImplementedError(_NATIVE)


@primitive(lambda builder, to, size: cgutils.memset(builder, _bytes(builder, to), size, 0))
def clear(to: int, size: int) -> None:
    raise NotImplementedError(_NATIVE)


@primitive(
    lambda b, to, source, size: cgutils.raw_memmove(b, _bytes(b, to), _bytes(b, source), size, 1)
)
def copy(to: int, source: int, size: int) -> None:
    raise NotImplementedError(_NATIVE)


def _fill_32_words(builder: Any, to: Any, value: Any) -> None:
    words = llvm.VectorType(llvm.IntType(32), 32)
    first = builder.insert_element(words(None), builder.trunc(value, words.element), I64(0))
    builder.store(
        builder.shuffle_vector(first, first, words(None)),
        builder.inttoptr(to, words.as_pointer()),
        align=4,
    )


@primitive(_fill_32_words)
def fill_32_words(to: int, value: int) -> None:
    raise NotImplementedError(_NATIVE)


@primitive(_libc("calloc"))
def calloc(count: int, size: int) -> int:
    raise NotImplementedError(_NATIVE)


def _advise(name: str) -> Callable[..., None]:
    def emit(builder: Any, start: Any, size: Any) -> None:
        if advice := getattr(mmap, name, 0):
            _libc("madvise")(builder, builder.and_(start, I64(-mmap.PAGESIZE)), size, I64(advice))

    return emit


@primitive(_advise("MADV_NOHUGEPAGE"))
def prefer_small_pages(start: int, size: int) -> None:
    """For memory that will be touched here and there."""
    raise NotImplementedError(_NATIVE)


@primitive(_advise("MADV_HUGEPAGE"))
def prefer_huge_pages(start: int, size: int) -> None:
    """For memory that will be filled densely, where page faults would cost more than the work."""
    raise NotImplementedError(_NATIVE)


def _fetch_and_add(builder: Any, cell: Any, value: Any) -> Any:
    return builder.atomic_rmw("add", builder.inttoptr(cell, I64.as_pointer()), value, "monotonic")


@primitive(_fetch_and_add)
def fetch_and_add(cell: int, value: int) -> int:
    """Atomic between host threads."""
    raise NotImplementedError(_NATIVE)


def _fetch_and_or(builder: Any, cell: Any, bits: Any) -> Any:
    return builder.atomic_rmw("or", builder.inttoptr(cell, I64.as_pointer()), bits, "acq_rel")


@primitive(_fetch_and_or)
def fetch_and_or(cell: int, bits: int) -> int:
    """Atomic between host threads, and ordered with all that they do before and after."""
    raise NotImplementedError(_NATIVE)


def _compare_and_swap(builder: Any, cell: Any, old: Any, new: Any) -> Any:
    pointer = builder.inttoptr(cell, I64.as_pointer())
    return builder.extract_value(builder.cmpxchg(pointer, old, new, "acq_rel", "acquire"), 0)


@primitive(_compare_and_swap)
def compare_and_swap(cell: int, old: int, new: int) -> int:
    """As `fetch_and_or`, it gives what was there."""
    raise NotImplementedError(_NATIVE)


@primitive(_libc("free"))
def free(memory: int) -> None:
    raise NotImplementedError(_NATIVE)
