"""Memory that a kernel allocates for itself."""

from simwarp.engine.table import VARIADIC, op
from simwarp.ir import Effect, Unit


@op("malloc", VARIADIC, unit=Unit.CONTROL, effect=Effect.HOST)
def malloc() -> None:
    """Takes bytes from the module's heap, or gives a null pointer."""


@op("free", VARIADIC, unit=Unit.CONTROL, effect=Effect.HOST)
def free() -> None:
    """Gives back what `malloc` took."""
