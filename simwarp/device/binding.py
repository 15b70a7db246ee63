"""What a front end hands to a launch."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

import attrs

from simwarp.device.clusters import NO_RULES, ClusterRules
from simwarp.diagnostics.findings import Index3
from simwarp.engine.address_map import Pointer
from simwarp.ir import Program, Variable
from simwarp.ir.usage import Usage
from simwarp.targets import Target

PointerNames = Mapping[int, tuple[str, int]]
"""For pointers that are given as numbers, by offset: a name, and the size of an element or 0."""


class RawParameters(bytes):
    """The arguments of a launch as a program packs them, at a kernel's `parameter_places`."""

    cooperative = False


class CooperativeParameters(RawParameters):
    """Of a cooperative launch. In any other, a grid barrier traps."""

    cooperative = True


@attrs.frozen(eq=False)
class AsWritten:
    """The form of a kernel that no optimiser has seen. It takes the same parameters."""

    program: Program
    own_variables: Collection[Variable] = ()
    """Those that the optimiser has removed or split, so that this form alone keeps them."""
    more_pointers: Sequence[Pointer] = ()
    restricted: Collection[int] = ()
    """The offsets of the `__restrict__` parameters."""
    names: PointerNames = attrs.Factory(dict)
    """With the members of structures, which only debug information tells."""


@attrs.frozen(eq=False)
class Binding:
    """A program with the arguments of one launch."""

    program: Program
    """The same object whenever the code is the same: its encoded forms are cached by identity."""
    parameters: bytearray
    pointers: Sequence[Pointer] = ()
    shared_bytes: int = 0
    """Dynamic shared memory that the compiler asks for."""
    required_block: Index3 | None = None
    cluster_rules: ClusterRules = NO_RULES
    max_threads: int | None = None
    cooperative: bool = False
    """Every block must be resident at once."""
    registers: int | None = None
    """Of a thread, if the vendor's assembler has said."""
    usage: Callable[[], Usage | None] | None = None
    """Asks that assembler, whatever it costs."""
    large_static_shared: bool = False
    """The architecture, such as `sm_90a`, lets static shared memory pass 48 KB."""
    as_written: Callable[[], AsWritten | str] | None = None
    """If the program is an optimiser's work: compiles the other form, or says why it cannot."""
    names: PointerNames = attrs.Factory(dict)


class Launchable(Protocol):
    name: str

    def _bind(self, args: Sequence[Any], target: Target) -> Binding: ...
