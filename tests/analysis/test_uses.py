from simwarp.analysis.uses import Uses
from simwarp.ir import Imm, Instruction, Reg, Width
from simwarp.ops import opcode

A, B, C, D = (Reg(Width.WORD) for _ in range(4))
ADD = opcode("add.u32")
USES = Uses(
    [
        Instruction(ADD, (A,), (B, Imm(1))),
        Instruction(ADD, (B,), (A, C)),
        Instruction(ADD, (C,), (Imm(2), Imm(3))),
        Instruction(ADD, (D,), (C, C)),
        Instruction(opcode("note"), (), (D,)),
    ]
)


def test_walks_go_round_a_cycle_both_ways():
    assert USES.needed_for([A]) == {A, B, C}
    assert USES.sources([A], lambda instruction: instruction.inputs[:1]) == {0, 1}
    assert USES.dependents([C], lambda instruction: instruction.outputs) == {0, 1, 3}


def test_facts_settle_against_the_order_of_the_code():
    def constants(instruction):
        sets = [{o.bits} if isinstance(o, Imm) else facts[o] for o in instruction.inputs]
        return set().union(*sets)

    facts = {reg: set() for reg in (A, B, C, D)}
    USES.settle(facts, constants, set.union)
    assert facts == {A: {1, 2, 3}, B: {1, 2, 3}, C: {2, 3}, D: {2, 3}}
