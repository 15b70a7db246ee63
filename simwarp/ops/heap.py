"""Memory that a kernel allocates for itself."""

from simwarp.ir import Unit
from simwarp.ir.effects import OnHost
from simwarp.ops.table import VARIADIC, op


@op("malloc", VARIADIC, unit=Unit.CONTROL, does=OnHost())
def malloc() -> None:
    """Takes bytes from the module's heap, or gives a null pointer."""


@op("free", VARIADIC, unit=Unit.CONTROL, does=OnHost())
def free() -> None:
    """Gives back what `malloc` took."""
