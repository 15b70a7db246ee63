"""What an instruction reads and writes."""

from __future__ import annotations

import enum
import itertools
import struct
from typing import SupportsInt

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.ir.addresses import Space
from simwarp.ir.types import F32, F64, Type, Width


@attrs.frozen(eq=False)
class Reg:
    """A virtual register. It belongs to one function, and may be written many times."""

    width: Width
    name: str = ""
    serial: int = attrs.field(init=False, repr=False, factory=itertools.count().__next__)
    """Orders a set of registers in the same way in every process."""


def _low_64_bits(bits: SupportsInt) -> int:
    return int(bits) & 0xFFFF_FFFF_FFFF_FFFF


@attrs.frozen
class Imm:
    """A constant, as its bits. It takes the width of the input that it is given for."""

    bits: int = attrs.field(converter=_low_64_bits)

    @staticmethod
    def of(value: float, type: Type) -> Imm:
        """A Python number as an integer, predicate, f32 or f64."""
        if type == F32:
            with np.errstate(over="ignore"):
                return Imm(np.float32(value).view(np.uint32))
        if type == F64:
            return Imm(struct.unpack("<Q", struct.pack("<d", value))[0])
        return Imm(int(value) & ((1 << type.bits) - 1))


@attrs.frozen
class Arg:
    """Bytes of the kernel's parameter buffer, extended by zeros."""

    offset: int
    size: int


class Special(enum.Enum):
    """A 32-bit value that is fixed for a thread throughout a launch."""

    TID_X = "tid.x"
    TID_Y = "tid.y"
    TID_Z = "tid.z"
    WARPID = "warpid"
    CTAID_X = "ctaid.x"
    CTAID_Y = "ctaid.y"
    CTAID_Z = "ctaid.z"
    SMID = "smid"
    LANEID = "laneid"
    NTID_X = "ntid.x"
    NTID_Y = "ntid.y"
    NTID_Z = "ntid.z"
    NCTAID_X = "nctaid.x"
    NCTAID_Y = "nctaid.y"
    NCTAID_Z = "nctaid.z"
    NSMID = "nsmid"
    DYNAMIC_SMEM_SIZE = "dynamic_smem_size"
    TOTAL_SMEM_SIZE = "total_smem_size"
    CLUSTER_NCTAID_X = "cluster_nctaid.x"
    CLUSTER_NCTAID_Y = "cluster_nctaid.y"
    CLUSTER_NCTAID_Z = "cluster_nctaid.z"
    CLUSTER_NCTARANK = "cluster_nctarank"
    CLUSTER_CTARANK = "cluster_ctarank"
    IS_EXPLICIT_CLUSTER = "is_explicit_cluster"


@attrs.define(eq=False)
class Variable:
    """A named piece of shared, local, global or constant memory.

    A local variable belongs to the function that takes its address.
    """

    name: str
    space: Space
    size: int
    align: int = 1
    dynamic: bool = False
    """Shared memory that the launch sizes. All such variables start at the same address."""
    item_size: int = 0
    """Bytes of an element, for messages; 0 if unknown."""
    is_stack: bool = False
    """The call stack, which lies after the other local variables."""
    shape: tuple[int, ...] = ()
    """For messages too, if it is known."""
    races_by_design: bool = False
    """A library's own shared memory, whose races are not the user's to mend."""
    initial: bytearray = attrs.field(factory=bytearray, repr=False)
    """What a global or constant variable starts with, before zeros. A device holds its value."""
    links: list[Link] = attrs.field(factory=list, repr=False)
    unset: bool = False
    """It has no initial value, and the host is to give it one."""


@attrs.frozen
class AddressOf:
    """A variable's address in its own space. Shared and local addresses fit in 32 bits."""

    variable: Variable
    offset: int = 0


@attrs.frozen
class Link:
    """An address, or one `byte` of it, within a variable's initial value."""

    offset: int
    target: AddressOf
    byte: int | None = None

    def write(self, storage: NDArray[np.uint8], variable_address: int) -> None:
        whole = _low_64_bits(variable_address + self.target.offset).to_bytes(8, "little")
        bits = whole if self.byte is None else whole[self.byte : self.byte + 1]
        storage.data[self.offset : self.offset + len(bits)] = bits


Operand = Reg | Imm | Arg | Special | AddressOf
