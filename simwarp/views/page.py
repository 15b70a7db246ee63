"""The step viewer: one page that needs no server and no network."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import zlib
from importlib.resources import files
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.ir.addresses import PACKED_BITS
from simwarp.tracing import Trace
from simwarp.tracing.recorder.state import LOGS
from simwarp.tracing.storage import header_of, logs_of, write_file
from simwarp.views.parts import Traced, index_text, trace_of, who
from simwarp.views.picture import COLOURS, MONO, SANS, escape
from simwarp.views.races import racing_steps, site_steps
from simwarp.views.visits import visits_by_warp


@attrs.frozen(repr=False)
class Page:
    """The step viewer: one HTML page, which a notebook displays."""

    title: str
    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file, which needs no server or network."""
        write_file(path, self.html.encode())

    def _repr_html_(self) -> str:
        # The div keeps IPython from warning about a bare iframe.
        return (
            f'<div><iframe title="{escape(self.title)}" sandbox="allow-scripts" '
            f'style="width:100%;height:720px;border:0" srcdoc="{escape(self.html)}"></iframe></div>'
        )

    def __repr__(self) -> str:
        return f"<Page: {self.title}>"


def _finding(trace: Trace, finding: Finding) -> dict[str, Any]:
    """With the step of each site, where the trace has it: a thread's last run of the line."""
    steps = [site_steps(trace, site)[0] for site in finding.sites]
    indexes = [found[-1].index if found else None for found in steps]
    if finding.kind is Kind.RACE and finding.sites and (sides := racing_steps(trace, finding)):
        indexes[0], indexes[-1] = (side.step.index for side in sides)
    sites = [
        {
            "text": f"line {site.line}: {who(site)} {without_folders(site.action, {})}",
            "step": index,
        }
        for site, index in zip(finding.sites, indexes)
    ]
    names = public_names(trace.sources)
    message, help = (without_folders(text, names) for text in (finding.message, finding.help))
    return {"text": f"{finding.kind}: {message}", "help": help, "sites": sites}


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def _data(source: Traced) -> dict[str, Any]:
    trace = trace_of(source)
    findings = source.findings if isinstance(source, KernelError) else ()
    by_warp = visits_by_warp(trace)
    places = np.zeros(len(trace), "<i4")
    for visit in (visit for of_warp in by_warp for visit in of_warp):
        places[[step.index for step in visit.steps]] = visit.place.index
    header = header_of(trace)
    for array in header["arrays"]:  # JavaScript's numbers are too short for an address
        array |= {"start": str(array["start"]), "place": array["start"] % (1 << PACKED_BITS)}
    logs = {name: log.tobytes() for name, log in logs_of(trace).items()}
    return header | {
        "notice": trace.notice,
        "warps": [f"block {index_text(block)}, warp {warp}" for block, warp in trace.warps],
        "ranks": [trace.rank_of(block) for block, _ in trace.warps],
        "findings": [_finding(trace, finding) for finding in findings],
        "fields": {name: dtype.names for name, dtype in LOGS.items()},
        "logs": {name: _packed(log) for name, log in (logs | {"places": places.tobytes()}).items()},
    }


def _theme() -> str:
    light, dark = (
        ";".join(f"--{name}:{shades[dark]}" for name, shades in COLOURS.items()) for dark in (0, 1)
    )
    return (
        f":root{{color-scheme:light dark;--mono:{MONO};--sans:{SANS};{light}}}\n"
        f"@media (prefers-color-scheme:dark){{:root{{{dark}}}}}\n"
    )


def viewer(source: Traced) -> Page:
    """A page that steps through a trace. Given a `KernelError`, it leads to the findings."""
    data, assets = _data(source), files("simwarp.views") / "assets"
    body, style, *scripts = (
        (assets / name).read_text(encoding="utf-8")
        for name in ("viewer.html", "viewer.css", "trace.js", "viewer.js")
    )
    script, title = "\n".join(scripts), f"{data['kernel']} on {data['target']}, step by step"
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
