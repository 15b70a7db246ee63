"""Jitted code computes what Python does. The decorators leave a function as it is, so Python can
run the same one as the reference."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from simwarp.native import cache
from simwarp.native.jit import build_module, inlined, jitted, rare
from simwarp.native.loops import each_bit
from simwarp.native.operations import Unsupported
from simwarp.native.structs import Int32s, Struct, address_of
from simwarp.native.units import callable_at

LIMIT = 5


@jitted
def arithmetic(a: int, b: int) -> int:
    total = a * b - (a >> 1) + (-b << 2) + (~a & b | a ^ 3)
    return total + (a // b + 7 * (a % b) if b else 0) + int(a * 0.75)


@jitted
def short_circuits(a: int, b: int) -> int:
    return (a and b) + 10 * (a or b or LIMIT) + 100 * (not a) + 1000 * (b != 0 and a // b > 0)


@jitted
def chains(a: int, b: int) -> int:
    return (0 <= a < b) + 2 * (a < b <= LIMIT != a)


@jitted
def ranges(a: int, b: int) -> int:
    total = 0
    for i in range(a):
        total += i
    for i in range(a, b):
        if i == 1:
            continue
        b = 0  # the bounds were taken at the start
        total = total * 3 + i
    for i in range(LIMIT, a, b or -2):
        total = total * 5 + i
        if i < -3:
            break
    return total


@jitted
def loops(a: int, b: int) -> int:
    while True:
        a, b = (b, a + 1) if a < b else (a + 2, b)
        if a > 9:
            break
    while b < 20:
        b += 7
    return a * 100 + b


@jitted
def late_uses(a: int, b: int) -> int:
    total = 0
    for i in range(3):
        inner = a + i
        if i == 0 or b > 0:
            kept = inner * b
        total += kept + inner
    return total + inner


@inlined
def _is_odd(a: int) -> bool:
    return a & 1 == 1


@rare
def _count(flag: bool, by: int) -> int:
    if flag:
        return by
    return -by


@jitted
def booleans_and_calls(a: int, b: int) -> int:
    if a > b:
        found = _is_odd(a)
    else:
        found = b
    first = second = found + _count(_is_odd(b), a)
    return first * second + bool(b)


def compiled(function):
    name = f"tests:{function.__name__}"
    digest = cache.store.digest(cache.source_digest(), Path(__file__).read_bytes())
    cache.load(digest, {name: lambda: build_module({name: function})})
    return callable_at(*cache.addresses([name]), function.__code__.co_argcount)


@pytest.mark.parametrize(
    "function", [arithmetic, short_circuits, chains, ranges, loops, late_uses, booleans_and_calls]
)
def test_python_gives_the_same(function):
    pairs = list(itertools.product(range(-7, 8), repeat=2))
    native = compiled(function)
    assert [native(*pair) for pair in pairs] == [function(*pair) for pair in pairs]


class Cursor(Struct):
    place: int
    cells: Int32s


@jitted
def _advance(cursor: Cursor) -> int:
    cursor.place += 1
    return cursor.place


@jitted
def add_places(cursor: Cursor, mask: int) -> None:
    for place in each_bit(mask):
        cursor.cells[_advance(cursor)] += place


def test_the_place_of_an_update_is_computed_once():
    cells = np.full(4, 100, np.int32)
    cursor = Cursor().fill(place=-1, cells=cells)
    compiled(add_places)(address_of(cursor), -(1 << 63) | 0b1001)
    assert (cells.tolist(), cursor.place) == ([100, 103, 163, 100], 2)


@jitted
def changes_type(a: int) -> int:
    seen = False
    while a:
        a, seen = a - 1, seen + 1
    return seen


@jitted
def has_two_types(a: int, cursor: Cursor) -> int:
    if a:
        a = cursor
    return a


@jitted
def forgets_to_return(a: int) -> int:
    if a:
        return 1


@jitted
def makes_a_list(a: int) -> int:
    return [a][0]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (changes_type, "changes the type of seen"),
        (has_two_types, "no one type"),
        (forgets_to_return, "none is no int64"),
        (makes_a_list, r"cannot compute \[a\]"),
    ],
)
def test_what_cannot_be_lowered_is_refused_with_its_place(function, words):
    with pytest.raises(Unsupported, match=words) as refusal:
        build_module({"f": function})
    assert function.__name__ in refusal.value.__notes__[-1]
