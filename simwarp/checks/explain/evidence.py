"""What every explanation starts from: the records, and the names of threads and places."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from simwarp.checks.native.records import Record
from simwarp.checks.native.state import Monitor
from simwarp.checks.plan import Prepared
from simwarp.checks.stamps import Access, Stamps
from simwarp.diagnostics.findings import Site
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.execution import Execution
from simwarp.ir import Space
from simwarp.ir.addresses import WINDOWS
from simwarp.native.structs import view


def describe(region: NamedRegion, address: int, is_distributed: bool = False) -> str:
    """The byte is given where the element's index is only inferred."""
    memory = f"{region.space_name} memory"
    if is_distributed and region.space == Space.SHARED:
        memory += f" of rank {region.rank}"
    return memory if region.item_size else f"{memory}, byte {address - region.start}"


class Evidence:
    def __init__(self, execution: Execution, monitor: Monitor, prepared: Prepared) -> None:
        self.execution, self.monitor, self.flow = execution, monitor, prepared.flow
        self.stamps = Stamps(monitor.stamps[0], prepared)
        self.lanes = execution.target.warp_size

    def records(self, *kinds: int) -> Iterator[tuple[Record, Access, Access]]:
        """Those of these kinds, with their earlier and their later access."""
        pointer = self.monitor.records[0].first
        while pointer:
            record = view(Record, pointer)
            if record.kind in kinds:
                yield record, self.stamps.access(record.earlier), self.stamps.access(record.later)
            pointer = record.next

    def site(self, access: Access, action: str) -> Site:
        return self.execution.site(access.pc, access.block, access.thread, action)

    def locate(self, address: int, *accesses: Access) -> tuple[NamedRegion, str]:
        """PTX gives a variable no element type, so the accesses' type stands in for it."""
        region = self.execution.address_map.holding(address)
        assert region is not None
        first = self.execution.address_map.first_of(region).start
        for variable, start in self.execution.encoded.placed.items():
            if len(variable.shape) > 1 and WINDOWS[variable.space] + start == first:
                index = np.unravel_index(
                    (address - region.start) // region.item_size, variable.shape
                )
                return region, f"{region.name}{list(map(int, index))}"
        types = [access.instruction.opcode.type for access in accesses]
        sizes = {type.size for type in types if type}
        if not region.item_size and len(sizes) == 1:
            if sizes == {region.size}:
                return region, region.name
            if region.space != Space.LOCAL:
                return region, region.element(address - region.start, sizes.pop())
        return region, region.element(address - region.start)
