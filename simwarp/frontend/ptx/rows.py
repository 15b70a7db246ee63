"""Recovers the indices of `array[i][j]` from the arithmetic that `-G` makes of it.

A pointer that walks a whole array may compile to the same, so the source must have the subscripts.
"""

from __future__ import annotations

import linecache
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from simwarp.diagnostics.source import Span
from simwarp.frontend.ptx.frame import address_taken
from simwarp.frontend.ptx.lowering import Lowering
from simwarp.frontend.ptx.syntax import Address, Name, Node, Statement
from simwarp.ir import Operand, Space, Variable
from simwarp.ir.types import U64
from simwarp.toolchains.statements import subscripted_twice


class Rows:
    def __init__(self, lowering: Lowering, code: Iterable[Statement]) -> None:
        self._lowering = lowering
        self._writers = defaultdict[Node | None, list[Statement]](list)
        for statement in code:
            self._writers[statement.operands[0]].append(statement)

    def _made_by(self, node: Node | None, *words: str) -> tuple[Node, ...]:
        """The inputs of the one statement that writes a register, if it starts with these words."""
        found = self._writers.get(node, [])
        fits = len(found) == 1 and found[0].words[: len(words)] == words
        return found[0].operands[1:] if fits else ()

    def _scaled(self, node: Node) -> tuple[Name, int] | None:
        """As an index and the bytes of a step."""
        match self._made_by(node, "shl"), self._made_by(node, "mul", "lo"):
            case (Name() as index, int(shift)), _ if 0 <= shift < 32:
                return index, 1 << shift
            case _, (Name() as index, int(step)) if step > 0:
                return index, step
        return (node, 1) if isinstance(node, Name) and self._made_by(node, "cvt") else None

    def _array(self, node: Node) -> Variable | None:
        frame = self._lowering.frame
        if frame and self._made_by(node, "add") and (at := address_taken(self._writers[node][0])):
            return frame.place(at.offset).variable
        for address in self._made_by(node, "cvta", "shared"):
            for symbol in self._made_by(address, "mov"):
                found = self._lowering.find(symbol.text) if isinstance(symbol, Name) else None
                if isinstance(found, Variable) and found.space is Space.SHARED:
                    return found
        return None

    def _element(self, node: Node | None) -> tuple[Variable, list[tuple[Name, int]]] | None:
        """The array, and for each subscript its index and its step."""
        terms = self._made_by(node, "add", "s64")
        if len(terms) != 2 or not (scaled := self._scaled(terms[1])):
            return None
        outer = self._element(terms[0])
        array, subscripts = outer or (self._array(terms[0]), [])
        if array is None:
            return None
        whole = subscripts[-1][1] if subscripts else array.size
        fits = whole % scaled[1] == 0 and (scaled[1] < whole or not subscripts)
        return (array, [*subscripts, scaled]) if fits else None

    def indices(self, at: Address, line: Span) -> Iterator[tuple[str, Operand, int]]:
        """The array's name with each index and its extent, but for the first, which the bounds of
        the whole array cover."""
        array, subscripts = self._element(at.base) or (None, [])
        if array is None or len(subscripts) < 2 or not 0 <= at.offset < subscripts[-1][1]:
            return
        source = "".join(linecache.getlines(line.file))
        if (line.line, array.name) not in subscripted_twice(source):
            return
        for (_, size), (index, step) in pairwise(subscripts):
            yield array.name, self._lowering.read(index, U64), size // step
