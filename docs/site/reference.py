"""Makes the API pages from docstrings. They show the names that tests/interface.txt pins."""

import importlib
import inspect
import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import simwarp
from simwarp.frontend.python.intrinsic import Intrinsic, IntrinsicValue

ROOT = Path(__file__).parents[2]
MODULES = (
    *("simwarp", "simwarp.cuda", "simwarp.views", "simwarp.checks.formats", "simwarp.targets"),
    *("simwarp.lib", "simwarp.lib.nvidia", "simwarp.lib.amd", "simwarp.lib.ascend"),
    "simwarp.teaching",
)
RETURNED = {
    "simwarp.device.options": ["Run"],
    "simwarp.device.device_array": ["DeviceArray"],
    "simwarp.timing.results": ["Timing", "Counters", "Line", "Occupancy"],
    "simwarp.api.sweep": ["Sweep", "Row"],
    "simwarp.tracing": ["Step", "Access"],
    "simwarp.views": ["Picture", "Page"],
}
"""Classes that users are handed, and need not import."""

INTERNAL = {"simwarp.Device.fork", "simwarp.Target.check", "simwarp.Trace.code", "Access.at"}
"""Pinned only because the manual has the same words."""

log = logging.getLogger("mkdocs.hooks.reference")
Pinned = dict[str, list[str]]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pinned: Pinned = defaultdict(list)
    for line in (ROOT / "tests/interface.txt").read_text().splitlines():
        if (path := line.partition("(")[0]) not in INTERNAL:
            owner, _, name = path.rpartition(".")
            pinned[owner].append(name)
    pages = {module: _module_page(module, pinned) for module in MODULES}
    pages["returned"] = _returned_page(pinned)
    for name, parts in pages.items():
        page = File(f"api/{name}.md", None, config.site_dir, config.use_directory_urls)
        page.content_string = "\n\n".join(parts)
        files.append(page)
    return files


def _module_page(path: str, pinned: Pinned) -> Iterator[str]:
    module = importlib.import_module(path)
    yield f"# {path}"
    yield _docstring(path, module)
    values = {name: getattr(module, name) for name in pinned[path]}
    own = {name: value for name, value in values.items() if isinstance(value, Intrinsic)}
    groups = {"In kernels": own}
    for name, value in sorted(values.items(), key=lambda item: inspect.isclass(item[1])):
        full = f"{path}.{name}"
        if name in own or full in MODULES or full in RETURNED:
            continue
        if isinstance(value, SimpleNamespace):
            own |= _intrinsics(name, value)
        elif inspect.ismodule(value):
            groups[f"In kernels: {name}"] = _intrinsics(name, value)
            if pinned[full] and not groups[f"In kernels: {name}"]:
                log.warning("%s is public: add it to MODULES", full)
        elif callable(value) and (module is simwarp or vars(simwarp).get(name) is not value):
            yield _entry(full, value, pinned[full])
    for title, intrinsics in groups.items():
        if intrinsics:
            yield f'## {title}\n\n<div class="device-functions" markdown>'
            yield f"{_table(path, intrinsics)}\n\n</div>"


def _returned_page(pinned: Pinned) -> Iterator[str]:
    yield "# Returned objects"
    yield "simwarp makes these and hands them to you. Their constructors are not public."
    for path, names in RETURNED.items():
        for name in names:
            value = getattr(importlib.import_module(path), name)
            yield _entry(f"{path}.{name}", value, pinned[name])


def _docstring(path: str, value: object) -> str:
    """A public name that has none fails the build."""
    text = inspect.getdoc(value) if value.__doc__ else None
    if not text:
        log.warning("%s is public, and has no docstring", path)
    return text or ""


def _entry(path: str, value: Any, members: list[str]) -> str:
    """What mkdocstrings turns into a section."""
    _docstring(path, value)
    for name in members:
        member = inspect.getattr_static(value, name, None)
        if isinstance(member, property | staticmethod) or inspect.isfunction(member):
            _docstring(f"{path}.{name}", member)
    shown = {"members": members, "inherited_members": members}
    return f"::: {path}\n    options: {json.dumps(shown)}"


def _intrinsics(prefix: str, owner: object) -> dict[str, Intrinsic]:
    """Those of a namespace such as `cuda.atomic`, without the ones that it merely imports."""
    found = {name: value for name, value in vars(owner).items() if isinstance(value, Intrinsic)}
    return {
        f"{prefix}.{name}": value
        for name, value in found.items()
        if name not in vars(simwarp.cuda) and name[0] != "_"
    }


def _table(path: str, intrinsics: dict[str, Intrinsic]) -> str:
    """The source of a device function is its lowering, so a reader of source would show that."""
    rows = defaultdict(list)
    for name, intrinsic in intrinsics.items():
        _, *parameters = inspect.signature(intrinsic.lower).parameters.values()
        spelled = (
            "..."
            if p.kind is p.VAR_POSITIONAL
            else p.name
            if p.default is p.empty
            else f"[{p.name}]"
            for p in parameters
        )
        call = "" if isinstance(intrinsic, IntrinsicValue) else f"({', '.join(spelled)})"
        rows[" ".join(_docstring(f"{path}.{name}", intrinsic).split())].append(f"`{name}{call}`")
    lines = [f"| {', '.join(calls)} | {text} |" for text, calls in rows.items()]
    return "\n".join(["| Name, with [optional] arguments | Meaning |", "|---|---|", *lines])
