"""Findings as JSON and as SARIF."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import attrs

from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.diagnostics.paths import project_names, repository_root, without_folders
from simwarp.diagnostics.source import Span
from simwarp.release import __version__

JSON_VERSION = 1
SARIF_VERSION = "2.1.0"
_RULES = {
    Kind.OUT_OF_BOUNDS: (
        "An access leaves its allocation, its shared or local array, or an axis of an array.",
        "Compare the index with the size first: the last block often has threads to spare.",
    ),
    Kind.USE_AFTER_FREE: (
        "Memory is used, or freed again, after it was freed.",
        "Free it once, after its last use.",
    ),
    Kind.NON_FINITE: (
        "An instruction makes a NaN or an infinity that reaches memory.",
        "Keep its operands within the range for which it has a finite result.",
    ),
    Kind.MISALIGNED: (
        "An access is not aligned to its size.",
        "Align the address, or use a narrower access.",
    ),
    Kind.UNINITIALIZED: (
        "Bits that nothing wrote are used.",
        "Write the value on every path before it is used.",
    ),
    Kind.RACE: (
        "Two threads touch one byte, one of them writes, and nothing orders them.",
        "Put a barrier between the accesses, give each thread its own element, or use atomics.",
    ),
    Kind.BARRIER_DIVERGENCE: (
        "Some threads go round a barrier, or wait at another.",
        "Let all threads of the block reach the same barrier.",
    ),
    Kind.SYNC_MASK: (
        "A mask does not match the lanes that come, or a value from an absent lane is used.",
        "Name in the mask just the lanes that make the call, and read only from those.",
    ),
    Kind.DEADLOCK: (
        "No thread can go on.",
        "See that what each thread waits for is done by a thread that can run.",
    ),
    Kind.READ_ONLY: (
        "A thread writes to memory that it may only read.",
        "Write to a buffer that is writable.",
    ),
    Kind.ASSERTION: (
        "An assertion in the kernel fails.",
        "Correct the input or the code that breaks the condition.",
    ),
    Kind.TRAP: (
        "The kernel traps, or raises an exception.",
        "Correct what leads the thread to this line.",
    ),
    Kind.INVALID_OPERAND: (
        "An instruction is given a value for which it is not defined.",
        "Keep the operand within the range that the message names.",
    ),
    Kind.STACK_OVERFLOW: (
        "A thread's calls need more stack than it has.",
        "Bound the recursion, or make its frames smaller.",
    ),
    Kind.MAX_STEPS: (
        "The launch runs more warp instructions than max_steps allows.",
        "See that each loop ends, or raise max_steps.",
    ),
    Kind.UNCHECKED_ERROR: (
        "A launch or a call fails, and the program never reads its status.",
        "Test what each call returns, and call cudaGetLastError after each launch.",
    ),
}
"""What each kind means, and its usual cure."""


def _shareable(findings: Iterable[Finding], folder: Path | None = None) -> list[Finding]:
    """With paths from that folder or the working one, and no other folders."""
    listed = list(findings)
    sites = [site for finding in listed for site in finding.sites]
    files = (span.file for site in sites for span in (site.span, *site.callers))
    names = project_names(files, folder)

    def moved(site: Site) -> Site:
        callers = tuple(attrs.evolve(call, file=names[call.file]) for call in site.callers)
        span = attrs.evolve(site.span, file=names[site.file], callers=callers)
        return attrs.evolve(site, span=span, action=without_folders(site.action, names))

    return [
        attrs.evolve(
            finding,
            message=without_folders(finding.message, names),
            help=without_folders(finding.help, names),
            sites=tuple(map(moved, finding.sites)),
        )
        for finding in listed
    ]


def _place(span: Span) -> dict[str, Any]:
    return {"file": span.file, "line": span.line, "column": span.column}


def _site(site: Site) -> dict[str, Any]:
    return {
        **_place(site.span),
        "block": site.block,
        "thread": site.thread,
        "action": site.action,
        **({"callers": [*map(_place, site.callers)]} if site.callers else {}),
    }


def to_json(findings: Iterable[Finding]) -> str:
    """The findings as the JSON text that `simwarp run --json` writes."""
    listed = [
        {
            "kind": finding.kind,
            "message": finding.message,
            "help": finding.help,
            "count": finding.count,
            "sites": [_site(site) for site in finding.sites],
        }
        for finding in _shareable(findings)
    ]
    document = {"format": "simwarp-findings", "version": JSON_VERSION, "findings": listed}
    return json.dumps(document, indent=2) + "\n"


def _escaped(text: str) -> str:
    """Square brackets would start a link, and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return text.translate(str.maketrans(escapes))


def _deed(site: Site) -> str:
    return _escaped(f"{site.who} {site.action}".rstrip())


def _physical(span: Span) -> dict[str, Any]:
    region = {"startLine": span.line, "startColumn": span.column, "endColumn": span.end_column}
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(span.file, errors="surrogateescape")},
            "region": {name: number for name, number in region.items() if number},
        },
    }


def _location(site: Site) -> dict[str, Any]:
    return {**_physical(site.span), "message": {"text": _deed(site)}}


def _stack(site: Site) -> dict[str, Any]:
    frames = [{"location": _physical(span)} for span in (site.span, *site.callers)]
    return {"message": {"text": _deed(site)}, "frames": frames}


def _result(finding: Finding) -> dict[str, Any]:
    sites = [site for site in finding.sites if site.line]
    locations = [*map(_location, sites)]
    text = _escaped("; ".join(filter(None, [finding.message, finding.help])))
    # Code scanning shows a related location only where the message links to it.
    if links := [f"[{_deed(site)}]({n})" for n, site in enumerate(sites[1:], 1)]:
        text += f". See also: {'; '.join(links)}."
    stacks = [_stack(site) for site in dict.fromkeys(sites) if site.callers]
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": {"text": text},
        "locations": locations[:1],
        "relatedLocations": [{"id": n, **place} for n, place in enumerate(locations[1:], 1)],
        "occurrenceCount": finding.count,
        **({"stacks": stacks} if stacks else {}),
    }


def _rule(finding: Finding) -> dict[str, Any]:
    """A kind with no description is described by this finding of it."""
    meaning, cure = _RULES.get(finding.kind, (finding.message, finding.help or finding.message))
    return {
        "id": finding.kind,
        "shortDescription": {"text": finding.kind.replace("-", " ").capitalize()},
        "fullDescription": {"text": _escaped(meaning)},
        "help": {"text": _escaped(f"{meaning} {cure}")},
    }


def to_sarif(findings: Iterable[Finding], root: Path | None = None) -> str:
    """The findings as a SARIF 2.1.0 log, which code-scanning tools read."""
    listed = _shareable(findings, root or repository_root())
    results = [*map(_result, listed)]
    rules = [*map(_rule, {finding.kind: finding for finding in listed}.values())]
    run = {
        "tool": {"driver": {"name": "simwarp", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = f"https://json.schemastore.org/sarif-{SARIF_VERSION}.json"
    return json.dumps({"$schema": schema, "version": SARIF_VERSION, "runs": [run]}, indent=2) + "\n"
