"""Marks lines of a pull request, through the commands that a job of GitHub Actions prints."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import attrs

from simwarp.ci import is_annotated
from simwarp.diagnostics.errors import CompileError, KernelError, OverBudget
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.paths import path_within, project_names, without_folders
from simwarp.diagnostics.source import Span

_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_LONGEST_MESSAGE = 4000


def _is_in_the_repository(file: str, root: Path) -> bool:
    is_installed = "site-packages" in Path(file).parts
    return bool(path_within(file, root)) and os.path.isfile(file) and not is_installed


@attrs.frozen
class Annotation:
    title: str
    message: str
    places: tuple[Span, ...] = ()
    """It marks the first of these that the repository has."""
    level: str = "error"

    def or_at(self, place: Span) -> Annotation:
        return attrs.evolve(self, places=(*self.places, place))

    def command(self, root: Path) -> str:
        """One line, whatever the text holds."""
        names = project_names((place.file for place in self.places), root)
        properties: dict[str, object] = {}
        if span := next((p for p in self.places if _is_in_the_repository(p.file, root)), None):
            properties = {"file": names[span.file], "line": span.line, "col": span.column}
        properties["title"] = f"simwarp: {self.title}"
        listed = ",".join(
            f"{name}={str(value).translate(_IN_A_PROPERTY)}"
            for name, value in properties.items()
            if value
        )
        message = without_folders(self.message, names)[:_LONGEST_MESSAGE]
        return f"::{self.level} {listed}::{message.translate(_IN_A_MESSAGE)}"


def of_finding(finding: Finding) -> Annotation:
    sites = [f"{site.span}: {site.who} {site.action}".rstrip() for site in finding.sites]
    lines = [finding.message, *sites, finding.help and f"help: {finding.help}"]
    places = [span for site in finding.sites for span in (site.span, *site.callers)]
    return Annotation(str(finding.kind), "\n".join(filter(None, lines)), tuple(places))


def _frames(error: BaseException) -> list[Span]:
    """Innermost first, without simwarp's own."""
    import traceback

    frames = reversed([*traceback.walk_tb(error.__traceback__)])
    return [
        Span(frame.f_code.co_filename, line)
        for frame, line in frames
        if not frame.f_globals.get("__name__", "").startswith("simwarp.")
    ]


def of_error(error: BaseException | None) -> list[Annotation]:
    """For a compile error or a missed budget, also as the cause of another error."""
    seen: set[int] = set()
    while error and id(error) not in seen and not isinstance(error, KernelError):
        seen.add(id(error))
        if isinstance(error, CompileError):
            places = (*filter(None, [error.span]), *_frames(error))
            return [Annotation("compile error", error.message, places)]
        if isinstance(error, OverBudget):
            return [Annotation("over budget", str(error), (*error.blamed, *_frames(error)))]
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return []


def commands(annotations: Iterable[Annotation], root: Path) -> list[str]:
    """Each once, and none outside GitHub Actions."""
    return [*dict.fromkeys(each.command(root) for each in annotations)] if is_annotated() else []
