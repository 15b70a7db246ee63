"""What the timing model leaves in the code that it has rearranged."""

from simwarp.ir import Unit
from simwarp.ir.effects import Marker
from simwarp.ops.table import op


@op("assembled", "<-", unit=Unit.NONE, does=Marker())
def assembled() -> None:
    """Does nothing. In a timed launch it marks the start of a function, or a branch that has
    become a predicate."""
