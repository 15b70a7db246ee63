"""What goes into a compilation, and what comes out."""

from __future__ import annotations

import attrs

from simwarp.toolchains.carried import Carried
from simwarp.toolchains.flags import Flags
from simwarp.toolchains.messages import Message


@attrs.define
class History:
    """What a source's compilations so far have read and made."""

    headers: dict[str, bytes] | None = None
    """The user's, by path, as the first compilation read them."""
    results: dict[tuple[Flags, tuple[str, ...]], Compiled] = attrs.Factory(dict)
    """The optimised ones, by flags and templates."""


@attrs.frozen
class Request:
    file: str
    text: str
    flags: Flags
    templates: tuple[str, ...] = ()
    history: History = attrs.field(factory=History, eq=False, repr=False)
    """Shared with the requests that are made from this one, and pickled with it."""
    carried: Carried | None = attrs.field(default=None, repr=False)
    """Of PTX from a build: all that compiling it again needs."""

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
    read: tuple[str, ...] = ()
    """The paths of the user's headers that the compiler reports."""
