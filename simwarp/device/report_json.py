"""A report's JSON."""

from __future__ import annotations

import json

import attrs

from simwarp.device.report import Report
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.paths import without_folders
from simwarp.targets.structure import structure, unstructure
from simwarp.timing.results import REASONS, Timing

FORMAT = 1
_ADDED, _ADDED_TO_TIMING = {"stopped": False}, {"gain": None, "estimate": None}
"""Keys that 0.1.0 did not write, with what its reports mean."""

attrs.resolve_types(Report, localns={"Timing": Timing})


def to_json(report: Report) -> str:
    lines = report.timing.lines if report.timing else ()
    fields = unstructure(report)
    fields["output"] = without_folders(report.output, {line.file: line.name for line in lines})
    for number, line in enumerate(lines):
        fields["timing"]["lines"][number]["file"] = line.name
    return json.dumps({"format": FORMAT, **fields}, indent=1)


def from_json(text: str | bytes) -> Report:
    """`json` is given bytes, since only in those does it pass over a byte-order mark."""
    try:
        fields = json.loads(text.encode() if isinstance(text, str) else text)
        if not isinstance(fields, dict) or "format" not in fields:
            raise ValueError("`format` is missing")
        if fields["format"] != FORMAT:
            raise ValueError(f"it has format {fields['format']!r}, and this simwarp reads {FORMAT}")
        if isinstance(fields.get("timing"), dict):
            fields["timing"] = _ADDED_TO_TIMING | fields["timing"]
        report: Report = structure(_ADDED | fields, Report)
        if timing := report.timing:
            every = [timing.stalls, *(line.stalls for line in timing.lines)]
            if any(stalls.keys() != set(REASONS) for stalls in every):
                raise ValueError("its stalls are incomplete")
    except (ValueError, TypeError, RecursionError) as error:
        raise SimwarpError(f"this is not a report that can be read: {error}") from None
    return report
