"""What the timing model leaves in the code that it has rearranged."""

from simwarp.ir import Effect, Unit
from simwarp.ops.table import op


@op("assembled", "<-", unit=Unit.NONE, effect=Effect.FENCE)
def assembled() -> None:
    """Does nothing. In a timed launch it marks the start of a function, or a branch that has
    become a predicate."""
