"""Kernel code for operations on whole arrays."""

from __future__ import annotations

from typing import Any


def fill_rows(array: Any, value: Any) -> None:
    for row in range(len(array)):
        array[row] = value


def copy_rows(array: Any, source: Any) -> None:
    if len(source) != len(array) and len(source) != 1:
        raise ValueError("cannot assign a slice from input of a different size")
    for row in range(len(array)):
        array[row] = source[row if len(source) > 1 else 0]


def fold(array: Any, result: Any, combine: Any) -> Any:
    for item in array:
        result = combine(result, item) if array.ndim == 1 else fold(item, result, combine)
    return result


def _accumulator(array: Any, start: int) -> Any:
    zero = array.dtype.type(0)
    return type(zero + zero)(start)


def _first(array: Any) -> Any:
    return array[0] if array.ndim == 1 else _first(array[0])


def total(array: Any) -> Any:
    return fold(array, _accumulator(array, 0), lambda a, b: a + b)


def product(array: Any) -> Any:
    return fold(array, _accumulator(array, 1), lambda a, b: a * b)


def mean(array: Any) -> Any:
    zero = _accumulator(array, 0)
    return type(zero / (zero + type(zero)(1)))(total(array) / array.size)


def least(array: Any) -> Any:
    return fold(array, _first(array), lambda a, b: b if b < a or b != b else a)


def greatest(array: Any) -> Any:
    return fold(array, _first(array), lambda a, b: b if b > a or b != b else a)


def any_true(array: Any) -> Any:
    return fold(array, False, lambda a, b: a or bool(b))


def all_true(array: Any) -> Any:
    return fold(array, True, lambda a, b: a and bool(b))


def map_one(function: Any, a: Any, out: Any) -> None:
    """A ufunc with an output array."""
    for row in range(len(out)):
        x = a[row if len(a) > 1 else 0] if getattr(a, "ndim", 0) == out.ndim else a
        if out.ndim == 1:
            out[row] = function(x)
        else:
            map_one(function, x, out[row])


def map_two(function: Any, a: Any, b: Any, out: Any) -> None:
    for row in range(len(out)):
        x = a[row if len(a) > 1 else 0] if getattr(a, "ndim", 0) == out.ndim else a
        y = b[row if len(b) > 1 else 0] if getattr(b, "ndim", 0) == out.ndim else b
        if out.ndim == 1:
            out[row] = function(x, y)
        else:
            map_two(function, x, y, out[row])
