"""Memory that a kernel allocates for itself."""

from simwarp.ir import Effect, Unit
from simwarp.ops.table import VARIADIC, op


@op("malloc", VARIADIC, unit=Unit.CONTROL, effect=Effect.HOST)
def malloc() -> None:
    """Takes bytes from the module's heap, or gives a null pointer."""


@op("free", VARIADIC, unit=Unit.CONTROL, effect=Effect.HOST)
def free() -> None:
    """Gives back what `malloc` took."""
