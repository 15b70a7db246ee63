"""The intermediate representation that every front end produces and the engine runs."""

from simwarp.ir.addresses import Space
from simwarp.ir.code import Block, Function, Instruction, Note, Program
from simwarp.ir.effects import Effect
from simwarp.ir.host import Failure, HostCall, HostThread
from simwarp.ir.opcode import Opcode, Unit
from simwarp.ir.operands import AddressOf, Arg, Imm, Link, Operand, Reg, Special, Variable
from simwarp.ir.types import TYPES, Type, Width

__all__ = [
    "TYPES",
    "AddressOf",
    "Arg",
    "Block",
    "Effect",
    "Failure",
    "Function",
    "HostCall",
    "HostThread",
    "Imm",
    "Instruction",
    "Link",
    "Note",
    "Opcode",
    "Operand",
    "Program",
    "Reg",
    "Space",
    "Special",
    "Type",
    "Unit",
    "Variable",
    "Width",
]
