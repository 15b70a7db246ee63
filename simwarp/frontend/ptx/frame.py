"""Parts the frame of a function that `-G` compiled into the variables of the source.

The compiler declares one array for them all, and reaches each as `%SP` plus its offset.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from simwarp.frontend.ptx.syntax import Address, Declaration, Name, Scope, Statement
from simwarp.ir import TYPES, AddressOf, Space, Variable
from simwarp.ir.addresses import LOCAL_WINDOW
from simwarp.toolchains.debug_scopes import FunctionScope, Local

BASES = {"%SP": LOCAL_WINDOW, "%SPL": 0}
"""The registers that point at the frame, and what each adds to its local address."""
WIDEST_ACCESS = 32
"""The optimiser raises a variable's alignment to what its accesses need, and `-G` does not."""


def statements(scope: Scope) -> Iterator[Statement]:
    for item in scope.items:
        if isinstance(item, Scope):
            yield from statements(item)
        elif isinstance(item, Statement):
            yield item


def sets_base(statement: Statement) -> bool:
    first = statement.operands[0] if statement.operands else None
    return isinstance(first, Name) and first.text in BASES


def address_taken(statement: Statement) -> Address | None:
    match statement.words, statement.operands:
        case ("add", "u64"), (_, Name() as base, int(offset)) if base.text in BASES:
            return Address(base, offset)
    return None


class Frame:
    def __init__(
        self, depot: Declaration, starts: set[int], known: dict[int, Local], sizes: dict[int, int]
    ) -> None:
        """`sizes` has the widest access at each offset that an access names."""
        starts, end = {0, *starts, *known}, 0
        ordered = sorted(starts)
        for start, local in sorted(known.items()):
            if start >= end and local.type.size:
                end = start + local.type.size
                inside = ordered[bisect_right(ordered, start) : bisect_left(ordered, end)]
                starts.difference_update(inside)
                starts.update(() if inside else (end,))
        last = 0
        for offset in sorted({*starts, *sizes}):
            # A temporary whose address is never taken shows only in that it is aligned otherwise.
            if offset in starts or (offset - last) % sizes[offset]:
                starts.add(last := offset)
        self._starts = sorted(start for start in starts if 0 <= start < depot.size)
        self._variables = []
        self.locals: dict[Variable, Local | None] = {}
        for start, end in zip(self._starts, [*self._starts[1:], depot.size]):
            found, size = known.get(start), end - start
            name = found.name if found and found.name else "a temporary"
            align = max(min(1 << size.bit_length() - 1, WIDEST_ACCESS), _align(depot, start))
            variable = Variable(name, Space.LOCAL, size, align, item_size=_item_size(found))
            self._variables.append(variable)
            self.locals[variable] = found

    @staticmethod
    def of(body: Scope, scope: FunctionScope) -> Frame | None:
        """None if there is no frame, or if the code reaches it in some other way."""
        depots = [i for i in body.items if isinstance(i, Declaration) and i.space == "local"]
        if len(depots) != 1 or not depots[0].name.startswith("__local_depot"):
            return None
        starts, sizes = set(), dict[int, int]()
        for statement in statements(body):
            for place in statement.operands:
                if isinstance(place, Address) and place.base and place.base.text in BASES:
                    sizes[place.offset] = max(sizes.get(place.offset, 1), _access_size(statement))
            if taken := address_taken(statement):
                starts.add(taken.offset)
            elif not sets_base(statement) and any(
                isinstance(operand, Name) and operand.text in BASES
                for operand in statement.operands
            ):
                return None
        return Frame(depots[0], starts, scope.in_frame, sizes)

    def place(self, offset: int) -> AddressOf:
        number = max(bisect_right(self._starts, offset) - 1, 0)
        return AddressOf(self._variables[number], offset - self._starts[number])


def _access_size(statement: Statement) -> int:
    type, words = TYPES.get(statement.words[-1]), statement.words
    count = next((n for n in (2, 4, 8) if f"v{n}" in words), 1)
    return max(type.size, 1) * count if type else 1


def _align(depot: Declaration, start: int) -> int:
    return min(depot.align, start & -start or depot.align)


def _item_size(local: Local | None) -> int:
    type = local.type if local else None
    while type and type.kind == "array":
        type = type.element
    return type.size if type else 0
