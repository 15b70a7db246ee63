"""Explains what is wrong with the registers of a warpgroup's product."""

from __future__ import annotations

from collections.abc import Iterator

from simwarp.checks.explain.evidence import Evidence
from simwarp.checks.native.products import state
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.diagnostics.source import Span

_EARLY = {
    state.EARLY_READ: ("an accumulator is read", "reads it"),
    state.EARLY_WRITE: ("a register is overwritten", "overwrites it"),
}
_WAIT = "put wgmma.commit_group, and a wgmma.wait_group that covers it, between them"


class Products(Evidence):
    def findings(self) -> Iterator[Finding]:
        for kind, (what, action) in _EARLY.items():
            first_sites = dict[Span, tuple[Site, Site]]()
            for record, product, use in self.records(kind):
                sites = self.site(product, "starts the product"), self.site(use, action)
                sites = first_sites.setdefault(
                    sites[0].span, sites
                )  # one missing wait is one fault
                message = f"{what} while a wgmma may still be using it"
                yield Finding(Kind.RACE, message, sites, _WAIT, record.count)
        for record, touch, product in self.records(state.UNFENCED_REGISTER):
            yield Finding(
                Kind.RACE,
                "a wgmma takes a register with no wgmma.fence since its last use",
                (self.site(touch, "uses it"), self.site(product, "starts the product")),
                "put wgmma.fence between them",
                record.count,
            )
        for record, product, _ in self.records(state.NEVER_FENCED):
            yield Finding(
                Kind.RACE,
                "no wgmma.fence comes before the warpgroup's wgmma",
                (self.site(product, "starts the product"),),
                "put wgmma.fence after the last use of its registers",
                record.count,
            )
