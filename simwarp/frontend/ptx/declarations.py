"""Parses declarations of registers, parameters and variables."""

from __future__ import annotations

import math

import attrs

from simwarp.frontend.ptx.scanner import Scanner
from simwarp.frontend.ptx.syntax import Declaration, Scalar
from simwarp.ir import TYPES, Type

SPACES = (".reg", ".param", ".local", ".shared", ".global", ".const", ".tex")
LINKAGES = (".visible", ".extern", ".weak", ".common")
B128 = Type("b128", 128)
OPAQUE = Type("texture or surface reference", 64)
MAX_DIMENSIONS = 32
_TYPES = {f".{name}": type for name, type in TYPES.items()} | {".b128": B128}
_TYPES |= dict.fromkeys((".texref", ".samplerref", ".surfref"), OPAQUE)


def parameters(scanner: Scanner) -> tuple[Declaration, ...]:
    """A list in brackets, if there is one."""
    if not scanner.accept("("):
        return ()
    return scanner.listed(lambda: _declarator(scanner, _specifiers(scanner, False)), ")")


def declarations(scanner: Scanner, extern: bool) -> tuple[Declaration, ...]:
    """From the state space to the semicolon."""
    common = _specifiers(scanner, extern)
    return scanner.listed(lambda: _declarator(scanner, common), ";")


def skip_attribute(scanner: Scanner) -> None:
    """`.managed` and `.unified` change nothing where there is one device."""
    depth = 0
    while True:
        if scanner.kind == "end":
            raise scanner.unexpected("')'")
        depth += {"(": 1, ")": -1}.get(scanner.take(), 0)
        if depth <= 0:
            return


def _specifiers(scanner: Scanner, extern: bool) -> Declaration:
    if scanner.token not in SPACES:
        raise scanner.unexpected("a state space, such as .param")
    position = scanner.position
    space = scanner.take()[1:]
    type, vector, align, pointer = None, 1, 1, False
    while scanner.kind == "directive":
        if scanner.token in _TYPES and type is None:
            type = _TYPES[scanner.take()]
        elif scanner.token in (".v2", ".v4", ".v8"):
            vector = int(scanner.take()[2:])
        elif scanner.accept(".align"):
            number = scanner.integer()
            if number.bit_count() != 1 or number > 1 << 16:
                raise scanner.error("an alignment must be a power of two, at most 65536")
            # After .ptr it describes what is pointed to.
            align = align if pointer else number
        elif scanner.accept(".ptr"):
            pointer = True
        elif scanner.accept(".attribute"):
            skip_attribute(scanner)
        elif pointer and scanner.token in SPACES:
            scanner.take()
        else:
            raise scanner.unexpected("a type")
    if type is None or (type.bits == 1 and space != "reg"):
        raise scanner.unexpected("a type")
    align = max(align, type.size * vector)
    type = OPAQUE if space == "tex" else type
    return Declaration("", space, type, position, vector, align, extern=extern, pointer=pointer)


def _declarator(scanner: Scanner, common: Declaration) -> Declaration:
    name = scanner.name()
    if scanner.accept("<"):
        count = scanner.integer()
        scanner.expect(">")
        return attrs.evolve(common, name=name, count=count)
    shape: list[int] = []
    while scanner.accept("["):
        extent = 0 if scanner.token == "]" and not shape else scanner.expression()
        if not isinstance(extent, int) or extent < 0:
            raise scanner.error(f"{name} has an invalid extent")
        if len(shape) == MAX_DIMENSIONS:
            raise scanner.error(f"{name} has more than {MAX_DIMENSIONS} dimensions")
        shape.append(extent)
        scanner.expect("]")
    initial: list[tuple[int, Scalar]] = []
    if scanner.accept("="):
        if common.type is OPAQUE:
            scanner.skip_braces()
        elif common.space not in ("global", "const"):
            raise scanner.error(f"a .{common.space} variable cannot have an initial value")
        else:
            extents = shape + [common.vector] * (common.vector > 1)
            length = _initializer(scanner, extents, 0, initial)
            shape[:1] = [shape[0] or length] if shape else []
    return attrs.evolve(common, name=name, shape=tuple(shape), initial=tuple(initial))


def _initializer(
    scanner: Scanner, extents: list[int], first: int, found: list[tuple[int, Scalar]]
) -> int:
    """Adds the values to `found`, and returns how many items the outermost braces hold."""
    if not extents:
        found.append((first, scanner.expression()))
        return 1
    scanner.expect("{")
    inner, length = extents[1:], 0
    stride = math.prod(inner)
    while scanner.token != "}":
        if length:
            scanner.expect(",")
        if length == extents[0] > 0 or stride == 0:
            raise scanner.error("more initial values than elements")
        _initializer(scanner, inner, first + length * stride, found)
        length += 1
    scanner.take()
    return length
