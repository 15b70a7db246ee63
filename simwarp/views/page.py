"""The step viewer: one page that needs no server and no network."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import attrs
import numpy as np

from simwarp.api.program import Program
from simwarp.diagnostics.errors import KernelError, without_our_frames
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.ir.addresses import PACKED_BITS
from simwarp.tracing import Trace, TraceError
from simwarp.tracing.recorder.state import LOGS
from simwarp.tracing.storage import header_of, logs_of, write_file
from simwarp.views import streams
from simwarp.views.evidence import Origin, evidence
from simwarp.views.parts import Traced, index_text, shape_text, trace_of
from simwarp.views.picture import COLOURS, MONO, SANS, escape
from simwarp.views.visits import visits_by_warp

_SCRIPTS = ("trace.js", "elements.js", "findings.js", "timeline.js", "viewer.js", "page.js")
_NOT_KEPT = "The page holds no steps of this launch. It holds those of the first ones and the last."
_TELL_THEME = (
    "const tell = () => this.contentWindow"
    " ? this.contentWindow.postMessage({light: document.body.dataset.jpThemeLight}, '*')"
    " : watch.disconnect(), watch = new MutationObserver(tell);"
    "watch.observe(document.body, {attributeFilter: ['data-jp-theme-light']}); tell()"
)
"""The frame cannot see JupyterLab's theme, which need not be the system's."""
_UNTRUSTED = "The step viewer is hidden here. Run this cell, or trust the notebook, to see it."


@attrs.frozen(repr=False)
class Page:
    """The step viewer: one HTML page, which a notebook displays."""

    title: str
    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file, which needs no server or network."""
        write_file(path, self.html.encode())

    def _repr_html_(self) -> str:
        # A notebook that is not trusted drops the frame, and shows the text that is inside it.
        return (
            f'<div><iframe title="{escape(self.title)}" sandbox="allow-scripts" '
            'style="width:100%;height:600px;border:0;resize:vertical" '
            f'onload="{_TELL_THEME}" srcdoc="{escape(self.html)}">{_UNTRUSTED}</iframe></div>'
        )

    def __repr__(self) -> str:
        return f"<Page: {self.title}>"


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def _steps(trace: Trace, names: Mapping[str, str]) -> dict[str, Any]:
    by_warp = visits_by_warp(trace)
    places = np.zeros(len(trace), "<i4")
    for visit in (visit for of_warp in by_warp for visit in of_warp):
        places[[step.index for step in visit.steps]] = visit.place.index
    header = header_of(trace, names)
    for array in header["arrays"]:  # JavaScript's numbers are too short for an address
        array |= {"start": str(array["start"]), "place": array["start"] % (1 << PACKED_BITS)}
    logs = {name: log.tobytes() for name, log in logs_of(trace).items()}
    return header | {
        "notice": trace.notice,
        "warps": [f"block {index_text(block)}, warp {warp}" for block, warp in trace.warps],
        "ranks": [trace.rank_of(block) for block, _ in trace.warps],
        "fields": {name: dtype.names for name, dtype in LOGS.items()},
        "logs": {name: _packed(log) for name, log in (logs | {"places": places.tobytes()}).items()},
    }


def _files(findings: Iterable[Finding]) -> list[str]:
    return [site.file for finding in findings for site in finding.sites]


def _of_launch(source: Traced) -> dict[str, Any]:
    trace = trace_of(source)
    findings = source.findings if isinstance(source, KernelError) else ()
    names = public_names([*trace.sources, *_files(findings)])

    def origin(finding: Finding, number: int) -> Origin:
        """A race between streams starts in other work."""
        site = finding.sites[number]
        is_other = site.block is None or (number == 0 and ", launched in " in site.action)
        return Origin(None, None) if is_other else Origin(0, trace)

    return {
        "heading": f"{trace.kernel} on {trace.target}",
        "about": f"grid {shape_text(trace.grid)}, block {shape_text(trace.block)}",
        "traces": {0: _steps(trace, names)},
        "first": 0,
        "findings": [
            evidence(each, [origin(each, n) for n in range(len(each.sites))], names)
            for each in findings
        ],
    }


def _of_program(program: Program) -> dict[str, Any]:
    listed = streams.listed(program.activities)
    if not listed:
        raise TraceError(f"{program.name} made no launch and no copy, so there is nothing to show")
    traces = {n: a.report.trace for n, a in enumerate(listed) if a.report and a.report.trace}
    sources = [file for trace in traces.values() for file in trace.sources]
    names = public_names([*sources, *_files(program.findings), *(a.span.file for a in listed)])
    return {
        "heading": without_folders(program.name, names),
        "about": streams.summary(program, listed),
        "timeline": streams.timeline(listed, names),
        "traces": {number: _steps(trace, names) for number, trace in traces.items()},
        "first": max(traces, default=0),
        "untraced": _NOT_KEPT if traces else "To step through a launch, run with --trace.",
        "findings": [evidence(f, streams.origins(f, listed), names) for f in program.findings],
    }


def _theme() -> str:
    light, dark = (
        ";".join(f"--{name}:{shades[dark]}" for name, shades in COLOURS.items()) for dark in (0, 1)
    )
    return (
        f":root{{color-scheme:light dark;--mono:{MONO};--sans:{SANS};{light}}}\n"
        f"@media (prefers-color-scheme:dark){{:root:not(.light){{{dark}}}}}\n"
        f":root.dark{{color-scheme:dark;{dark}}}:root.light{{color-scheme:light}}\n"
    )


@without_our_frames
def viewer(source: Traced | Program) -> Page:
    """A page that steps through a trace. Given a `KernelError`, it leads to the findings. Given a
    `Program`, it has a timeline of the launches and copies, and opens each."""
    data = _of_program(source) if isinstance(source, Program) else _of_launch(source)
    assets = files("simwarp.views") / "assets"
    body, style, *scripts = (
        (assets / name).read_text(encoding="utf-8")
        for name in ("viewer.html", "viewer.css", *_SCRIPTS)
    )
    script, title = "\n".join(scripts), f"{data['heading']}, step by step"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    payload = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Page(
        title,
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(title)}</title>\n<style>{_theme()}{style}</style></head>\n"
        f'<body>{body}<script type="application/json" id="data">{payload}</script>\n'
        f"<script>{script}</script></body></html>\n",
    )
