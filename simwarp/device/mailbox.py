"""A private folder, through which a process hands options to its children and hears of their
launches. Files outlast a child that is killed, and need no thread in the parent."""

from __future__ import annotations

import io
import os
import pickle
import stat
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from simwarp.device.report import Report
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.source import remember_source, remembered_sources

VARIABLE = "SIMWARP_MAILBOX"
"""In the environment, it names the folder of the parent."""


def _pickled(value: object) -> bytes:
    import cloudpickle  # most processes have no parent and no child

    return bytes(cloudpickle.dumps(value))


def _is_ours(status: os.stat_result) -> bool:
    return not hasattr(os, "geteuid") or status.st_uid == os.geteuid()


class Mailbox:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self._pickled = b""
        self._settings: Mapping[str, Any] = {}
        self._last_trace: Path | None = None
        self._has_failing_trace = False
        self._is_gone = False

    def _check_folder(self) -> None:
        """Once the parent has removed it, any user may make another of its name."""
        try:
            status = self.folder.lstat()
            self._is_gone |= not (stat.S_ISDIR(status.st_mode) and _is_ours(status))
        except OSError:
            self._is_gone = True
        if self._is_gone:
            raise FileNotFoundError(self.folder)

    def _get(self, path: Path) -> bytes:
        """Unpickling runs code, so another user's file counts as none."""
        self._check_folder()
        with path.open("rb") as stream:
            if not _is_ours(os.fstat(stream.fileno())):
                raise FileNotFoundError(path)
            return stream.read()

    def _put(self, path: Path, data: bytes) -> None:
        self._check_folder()
        part = self.folder / f"{os.getpid()}-{threading.get_ident()}.part"
        part.write_bytes(data)
        part.replace(path)

    def post_settings(self, settings: Mapping[str, Any]) -> None:
        if (pickled := _pickled(settings)) != self._pickled:
            self._put(self.folder / "settings", pickled)
            self._pickled, self._settings = pickled, settings

    def settings(self) -> Mapping[str, Any]:
        """Read each time, since a pool's worker may serve one test after another."""
        with suppress(FileNotFoundError):  # the parent has ended
            if (pickled := self._get(self.folder / "settings")) != self._pickled:
                self._settings, self._pickled = pickle.loads(pickled), pickled
        return self._settings

    def post_launch(self, report: Report | None, findings: Sequence[Finding]) -> None:
        """If it has anything to show. One trace is kept: the first with findings, else the last."""
        if not findings and not (report and (report.timing or report.trace is not None)):
            return
        path = self.folder / f"{time.time_ns():020}-{os.getpid()}-{threading.get_ident()}"
        sites = [site for finding in findings for site in finding.sites]
        sources = remembered_sources(s.file for site in sites for s in (site.span, *site.callers))
        brief = report and report._brief()
        with suppress(FileNotFoundError):
            if report and report.trace is not None and not self._has_failing_trace:
                self._put(path.with_suffix(".traced"), _pickled(report))
                if self._last_trace:
                    self._last_trace.unlink(missing_ok=True)
                self._last_trace = path.with_suffix(".traced")
                self._has_failing_trace = bool(findings)
            self._put(path.with_suffix(".launch"), _pickled((brief, tuple(findings), sources)))

    def ask_for_activities(self, most: int) -> None:
        self._put(self.folder / "activities", str(most).encode())

    def activities_wanted(self) -> int:
        with suppress(FileNotFoundError):
            return int(self._get(self.folder / "activities"))
        return 0

    def post_activity(self, activity: object, replaces: str = "") -> None:
        """Of those that are given a name to replace, only the last is kept."""
        path = self.folder / f"{os.getpid()}{replaces}.activities"
        with suppress(FileNotFoundError):
            if replaces:
                return self._put(path, _pickled(activity))
            self._check_folder()
            with path.open("ab") as stream:
                stream.write(_pickled(activity))

    def activities(self) -> list[Any]:
        found = []
        for path in self.folder.glob("*.activities"):
            stream = io.BytesIO(self._get(path))
            with suppress(EOFError, pickle.UnpicklingError):  # it may have been killed as it wrote
                while True:
                    found.append(pickle.load(stream))
        return found

    def take_launches(self) -> Iterator[tuple[Report | None, Sequence[Finding]]]:
        for path in sorted(self.folder.glob("*.launch")):
            report, findings, sources = pickle.loads(self._get(path))
            for file, text in sources.items():  # as they were built, whatever is on disk now
                remember_source(file, text)
            path.unlink()
            with suppress(FileNotFoundError):
                report = pickle.loads(self._get(path.with_suffix(".traced")))
                path.with_suffix(".traced").unlink()
            yield report, findings
