"""Explains races between launches, copies and the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from simwarp.checks.allow import SAME_VALUE, parse_rules
from simwarp.checks.footprints import state
from simwarp.checks.footprints.state import SITE_BITS, SITE_MASK, Clash
from simwarp.checks.roles import Roles
from simwarp.device.hazards import ALLOCATES, FREES
from simwarp.device.streams import Moment, Work
from simwarp.diagnostics import cells
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.allocation import Allocation, Residence
from simwarp.engine.execution import coordinates
from simwarp.engine.layout import Shape
from simwarp.ir import Space

_VERBS = {state.READ: "reads", state.WRITE: "writes", state.ATOMIC: "atomically updates"}
_NOUNS = {state.READ: "read", state.WRITE: "write", state.ATOMIC: "atomic update"}
CHANGED = "has changed"


@attrs.define(eq=False)
class Entry:
    """A launch, a copy or, with no `work`, an access by the host."""

    work: Work | None
    number: int
    site: Callable[[], Site]
    name: str = ""
    """The kernel's, or the verb for a copy or the host."""
    roles: Roles | None = None
    shape: Shape | None = None
    regions: Any = ()
    """Of each: its host address, size, name and item size, and an array's shape and strides."""
    first: int = 0
    """Its least stamp."""
    salt: int = 0

    @property
    def allocates(self) -> bool:
        return self.roles is None and self.name == ALLOCATES

    def pc(self, stamp: int) -> int:
        return stamp - self.salt & SITE_MASK

    def element(self, host: int, stamp: int) -> str | None:
        """As the kernel's source would name the byte at a host address."""
        for start, size, name, item_size, layout in self.regions:
            if self.roles and 0 <= host - start < size:
                own_size = self.roles.item_sizes[self.pc(stamp)]
                if not item_size and size == own_size:
                    return str(name)
                region = NamedRegion(size=size)
                region.name, region.item_size = name, item_size
                if layout:  # never read
                    one = np.empty(1, f"V{item_size}")
                    region.array = np.lib.stride_tricks.as_strided(one, *layout)
                is_phrase = " " in name
                return region.element(host - start, 0 if item_size or is_phrase else own_size)
        return None

    def described(self, stamp: int, kind: int, element: str, further: int = 0) -> Site:
        """The byte is `further` on than that of the stamp's own thread."""
        host = self.site()
        if self.work is None:
            when = " by this line" * (self.name == CHANGED)
            return attrs.evolve(host, action=_joined(host.action, f"{self.name} {element}{when}"))
        does = f"{ALLOCATES} it" if self.allocates else f"{_VERBS[kind]} {element}"
        if self.roles is None or self.shape is None:
            action = _joined(host.action or "issues a copy", f"{does} in {self.work.stream}")
            return attrs.evolve(host, action=action)
        pc = self.pc(stamp)
        size = self.roles.sizes[pc]
        number = (stamp - self.first >> SITE_BITS) + (further // size if size else 0)
        block, thread = divmod(number, self.shape.threads)
        place = coordinates(block, self.shape.grid), coordinates(thread, self.shape.block)
        at = f" at {cells.place(host.file, host.line)}" if host.line else ""
        action = f"{does} ({self.name}, launched in {self.work.stream}{at})"
        return Site(self.roles.spans[pc], *place, action)


def _joined(call: str, does: str) -> str:
    return f"{call}, which {does}" if call else does


@attrs.define
class Rivals:
    """The layers that one launch or copy is held against."""

    after: Moment
    layers: dict[Any, tuple[state.Layer, Allocation]] = attrs.Factory(dict)
    """By address."""


@attrs.frozen
class Race:
    clash: Clash
    earlier: Entry
    later: Entry
    allocation: Allocation
    origin: int
    """As `Layer.origin`."""

    def _memory(self) -> str:
        if self.allocation.residence is not Residence.DEVICE:
            return f"{self.allocation.residence.name.lower()} memory"
        return "constant memory" if self.allocation.space is Space.CONST else "global memory"

    def _problem(self, element: str, kind: int) -> tuple[str, str]:
        """And its cure."""
        assert self.earlier.work is not None
        first, stream = _NOUNS[self.clash.kind], self.earlier.work.stream
        first = f"{'an' if self.clash.kind == state.ATOMIC else 'a'} {first} in {stream}"
        first = f"its allocation in {stream}" if self.earlier.allocates else first
        if self.later.work:
            own = self.later.work.stream
            cure = f"record an event in {stream} and let {own} wait for it, or use one stream"
            if own.number == stream.number:  # two branches of a graph
                cure = "add an edge between the two nodes; in a capture, an event makes one"
            elif not (own.blocking and stream.blocking) and own.timeline.legacy in (own, stream):
                cure += ": the default stream gives no order to a non-blocking one"
            return f"{_NOUNS[kind]} of {element} in {own} with no order after {first}", cure
        if self.later.name == FREES:
            cure = f"free it in {stream}, or first wait for an event that is recorded there"
            return f"{element} is freed with no order after {first}", cure
        cure = f"synchronize {stream}, an event that is recorded in it, or the device first"
        return f"{_NOUNS[kind]} of {element} by the host, which has not waited for {first}", cure

    def finding(self) -> Finding:
        clash, earlier, later = self.clash, self.earlier, self.later
        host, name = self.origin + clash.place, self.allocation.name or "an array"
        before, after = earlier.element(host, clash.earlier), later.element(host, clash.later)
        element = after or before or f"byte {host - self.allocation.host} of {name}"
        kind = next(kind for kind in _VERBS if clash.role >> state.LEAVES + kind & 1)
        sites = (
            earlier.described(
                clash.earlier, clash.kind, before or element, clash.place - clash.cell
            ),
            later.described(clash.later, kind, element),
        )
        problem, cure = self._problem(element, kind)
        count = clash.count if later.roles else 1
        return Finding(Kind.RACE, f"{problem} ({self._memory()})", sites, cure, count)


def explain(races: Sequence[Race], allow: Any) -> list[Finding]:
    """One finding for each pair of lines, without what the rules allow."""
    if not races:
        return []
    rules, by_lines = parse_rules(allow), dict[object, list[tuple[Finding, bool]]]()
    for race in races:
        finding, alike = race.finding(), bool(race.clash.alike) and not race.earlier.allocates
        if not any(rule.allows(finding, SAME_VALUE * alike) for rule in rules):
            lines = frozenset((site.file, site.line) for site in finding.sites)
            by_lines.setdefault(lines, []).append((finding, alike))
    found = []
    for group in by_lines.values():
        shown, alike = min(group, key=lambda pair: pair[1])
        message = shown.message + "; both store the same value" * alike
        found.append(attrs.evolve(shown, message=message, count=sum(f.count for f, _ in group)))
    return found
