"""A machine that kernels can be run on."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import attrs

from simwarp.targets.banks import Banks
from simwarp.targets.errors import WrongSetting, suggestion
from simwarp.targets.gates import feature_descriptions
from simwarp.targets.table import UNSAVED, Between, Count, Table, keys_of
from simwarp.targets.timing import TimingFigures
from simwarp.version import Version

Mark = Literal["measured", "documented", "assumed"]
WindowBytes = Annotated[int, Between(0, 2**20 - 1)]
"""Shared and local memory each have a window of 1 MiB in the address map."""


@attrs.frozen(kw_only=True)
class Clusters(Table):
    max_blocks: Annotated[int, Between(1, 16)]
    portable_blocks: Count
    """Beyond these, a program of the CUDA APIs has to opt in."""
    max_blocks_per_multiprocessor: Count
    groups: tuple[Count, ...]
    """The multiprocessors of each GPC. They are repeated or cut to fit the machine."""

    def check(self) -> None:
        if not self.groups:
            raise WrongSetting("groups", "is empty")


@attrs.frozen(kw_only=True, cache_hash=True)
class Target(Table):
    """The description of a GPU to simulate. Get one with `get_target`.

    It is immutable: `attrs.evolve(target, multiprocessors=4)` makes a changed copy.
    """

    name: str
    vendor: str
    architecture: str
    """The vendor's name for the instruction set, such as `sm_90` or `gfx942`."""
    version: Version
    """The architecture's number. It orders the machines of one vendor."""
    features: frozenset[str]
    """Names from `isa/features.toml`."""
    warp_size: Literal[32, 64]
    scheduling: Literal["independent", "lockstep"]
    """Whether a divergent path can let the warp's other paths run before it reaches their join."""
    barrier: Literal["live-threads", "live-warps", "all-threads"]
    """Who must arrive at a block barrier."""
    inactive_source: Literal["undefined", "zero"]
    """What a shuffle from a lane that does not take part gives."""
    long_shuffle: Literal["wraps", "keeps-own"]
    """An up, down or xor shuffle by the warp size or more: whether the distance is taken modulo
    the warp size, or each lane keeps its own value."""
    lockstep_orders_memory: bool
    """Whether a warp's accesses are ordered by running in step."""
    multiprocessors: Annotated[int, Between(1, 4096)]
    clock_mhz: Count
    max_threads_per_block: Annotated[int, Between(1, 2048)]
    max_block: tuple[Count, Count, Count]
    max_grid: tuple[Count, Count, Count]
    max_blocks_per_grid: Annotated[int, Between(1)]
    max_shared_per_block: WindowBytes
    max_local_per_thread: WindowBytes
    max_threads_per_multiprocessor: Count
    max_blocks_per_multiprocessor: Count
    shared_per_multiprocessor: int
    memory_bytes: Annotated[int, Between(1)] = 85_017_493_504
    memory_bus_bits: Count = 5120
    memory_mhz: Count = 2619
    """These three are what programs are told, and an H100's if left out."""
    banks: Banks
    clusters: Clusters | None = None
    timing: TimingFigures | None = None
    """Without them, the target cannot be timed."""
    marks: Mapping[str, tuple[Mark, str]] = attrs.field(
        factory=dict, eq=False, repr=False, metadata=UNSAVED
    )
    """By dotted key: the mark, and the value that it was given to. Read it through `mark`."""
    vouched_for: str = attrs.field(default="", eq=False, repr=False, metadata=UNSAVED)
    """The `digest` of the settings that `timing.validated` was said of."""

    def check(self) -> None:
        for feature in sorted(self.features - feature_descriptions().keys()):
            hint = suggestion(feature, feature_descriptions())
            raise WrongSetting("features", f"has the unknown feature `{feature}`; {hint}")
        for part, whole in (
            ("max_threads_per_block", "max_threads_per_multiprocessor"),
            ("max_shared_per_block", "shared_per_multiprocessor"),
        ):
            if getattr(self, part) > getattr(self, whole):
                problem = f"is {getattr(self, part)}, above `{whole}`, {getattr(self, whole)}"
                raise WrongSetting(part, problem)

    def settings(self) -> dict[str, Any]:
        """Every value by its dotted key, such as `banks.count`."""
        found: dict[str, Any] = {}

        def visit(table: Any, prefix: str) -> None:
            if isinstance(table, Table):
                table = {key: getattr(table, key) for key in keys_of(type(table))}
            for key, value in table.items():
                if isinstance(value, Table | Mapping):
                    visit(value, f"{prefix}{key}.")
                else:
                    found[prefix + key] = value

        visit(self, "")
        return found

    def digest(self) -> str:
        """Of every setting but the name."""
        found = sorted((k, fingerprint(v)) for k, v in self.settings().items() if k != "name")
        return hashlib.sha256(repr(found).encode()).hexdigest()

    @property
    def validated(self) -> bool:
        """Whether the timing model was compared with hardware that has just these settings."""
        from simwarp.targets.files import get_target, target_names

        if self.timing is None or not self.timing.validated:
            return False
        digest = self.digest()
        bundled = (get_target(name).vouched_for for name in target_names())
        return digest == self.vouched_for or digest in bundled

    def mark(self, key: str) -> Mark:
        """Whether a setting is measured, documented or assumed. A changed one is assumed."""
        settings = self.settings()
        if key not in settings:
            raise WrongSetting(key, f"is not a setting; {suggestion(key, settings)}")
        mark, marked_value = self.marks.get(key, ("assumed", ""))
        return mark if marked_value == fingerprint(settings[key]) else "assumed"


def fingerprint(value: Any) -> str:
    return repr(sorted(value) if isinstance(value, frozenset) else value)
