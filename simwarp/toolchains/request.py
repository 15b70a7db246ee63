"""What goes into a compilation, and what comes out."""

from __future__ import annotations

import attrs

from simwarp.toolchains.flags import Flags
from simwarp.toolchains.messages import Message


@attrs.frozen
class Request:
    file: str
    text: str
    flags: Flags
    templates: tuple[str, ...] = ()

    def unoptimised(self) -> Request:
        """The same source as `-G` compiles it: as written, and with debug information."""
        return attrs.evolve(self, flags=attrs.evolve(self.flags, debug=True))


@attrs.frozen
class Compiled:
    ptx: str
    symbols: dict[str, str] = attrs.Factory(dict)
    """The symbol of each template that was asked for."""
    warnings: tuple[Message, ...] = ()
    unset: tuple[str, ...] = ()
    """The C++ names of the `__constant__` variables that have no initialiser."""
