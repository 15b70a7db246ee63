"""The `allow` option: findings that the user has accepted."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

import attrs

from simwarp.diagnostics.cells import cell_name
from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Finding, Kind, Site

ALLOWABLE = (
    Kind.RACE,
    Kind.UNINITIALIZED,
    Kind.BARRIER_DIVERGENCE,
    Kind.SYNC_MASK,
    Kind.NON_FINITE,
    Kind.UNCHECKED_ERROR,
)
"""The other kinds end the launch, or touch memory that is not the kernel's."""
SAME_VALUE, UNUSED_READ = "race:same-value", "race:unused-read"
"""Two sorts of race: between stores of equal values, and with reads whose values are dropped."""
_RULE = re.compile(
    r"(?:(?P<kind>[a-z-]+(?::[a-z-]*)?)@)?(?P<file>.+)(?::|, line )(?P<line>[0-9]{1,9})"
)
_FORMS = 'write a kind ("race"), a line ("reduce.cu:14") or both ("race@reduce.cu:14")'


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/")).parts


@attrs.frozen
class Rule:
    kind: Kind | None = None
    file: tuple[str, ...] = ()
    """The last parts of its path."""
    line: int = 0
    sort: str = ""
    """If it is for only one sort of race."""

    def _names(self, site: Site) -> bool:
        names = (site.file, cell_name(site.file) or "") if site.line == self.line else ()
        return any(_parts(name)[-len(self.file) :] == self.file for name in names)

    def allows(self, finding: Finding, sort: str = "") -> bool:
        on_line = not self.file or any(map(self._names, finding.sites))
        is_its_kind = finding.kind in ((self.kind,) if self.kind else ALLOWABLE)
        return on_line and is_its_kind and self.sort in ("", sort)


def _rule_for(name: str) -> Rule:
    if name in (SAME_VALUE, UNUSED_READ):
        return Rule(Kind.RACE, sort=name)
    if name in ALLOWABLE:
        return Rule(Kind(name))
    if name in tuple(Kind):
        raise LaunchError(f"allow: a finding of kind {name} ends the launch, and cannot be allowed")
    names = ", ".join([*ALLOWABLE, SAME_VALUE, UNUSED_READ])
    raise LaunchError(f"allow: {name!r} is not one of {names}; {_FORMS}")


def _rule(text: Any) -> Rule:
    if not isinstance(text, str):
        raise LaunchError(f"allow takes strings, not {text!r}: {_FORMS}")
    match = _RULE.fullmatch(text.strip())
    if match is None:
        return _rule_for(text.strip())
    if not _parts(match["file"]):
        raise LaunchError(f"allow: {text!r} names no file; {_FORMS}")
    rule = _rule_for(match["kind"]) if match["kind"] else Rule()
    return attrs.evolve(rule, file=_parts(match["file"]), line=int(match["line"]))


def parse_rules(allow: Any) -> list[Rule]:
    if isinstance(allow, str | bytes) or not isinstance(allow, Iterable):
        allow = () if allow is None else [allow]
    return [_rule(text) for text in allow]
