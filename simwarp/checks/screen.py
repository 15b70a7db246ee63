"""A cheap proof that a launch has no finding, which any number of workers can share.

The screen runs the checker with its shadow memory replaced. It knows only the order that a block's
barrier and a whole warp's `syncwarp` give, and remembers too little to name the threads of a race.
So it never makes a finding: it either clears the launch or has a `Doubt`, and then the launch is
undone and checked in full.

Where a kernel has other means of order, the checker's own shadow memory follows the small regions
that are likely to need them. No race spans two regions, and order that the checker does not hear of
can only raise a doubt.
"""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simwarp.analysis.graph import reachable
from simwarp.checks import units
from simwarp.checks.checker import Checker
from simwarp.checks.native import flags
from simwarp.checks.native.screen import state
from simwarp.checks.native.screen.state import LINE_BITS, READS, UPDATES, Sheet
from simwarp.checks.plan import Prepared, prepared
from simwarp.diagnostics.findings import Finding
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.drive import StepsPerBlock
from simwarp.engine.encode import Encoded
from simwarp.engine.execution import Execution
from simwarp.engine.provenance import Provenance, shows_all_writes
from simwarp.engine.state import FINISHED
from simwarp.ir import Effect, Failure, Program, Space
from simwarp.ir.effects import Access, Barrier, Clock
from simwarp.ir.operations import Op
from simwarp.native.structs import address_of, aligned_bytes
from simwarp.targets import Target

_WRITES = READS | UPDATES
_REGION_BITS = 63
_SHARED_KEYS = -1 << 62
_KEYS_OF_A_VARIABLE = 1 << 32
_SMALL_BYTES, _SMALL_SHARE = 1 << 16, 8
"""A region of global memory is small with at most these, or such a part of the largest."""


class Doubt(Exception):
    """The screen cannot clear the launch."""


def _role(fact: int) -> int:
    if fact & flags.UPDATES:
        return UPDATES | state.IN_BLOCK_ONLY * bool(fact & flags.NARROW)
    return _WRITES if fact & flags.WRITES else READS | state.FETCHES * bool(fact & flags.FETCHES)


class _Use(NamedTuple):
    """Of a region, by all the instructions that can reach it."""

    roles: int
    shift: int
    atomic_sizes: int
    """How many there are."""

    def claims(self, has_replicas: bool) -> tuple[int, ...]:
        """For `Sheet.claims`. Atomics of several sizes may race with each other, and the stores of
        replicas, in shared memory, do not."""
        atomic = _WRITES if self.atomic_sizes > 1 else UPDATES
        return 0, READS, atomic, UPDATES if has_replicas and not self.atomic_sizes else _WRITES


class Accesses:
    """The loads, stores and atomics of a program."""

    def __init__(self, encoded: Encoded, known: Prepared) -> None:
        self._facts, self._graph, code = known.facts, known.flow.graph, known.flow.flat.instructions
        forms = self._forms = [instruction.opcode for instruction in code]
        self._pcs = [pc for pc, form in enumerate(forms) if isinstance(form.does, Access)]
        self._barriers = {
            pc
            for pc, form in enumerate(forms)
            if isinstance(form.does, Barrier) and form.does.waits and not code[pc].guard
        }
        self._uses: dict[tuple[Provenance, int], _Use] = {}
        self._sole_claims: dict[object, NDArray[np.int64]] = {}
        self.roles = np.array([_role(fact) for fact in known.facts], np.uint8)
        self.is_asynchronous = any(
            form.effect is Effect.ROUTINE and not isinstance(form.does, Clock) for form in forms
        )
        """Whether it has asynchronous copies, mbarriers or a warpgroup's products."""
        self.has_syncs = self.is_asynchronous or any(
            form.effect in (Effect.BARRIER, Effect.COLLECTIVE) for form in forms
        )
        self.releases, self.multiplies = bool(known.plan.synchronises), known.multiplies
        self.calls_host = any(
            i.opcode.effect is Effect.HOST and not isinstance(i.detail, Failure) for i in code
        )
        self.can_be_screened = shows_all_writes(encoded) and not known.plan.has_cluster_barrier

    def _reaching(self, provenance: Provenance, origins: int) -> list[int]:
        reaches = (provenance.masks & origins).tolist()
        return [pc for pc in self._pcs if reaches[pc]]

    def use(self, provenance: Provenance, origins: int) -> _Use:
        if (provenance, origins) not in self._uses:
            pcs, roles = self._reaching(provenance, origins), 0
            for pc in pcs:
                roles |= _role(self._facts[pc])
            size = min((self._forms[pc].access_size for pc in pcs), default=1)
            atomics = {
                self._facts[pc] & flags.FORM for pc in pcs if self._facts[pc] & flags.UPDATES
            }
            self._uses[provenance, origins] = _Use(roles, size.bit_length() - 1, len(atomics))
        return self._uses[provenance, origins]

    @cached_property
    def _intervals(self) -> dict[int, set[int]]:
        """By the first pc: what can run from the start, and from each barrier, until the next."""
        starts = [0, *(pc + 1 for pc in self._barriers if pc + 1 < len(self._forms))]
        if any(form.op is Op.JSR for form in self._forms):
            return {pc: set(self._pcs) for pc in starts}

        def following(pc: int) -> list[int]:
            return [] if pc in self._barriers else self._graph.successors(pc)

        return {pc: reachable([pc], following).intersection(self._pcs) for pc in starts}

    def sole_claims(
        self, provenance: Provenance, variables: tuple[tuple[int, int], ...]
    ) -> NDArray[np.int64]:
        """`Screen.only_read` and `only_updated`, from each shared variable's bit and origins."""
        if (provenance, variables) not in self._sole_claims:
            bits = self._sole_claims[provenance, variables] = np.zeros(
                (2, len(self.roles) + 1), "i8"
            )
            for bit, origins in variables:
                reaching = set(self._reaching(provenance, origins))
                is_mixed = self.use(provenance, origins).atomic_sizes > 1
                for start, interval in self._intervals.items():
                    claims = {_role(self._facts[pc]) & _WRITES for pc in interval & reaching}
                    bits[0, start] |= bit * (claims <= {READS})
                    bits[1, start] |= bit * (claims == {UPDATES} and not is_mixed)
        return self._sole_claims[provenance, variables]


_accesses = weakref.WeakKeyDictionary[Encoded, Accesses]()


def accesses_of(encoded: Encoded, target: Target) -> Accesses:
    if encoded not in _accesses:
        _accesses[encoded] = Accesses(encoded, prepared(encoded, target))
    return _accesses[encoded]


def _apart(kind: Any) -> Any:
    """A structure that shares no cache line, so that workers do not slow each other."""
    return kind.from_buffer(aligned_bytes(-(-ctypes.sizeof(kind) // 64) * 64))


class _Sheets:
    """Gives each region one for each worker. It does not hold the execution, which holds it."""

    def __init__(self, execution: Execution, accesses: Accesses, replicates: bool) -> None:
        self._accesses, self._provenance = accesses, execution.address_map.provenance
        self._workers, self._replicates = len(execution.workers), replicates
        self.harmless_loads = self.in_full = 0
        self.most_in_full = -1
        """The bytes of a region of global memory that is left to the checker."""
        if accesses.releases and self._workers == 1:
            regions = execution.address_map.regions
            largest = max(region.size for region in regions if region.space == Space.GLOBAL)
            self.most_in_full = max(_SMALL_BYTES, largest // _SMALL_SHARE)
        self._kept: list[object] = []
        self.variables: list[Any] = [0] * self._workers
        """For each worker, the first in the chain of those for shared memory."""

    def _first_key(self, region: NamedRegion, use: _Use, skew: int) -> int:
        if region.space == Space.SHARED:
            return _SHARED_KEYS + region.index * _KEYS_OF_A_VARIABLE
        if not region.written or (use.roles in (READS, UPDATES) and use.atomic_sizes < 2):
            return 0
        claims = np.zeros((skew + region.size >> use.shift + LINE_BITS) + 1, np.int64)
        self._kept.append(claims)
        return address_of(claims)

    def __call__(self, region: NamedRegion) -> None:
        is_shared = region.space == Space.SHARED
        if region.space == Space.LOCAL or (is_shared and self._accesses.is_asynchronous):
            return
        use = self._accesses.use(self._provenance, region.origins)
        region.bit = 1 << region.index if region.index < _REGION_BITS else 0
        if not is_shared:
            # A doubt must undo every write, so this goes by what the engine lets code reach.
            by_host = region.written and self._accesses.calls_host
            region.written = bool(by_host or (region.writable and use.roles & UPDATES))
            if region.written and region.bit and region.size <= self.most_in_full:
                self.in_full |= region.bit
                return
        skew = region.start % (1 << use.shift + LINE_BITS)
        first_key = self._first_key(region, use, skew)
        is_fetched = region.written and use.roles & state.FETCHES
        if not (first_key or region.undefined or is_fetched):
            self.harmless_loads |= region.bit
        claims = use.claims(self._replicates and is_shared)
        sheets = _apart(Sheet * self._workers)
        for number in range(self._workers):
            sheets[number] = (ctypes.addressof(region), first_key, use.shift, skew, claims)
            if is_shared:
                sheets[number].next = self.variables[number]
                self.variables[number] = ctypes.addressof(sheets[number])
        self._kept.append(sheets)
        region.fill(shadow=ctypes.addressof(sheets))


class Screen:
    """It takes the place of a `Checker`."""

    def __init__(self, execution: Execution, program: Program, max_steps: int | None) -> None:
        self._workers, self._max_steps = execution.workers, max_steps
        address_map, count = execution.address_map, len(execution.workers)
        accesses = accesses_of(execution.encoded, execution.target)
        self._screens: Sequence[state.Screen] = [_apart(state.Screen) for _ in range(count)]
        self._checkers = [
            Checker(execution, program, screen=screen.fill(number=number))
            for number, screen in enumerate(self._screens)
        ]
        sheets = _Sheets(execution, accesses, program.replicates)
        address_map.visit(sheets)
        sheets.most_in_full = -1  # the workers are told only of those that the launch names
        needs_every_load = self._checkers[0].has_gaps or accesses.multiplies
        harmless_loads = 0 if needs_every_load else sheets.harmless_loads
        shared = [(r.bit, r.origins) for r in address_map.regions if r.space == Space.SHARED]
        only_read, only_updated = accesses.sole_claims(address_map.provenance, tuple(shared))
        for screen, variables in zip(self._screens, sheets.variables):
            screen.fill(roles=accesses.roles, only_read=only_read, only_updated=only_updated)
            screen.fill(variables=variables, on_event=units.hooks()["on_event"])
            screen.fill(on_access=units.hooks()["on_access"], in_full=sheets.in_full)
            screen.harmless_loads, screen.shared_in_full = harmless_loads, accesses.is_asynchronous
            screen.has_company, screen.has_syncs = count > 1, accesses.has_syncs

    def ignore_harmless_loads(self) -> None:
        """Has the engine tell no watcher of them. For a run in which no other needs them."""
        for screen in self._screens:
            screen.unwatched_loads = screen.harmless_loads

    def _may_be_too_long(self) -> bool:
        """For one worker alone, which would be stopped where several are not."""
        if self._max_steps is None or len(self._workers) == 1:
            return False
        if isinstance(self._max_steps, StepsPerBlock):
            return max(screen.longest_block for screen in self._screens) >= self._max_steps
        return sum(worker.steps for worker in self._workers) >= self._max_steps

    def so_far(self) -> list[Finding]:
        """Raises `Doubt` at any record, since other workers may be adding to them."""
        if any(checker.has_records for checker in self._checkers):
            raise Doubt
        return []

    def finish(self, fatal: list[Finding]) -> list[Finding]:
        """Raises `Doubt`, unless the full checker would find nothing, with nothing allowed."""
        units.raise_any_failure()
        # A worker whose own thread could not load a part of the checker stops without a word.
        is_cut_short = any(worker.status != FINISHED for worker in self._workers)
        has_doubt = any(screen.has_doubt for screen in self._screens)
        if fatal or is_cut_short or has_doubt or self._may_be_too_long():
            raise Doubt
        for screen, checker in zip(self._screens, self._checkers):
            if (screen.may_have_restored and checker.has_records) or checker.finish([]):
                raise Doubt
        return []
