"""Findings as JSON and as SARIF."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from simwarp.diagnostics.findings import Finding, Site
from simwarp.release import __version__

JSON_VERSION = 1
SARIF_VERSION = "2.1.0"


def _site(site: Site) -> dict[str, Any]:
    return {
        "file": site.file,
        "line": site.line,
        "column": site.span.column,
        "block": site.block,
        "thread": site.thread,
        "action": site.action,
    }


def to_json(findings: Iterable[Finding]) -> str:
    listed = [
        {
            "kind": finding.kind,
            "message": finding.message,
            "help": finding.help,
            "count": finding.count,
            "sites": [_site(site) for site in finding.sites],
        }
        for finding in findings
    ]
    document = {"format": "simwarp-findings", "version": JSON_VERSION, "findings": listed}
    return json.dumps(document, indent=2) + "\n"


def _text(text: str) -> dict[str, str]:
    """Square brackets would start a link, and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _uri(file: str) -> str:
    """Relative to the working folder if it lies inside, which is what code scanning matches."""
    path = Path(file).absolute()
    if path.is_relative_to(Path.cwd()):
        return quote(path.relative_to(Path.cwd()).as_posix())
    return path.as_uri()


def _location(site: Site) -> dict[str, Any]:
    span = site.span
    region = {"startLine": span.line, "startColumn": span.column, "endColumn": span.end_column}
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": _uri(span.file)},
            "region": {name: number for name, number in region.items() if number},
        },
        "message": _text(f"block {site.block}, thread {site.thread} {site.action}".rstrip()),
    }


def _result(finding: Finding) -> dict[str, Any]:
    locations = [_location(site) for site in finding.sites if site.line]
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": _text("; ".join(filter(None, [finding.message, finding.help]))),
        "locations": locations[:1],
        "relatedLocations": [{"id": n, **place} for n, place in enumerate(locations[1:], 1)],
        "occurrenceCount": finding.count,
    }


def to_sarif(findings: Iterable[Finding]) -> str:
    results = [_result(finding) for finding in findings]
    rules = [{"id": kind} for kind in dict.fromkeys(result["ruleId"] for result in results)]
    run = {
        "tool": {"driver": {"name": "simwarp", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = f"https://json.schemastore.org/sarif-{SARIF_VERSION}.json"
    return json.dumps({"$schema": schema, "version": SARIF_VERSION, "runs": [run]}, indent=2) + "\n"
