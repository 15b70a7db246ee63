"""How shared memory is cut into banks, and which lanes compete for them."""

from __future__ import annotations

from itertools import chain
from typing import Annotated

import attrs

from simwarp.targets.errors import WrongSetting
from simwarp.targets.table import Between, Table

Grouping = Annotated[int, Between(1, 64)] | tuple[tuple[int, ...], ...]
"""So many consecutive lanes to a phase, or each phase's lanes, repeated along the warp."""


@attrs.frozen(kw_only=True)
class Phases(Table):
    """The lanes that are served together, by the width of each lane's access."""

    b32: Grouping
    """Narrower accesses too."""
    b64: Grouping
    b128: Grouping
    """Wider accesses too."""

    def check(self) -> None:
        for key, grouping in attrs.asdict(self).items():
            if not isinstance(grouping, int):
                lanes = sorted(chain(*grouping))
                if not all(grouping) or not lanes or lanes != list(range(len(lanes))):
                    raise WrongSetting(key, "must name each lane once, from lane 0 up")

    def of_lanes(self, size: int, warp_size: int) -> tuple[int, ...]:
        """The phase of each lane, in an access of `size` bytes a lane."""
        grouping = self.b32 if size <= 4 else self.b64 if size <= 8 else self.b128
        groups = [range(grouping)] if isinstance(grouping, int) else grouping
        phase = {lane: number for number, lanes in enumerate(groups) for lane in lanes}
        return tuple(
            lane // len(phase) * len(groups) + phase[lane % len(phase)] for lane in range(warp_size)
        )


@attrs.frozen(kw_only=True)
class Banks(Table):
    """Word w lies in bank `w % count`. A phase takes as many wavefronts as the most distinct words
    that its active lanes touch in one bank, and an instruction takes the sum over its phases."""

    count: Annotated[int, Between(1, 64)]
    word_bytes: Annotated[int, Between(1, 64)]
    load: Phases
    store: Phases
    paired_loads: bool
    """Whether a load's phases merge two by two when lanes pair up: for d = 1 or for d = 2, every
    active lane i has lane `i ^ d` inactive or at the same address."""

    def check(self) -> None:
        for key in ("count", "word_bytes"):
            if (value := getattr(self, key)).bit_count() != 1:
                raise WrongSetting(key, f"must be a power of two, not {value}")
