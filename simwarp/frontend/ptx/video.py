"""Video instructions, whose operands pick bytes and halves with a suffix."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Name, Node, Statement
from simwarp.ops.video import selectors

_PACKED = ("vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset")
_SCALAR = ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset")


def _taken_apart(node: Node) -> tuple[Node, str | None, bool]:
    """The plain operand, its suffix, and whether it is negated."""
    if not isinstance(node, Name):
        return node, None, False
    register, _, suffix = node.text.partition(".")
    return Name(register, node.offset, node.prefix.strip("-")), suffix or None, node.prefix == "-"


@lowers(*_SCALAR, *(f"{mnemonic}{lanes}" for mnemonic in _PACKED for lanes in (2, 4)))
def video(lowering: Lowering, statement: Statement) -> None:
    written = [*expect_operands(statement, 3, 4), 0][:4]
    operands, suffixes, negated = zip(*map(_taken_apart, written))
    if suffixes[3] or negated[0] or (any(negated) and statement.words[0] != "vmad"):
        raise Refusal(f"{statement.spelling} has a suffix or a sign where none may stand")
    try:
        choice = selectors(
            statement.words[0],
            *suffixes[:3],
            negate_product=negated[1] != negated[2],
            negate_addend=negated[3],
        )
    except ValueError as error:
        raise Refusal(str(error)) from None
    lowering.generic(statement.spelling, [*operands, choice])
