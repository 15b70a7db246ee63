"""Marks for what the source program leaves without a value. Only a checked launch needs them."""

import attrs

from simwarp.ir import Unit
from simwarp.ir.effects import Marker
from simwarp.ir.operations import Op
from simwarp.ops.table import VARIADIC, op


@attrs.frozen
class Unset:
    """The `detail` of an `unset`: the words of a finding about its outputs."""

    what: str
    """Completes "... is used before its value is set", as "`sum`" does."""
    help: str = "give it a value first"
    may_be_padding: bool = False
    """It is part of a structure, so that an unchanged copy of it is never a use."""


@op("unset", VARIADIC, unit=Unit.NONE, does=Marker(op=Op.UNSET))
def unset() -> None:
    """Its outputs get the pattern of unwritten memory, and to the checker they are undefined."""


@op("unset.local", "<- u64 u32", unit=Unit.NONE, does=Marker(op=Op.UNSET_LOCAL))
def unset_local() -> None:
    """To the checker, b bytes of local memory at a are undefined again, as when a scope is entered
    or a call's frame is pushed. The bytes do not change. The address may have 32 bits."""
