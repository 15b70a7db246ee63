"""The findings of many launches, each once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

import attrs

from simwarp.diagnostics.findings import Finding

_NUMBER = re.compile(r"-?\b\d[\w,.]*")


def _identity(finding: Finding) -> Hashable:
    """Threads, indexes and sizes differ from launch to launch, while the fault is the same."""
    spans = frozenset(site.span for site in finding.sites)
    return finding.kind, spans, _NUMBER.sub("", finding.message)


class Tally:
    """Keeps the first of each finding, with the sum of the counts."""

    def __init__(self) -> None:
        self._findings: dict[Hashable, Finding] = {}
        self._launches: Counter[Hashable] = Counter()

    def add(self, findings: Iterable[Finding]) -> list[Finding]:
        """Takes those of one launch, and gives the ones that are new."""
        new, seen = [], set()
        for finding in findings:
            identity = _identity(finding)
            seen.add(identity)
            if first := self._findings.get(identity):
                finding = attrs.evolve(first, count=first.count + finding.count)
            else:
                new.append(finding)
            self._findings[identity] = finding
        self._launches.update(seen)
        return new

    def launches_with(self, finding: Finding) -> int:
        return self._launches[_identity(finding)]

    def __iter__(self) -> Iterator[Finding]:
        return iter(tuple(self._findings.values()))

    def __len__(self) -> int:
        return len(self._findings)
