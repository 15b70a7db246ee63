"""Reports, findings and errors as HTML, for notebooks. It takes its colours from the page."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import attrs

from simwarp.api.program import Program
from simwarp.device.launch_table import LaunchTable
from simwarp.device.report import STOPPED, Report
from simwarp.diagnostics.errors import CompileError, KernelError, SimwarpError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.paths import project_names, without_folders
from simwarp.diagnostics.source import Span
from simwarp.timing.text import NOT_VALIDATED, figures
from simwarp.tracing import Trace
from simwarp.views.divergence import lanes
from simwarp.views.parts import who
from simwarp.views.picture import counted, escape
from simwarp.views.stalls import cost

_MOST_FINDINGS = 20
_MOST_OUTPUT = 4000
_CELL = "padding:1px 10px;text-align:{}"


def _shown(text: object) -> str:
    """A notebook keeps its output, and is handed round with it."""
    return escape(without_folders(str(text), {}))


def _code(text: str) -> str:
    look = "margin:2px 0 6px;padding:4px 8px;background:#8882;white-space:pre;overflow-x:auto"
    return f'<pre style="{look}">{_shown(text)}</pre>' if text else ""


def _box(colour: str, *parts: str) -> str:
    look = f"border-left:4px solid {colour};padding:2px 10px;margin:6px 0;text-align:left"
    return f'<div style="{look}">{"".join(parts)}</div>'


def _line(text: object, bold: object = "") -> str:
    return f"<div>{f'<b>{escape(bold)}</b> ' if bold else ''}{_shown(text)}</div>"


def _table(rows: Iterable[Sequence[object]], sides: str) -> str:
    """`sides` has an l or an r for each column."""
    looks = [_CELL.format("left" if side == "l" else "right") for side in sides]
    cells = (
        "".join(f'<td style="{look}">{escape(cell)}</td>' for look, cell in zip(looks, row))
        for row in rows
    )
    return f'<table style="margin:4px 0">{"".join(f"<tr>{row}</tr>" for row in cells)}</table>'


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"


def _place(span: Span, names: Mapping[str, str]) -> str:
    return str(attrs.evolve(span, file=names[span.file]))


def _names(findings: Iterable[Finding]) -> dict[str, str]:
    return project_names(site.file for finding in findings for site in finding.sites)


def finding_html(finding: Finding, names: Mapping[str, str]) -> str:
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    parts = [_line(finding.message + times, f"{finding.kind}:")]
    for site in finding.sites:
        parts += [
            _line(f"{_place(site.span, names)}: {who(site)} {site.action}"),
            _code(site.span.excerpt()),
        ]
    return _box("#d9730d", *parts, _line(finding.help, "help:") if finding.help else "")


def _findings_html(findings: Sequence[Finding]) -> str:
    names, more = _names(findings), len(findings) - _MOST_FINDINGS
    shown = "".join(finding_html(finding, names) for finding in findings[:_MOST_FINDINGS])
    return shown + _line(f"... and {more:,} more") * (more > 0)


def error_html(error: SimwarpError) -> str:
    name = f"{type(error).__name__}:"
    if isinstance(error, KernelError):
        report, findings = error.report, error.findings
        about = counted(len(findings), "finding")
        about += f" in {report.kernel} on {report.target.name}" if report else ""
        return _line(about, name) + _findings_html(findings)
    span = error.span if isinstance(error, CompileError) else None
    message = error.message if isinstance(error, CompileError) else str(error)
    first, _, rest = message.partition("\n")
    quoted = (
        [_line(_place(span, project_names([span.file]))), _code(span.excerpt())] if span else []
    )
    return _box("#d9730d", _line(first, name), *quoted, _code(rest))


def report_html(report: Report) -> str:
    grid, block = ("\N{MULTIPLICATION SIGN}".join(map(str, s)) for s in (report.grid, report.block))
    parts = [
        _line(f"on {report.target.name}, grid {grid}, block {block}", report.kernel),
        _line(counted(report.warp_instructions, "warp instruction")),
    ]
    if report.stopped:
        parts.append(_line("", STOPPED))
    if timing := report.timing:
        verdict = timing.verdict if timing.validated else f"{timing.verdict} {NOT_VALIDATED}"
        parts += [_line(verdict, f"{timing.cycles:,} cycles."), _table(figures(timing), "ll")]
        if any(line.cycles for line in timing.lines):
            parts.append(cost(report, rows=12).image)
    ranked = sorted(report.opcodes.items(), key=lambda item: -item[1])
    parts.append(_folded("Instructions", _table(((n, f"{c:,}") for n, c in ranked), "lr")))
    if output := report.output:
        more = f"\n... and {len(output) - _MOST_OUTPUT:,} more characters"
        text = output[:_MOST_OUTPUT] + more * (len(output) > _MOST_OUTPUT)
        parts.append(_folded("Output", _code(text)))
    if (trace := report.trace) is not None:
        size = f"{counted(len(trace), 'step')} of {counted(len(trace.warps), 'warp')}"
        parts.append(_line(f"Traced {size}. {trace.notice}".rstrip()))
    return _box("#3d8be0", *parts)


def program_html(program: Program) -> str:
    launches = counted(len(program.reports), "launch", "launches")
    found = counted(len(program.findings), "finding") if program.findings else "no findings"
    parts = [_line(f"{launches}, {found}, exit status {program.status}.", "The program ended:")]
    table = LaunchTable()
    for report in program.reports:
        table.add(report)
    if table.longest:
        parts += [_code(str(table)), _folded("The longest launch", report_html(table.longest))]
    colour = "#d9730d" if program.findings or program.status else "#3d8be0"
    return _findings_html(program.findings) + _box(colour, *parts)


def draw(value: object) -> str | None:
    """The display hook."""
    match value:
        case Finding():
            return finding_html(value, _names([value]))
        case SimwarpError():
            return error_html(value)
        case Report():
            return report_html(value)
        case Program():
            return program_html(value)
        case Trace() if len(value):
            return lanes(value).image
    return None
