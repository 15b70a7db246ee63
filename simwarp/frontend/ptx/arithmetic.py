"""Arithmetic whose operands the op table takes differently: comparisons and the carry flag."""

from __future__ import annotations

from collections.abc import Sequence

from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Node, Pair, Statement
from simwarp.ir import TYPES, Reg
from simwarp.ir.types import PRED

_COMBINERS = ("and", "or", "xor")
_TRUE = {"f32": 0x3F80_0000, "f16": 0x3C00, "bf16": 0x3F80, "f16x2": 0x3C00, "bf16x2": 0x3F80}
_TRUE |= dict.fromkeys(("u16", "s16", "u32", "s32"), -1)


def _compare(
    lowering: Lowering, words: Sequence[str], sources: Sequence[Node], complement: bool
) -> list[Reg]:
    """The comparison's predicates, each combined with the last source if the words say so."""
    combiners = [word for word in words if word in _COMBINERS]
    form = lowering.opcode(".".join(["setp", *(word for word in words if word not in _COMBINERS)]))
    if len(combiners) > 1 or len(sources) != 2 + len(combiners):
        raise Refusal(f"{lowering.spelling} has the wrong number of operands")
    inputs = [lowering.read(source, type) for source, type in zip(sources, form.inputs)]
    outcomes = list(lowering.builder.emit(form, *inputs))
    if complement and len(outcomes) == 1:
        outcomes.append(lowering.value("not.pred", outcomes[0]))
    if not combiners:
        return outcomes
    other = lowering.read(sources[2], PRED)
    return [lowering.value(f"{combiners[0]}.pred", outcome, other) for outcome in outcomes]


@lowers("setp")
def set_predicate(lowering: Lowering, statement: Statement) -> None:
    result, *sources = expect_operands(statement, 3, 4)
    if len(sources) == 2 and not isinstance(result, Pair):
        lowering.generic(statement.spelling, statement.operands)
        return
    results = result.items if isinstance(result, Pair) else (result,)
    outcomes = _compare(lowering, statement.words[1:], sources, len(results) == 2)
    for each, outcome in zip(results, outcomes):
        lowering.assign(each, PRED, outcome)


@lowers("set")
def set_value(lowering: Lowering, statement: Statement) -> None:
    result, *sources = expect_operands(statement, 3, 4)
    if len(sources) == 2:
        lowering.generic(statement.spelling, statement.operands)
        return
    words = list(statement.words[1:])
    name = next((word for word in words if word in TYPES), "")
    if name not in _TRUE:
        raise lowering.unsupported()
    words.remove(name)
    outcomes, bits = _compare(lowering, words, sources, False), TYPES[name].bits
    if len(outcomes) == 1 and not name.endswith("x2"):
        lowering.generic(f"selp.b{bits}", [result, _TRUE[name], 0, outcomes[0]])
    elif len(outcomes) == 2 and bits == 32 and name != "f32":
        halves = [lowering.value("selp.b16", _TRUE[name], 0, outcome) for outcome in outcomes]
        lowering.generic("pack.b32.b16", [result, *halves])
    else:
        raise lowering.unsupported()


@lowers("min", "max")
def extreme(lowering: Lowering, statement: Statement) -> None:
    """The op table calls the forms with three inputs `min3` and `max3`."""
    mnemonic = statement.words[0] + "3" * (len(statement.operands) == 4)
    lowering.generic(".".join([mnemonic, *statement.words[1:]]), statement.operands)


@lowers("add", "sub", "mad", "addc", "subc", "madc")
def with_carry(lowering: Lowering, statement: Statement) -> None:
    """The op table passes PTX's hidden carry flag as a last predicate."""
    carry_out = [lowering.carry] * ("cc" in statement.words)
    carry_in = [lowering.carry] * statement.words[0].endswith("c")
    form, operands = lowering.opcode(statement.spelling), statement.operands
    lowering.apply(form, [*operands[:1], *carry_out], [*operands[1:], *carry_in])
