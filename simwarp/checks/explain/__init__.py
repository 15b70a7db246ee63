"""Turns the native checker's records into findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import attrs

from simwarp.checks.allow import SAME_VALUE, Rule
from simwarp.checks.explain.races import Race
from simwarp.checks.explain.syncs import Syncs
from simwarp.diagnostics.findings import Finding, Kind

_ORDER = (
    *(Kind.OUT_OF_BOUNDS, Kind.BARRIER_DIVERGENCE, Kind.SYNC_MASK),
    *(Kind.RACE, Kind.UNINITIALIZED),
)
"""Causes before their effects."""


def _key(finding: Finding) -> object:
    return finding.kind, frozenset((site.file, site.line) for site in finding.sites)


def _one_race(races: list[Race]) -> Finding:
    shown = max(races, key=lambda race: race.rank).finding
    alike = "; both store the same value" * all(race.sort == SAME_VALUE for race in races)
    count = sum(race.finding.count for race in races)
    return attrs.evolve(shown, message=shown.message + alike, count=count)


def merged(
    races: Iterable[Race], others: Iterable[Finding], rules: Sequence[Rule]
) -> list[Finding]:
    """One finding for each kind and pair of source lines, without what the rules allow."""
    racing, by_lines = set(), defaultdict[object, list[Race]](list)
    for race in races:
        racing |= {site.span for site in race.finding.sites}
        if not any(rule.allows(race.finding, race.sort) for rule in rules):
            by_lines[_key(race.finding)].append(race)
    found = {key: _one_race(alike) for key, alike in by_lines.items()}
    for finding in others:
        # A read that races with the first write may come too soon, and that is one fault.
        follows = finding.kind is Kind.UNINITIALIZED and finding.sites[0].span in racing
        if not follows and not any(rule.allows(finding) for rule in rules):
            first = found.get(_key(finding)) or attrs.evolve(finding, count=0)
            found[_key(finding)] = attrs.evolve(first, count=first.count + finding.count)
    return sorted(found.values(), key=lambda finding: _ORDER.index(finding.kind))


def causes_first(fatal: list[Finding], found: list[Finding], syncs: Syncs) -> list[Finding]:
    """All findings, given those that stopped the engine."""
    if not any(finding.kind is Kind.DEADLOCK for finding in fatal):
        return fatal + found
    causes = [finding for finding in found if finding.kind is Kind.BARRIER_DIVERGENCE]
    rest = [finding for finding in found if finding not in causes]
    return (causes or list(filter(None, [syncs.stuck_barrier()]))) + fatal + rest
