"""Explains uses of undefined values, and of the gaps of a strided view."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from simwarp.checks.explain.evidence import Evidence, describe
from simwarp.checks.native import flags, records
from simwarp.checks.native.records import Record
from simwarp.checks.stamps import Access
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.ir import Effect, Space

_STRIDES = "pass the view's strides and index by them, or pass a contiguous copy"


class Values(Evidence):
    def findings(self) -> Iterator[Finding]:
        for record, first, second in self.records(records.UNDEFINED_USE, records.GAP_WRITTEN):
            if record.kind == records.GAP_WRITTEN:
                yield attrs.evolve(self._gap(record, "write to", first), count=record.count)
            elif finding := self._undefined(record, first, second):
                yield attrs.evolve(finding, count=record.count)

    def _gap(self, record: Record, what: str, access: Access, *more: Site) -> Finding:
        region, _ = self.locate(record.place)
        place = f"byte {record.place - region.start} of {region.name}"
        site = self.site(access, f"{'reads' if more else 'writes'} {place}")
        message = f"{what} {place}, which is in a gap between the elements of a strided view"
        return Finding(Kind.OUT_OF_BOUNDS, message, (site, *more), _STRIDES)

    def _undefined(self, record: Record, origin: Access, use: Access) -> Finding | None:
        effect = use.instruction.opcode.effect
        stored = self.execution.address_map.regions[record.alike // record.count]
        doing = {Effect.CONTROL: "branches on it", Effect.LOAD: "loads through it"}.get(effect)
        used = self.site(use, f"stores it in {stored.name}" if stored.size else doing or "uses it")
        if origin.flags & records.FROM_GAP:
            return self._gap(record, "use of", origin, used)
        if origin.flags & records.ABSENT_LANE:
            lane = origin.thread % self.lanes
            return Finding(
                Kind.SYNC_MASK,
                f"lane {lane} uses a value shuffled from lane {record.place}, which took no part",
                (self.site(origin, f"reads lane {record.place}"), used),
                "keep the value only where the source lane takes part, or let all lanes take part",
            )
        raw = stored.array is not None and (stored.array.dtype.names or stored.item_size == 1)
        unset = origin.instruction.detail if origin.facts & flags.UNSETS else None
        if raw and unset and not stored.array.dtype.names:  # type: ignore[union-attr]
            raw = use.instruction.opcode.access_size > 1
        if raw and not origin.flags & records.COMPUTED:
            return None  # structures may have gaps of any size
        if unset:
            message = f"{unset.what} is used before its value is set"
            sites = self.site(origin, "leaves it with no value"), used
            return Finding(Kind.UNINITIALIZED, message, sites, unset.help)
        region, element = self.locate(record.place, origin)
        verb = attrs.evolve(origin, flags=0).verb  # an origin's flags have their own meaning
        read = self.site(origin, f"{verb} {element}")
        cure = "write it first"
        if region.space == Space.GLOBAL:
            is_heap = region.allocation is None
            cure += f": a new {'block from malloc' if is_heap else 'device array'} holds no values"
        elif region.space == Space.CONST:
            cure = (
                "it has no initialiser: set it with cudaMemcpyToSymbol, "
                f"or from Python through module.symbol({region.name!r})"
            )
        else:
            cure += f": {region.space_name} memory starts with no values"
        return Finding(
            Kind.UNINITIALIZED,
            f"{element} is used, but nothing has written it ({describe(region, record.place)})",
            (read,) if origin.pc == use.pc else (read, used),
            cure,
        )
