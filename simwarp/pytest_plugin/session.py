"""A run of pytest on simwarp: each test's options, and what makes it fail or skip."""

from __future__ import annotations

import os
import sys
import threading
import time
import unittest
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import pytest

import simwarp
from simwarp.api.unexpected import Unexpected
from simwarp.ci.gathering import JSON
from simwarp.device.children import including_child_processes
from simwarp.device.options import options_in_all_threads
from simwarp.diagnostics.waiting import told_to
from simwarp.engine.drive import StepsPerBlock, TooMuchWork
from simwarp.pytest_plugin import EXPECTS, MAX_STEPS
from simwarp.pytest_plugin.job import Job, attach_findings
from simwarp.pytest_plugin.summary import Summary, entries
from simwarp.targets import target_names

THREAD_WAIT_SECONDS = 30
_TARGET = pytest.StashKey[str]()
_UNSEEN = (
    "No test code received this finding: it was in a thread, a child process or a sweep, or other "
    f"code caught it. If it is meant, use pytest.raises(KernelError) or the mark {EXPECTS}."
)


def _wait_for_threads() -> None:
    """Python would wait for them at exit. An executor's workers are only told to stop then."""
    deadline = time.monotonic() + THREAD_WAIT_SECONDS
    for thread in threading.enumerate():
        module = getattr(getattr(thread, "_target", None), "__module__", type(thread).__module__)
        is_executors = str(module).startswith("concurrent.")
        is_ours = thread in (threading.current_thread(), threading.main_thread())
        if thread.is_alive() and not (thread.daemon or is_executors or is_ours):
            thread.join(deadline - time.monotonic())


class Session:
    def __init__(self, config: pytest.Config, given: Any) -> None:
        names = [name.strip() for names in given.simwarp_target for name in names.split(",")]
        spelled = [n for name in names for n in (target_names() if name == "all" else [name])]
        self.targets = list(dict.fromkeys(spelled)) or ["h100"]
        # Files are read now, since a test may change folder.
        self._loaded = {name: simwarp.get_target(name) for name in self.targets}
        self._folder = config.invocation_params.dir
        self.allow = given.simwarp_allow
        self._job = Job(config, given)
        self._outside_tests: list[tuple[str, str]] = []
        """Each finding as text, and as the JSON that a worker of xdist can send."""
        self._unexpected = Unexpected()
        self._kernels: dict[Any, str] = {}
        """Of the findings that are yet to be taken, by their places."""
        self._test = ""
        # For the whole run, since modules may launch kernels as they are collected.
        stack = ExitStack()
        config.add_cleanup(stack.close)
        stack.enter_context(self._unexpected.watching())
        self._hear_children = stack.enter_context(including_child_processes(simwarp.serve))
        steps = given.simwarp_max_steps
        stack.enter_context(
            options_in_all_threads(
                self._observe,
                target=self._loaded[self.targets[0]],
                seed=given.simwarp_seed or 0,
                max_steps=StepsPerBlock(MAX_STEPS) if steps is None else steps,
                max_work=given.simwarp_max_work,
                allow=self.allow,
                nans=given.simwarp_nans,
                timing=self._job.needs_timing,
            )
        )
        self._test_options = stack.enter_context(ExitStack())

    def _observe(self, report: simwarp.Report | None, findings: Sequence[simwarp.Finding]) -> None:
        self._unexpected.observe(report, findings)
        if report:
            self._job.observe(report)
            self._kernels |= {finding.sites: report.kernel for finding in findings}

    def pytest_configure(self, config: pytest.Config) -> None:
        """Standard error is not being captured just now."""
        config.pluginmanager.register(Summary(config), "simwarp-summary")
        config.pluginmanager.register(self._job, "simwarp-job")
        with suppress(AttributeError, OSError):  # it may be no file
            stack = ExitStack()
            config.add_cleanup(stack.close)
            stderr = stack.enter_context(os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1))
            stack.enter_context(
                told_to(lambda text: print(f"\nsimwarp: {self._test}{text}", file=stderr))
            )

    def conftest_failed(self, error: BaseException) -> None:
        self._job.finish_unstarted(error, self._take_findings())

    def pytest_report_header(self) -> str:
        return f"simwarp {simwarp.__version__}: kernels run on {', '.join(self.targets)}"

    @pytest.fixture(autouse=True)
    def simwarp_target(self, request: pytest.FixtureRequest) -> str:
        """The target that the test runs on."""
        return str(self._settings(request.node)["target"])

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if self._repeats(metafunc.definition):
            metafunc.parametrize("simwarp_target", self.targets, indirect=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self, obj: object) -> Generator[None, Any, Any]:
        """Pytest cannot parametrize unittest's tests, so their whole class is repeated."""
        node = yield
        is_unittest = isinstance(obj, type) and issubclass(obj, unittest.TestCase)
        if not (
            is_unittest and isinstance(node, pytest.Class) and node.obj and self._repeats(node)
        ):
            return node
        twins = []
        for target in self.targets:
            twin = type(node).from_parent(node.parent, name=f"{node.name}[{target}]")
            twin.obj, twin.own_markers = obj, list(node.own_markers)
            twin.stash[_TARGET] = target
            twins.append(twin)
        return twins

    def _repeats(self, node: pytest.Item | pytest.Class) -> bool:
        pinned = any("target" in mark.kwargs for mark in node.iter_markers("simwarp"))
        return len(self.targets) > 1 and not pinned

    def _settings(self, item: pytest.Item) -> dict[str, Any]:
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        group = item.getparent(pytest.Class) or item
        target = parameters.get("simwarp_target") or group.stash.get(_TARGET, self.targets[0])
        settings, allow = {"target": target}, list(self.allow)
        for mark in reversed(list(item.iter_markers("simwarp"))):
            settings |= mark.kwargs
            rules = mark.kwargs.get("allow", ())
            allow += rules if isinstance(rules, list | tuple | set) else [rules]
        return settings | {"allow": allow}

    def _target(self, target: Any) -> Any:
        if not isinstance(target, str | os.PathLike) or target in target_names():
            return target
        if target in self._loaded:
            return self._loaded[str(target)]
        return self._folder / target if (self._folder / target).is_file() else target

    def _take_findings(self) -> list[simwarp.Finding]:
        self._hear_children()
        return self._unexpected.take()

    def _note_findings_outside_tests(self) -> None:
        self._outside_tests += [(str(each), JSON.dumps([each])) for each in self._take_findings()]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._test_options.close()
        self._note_findings_outside_tests()
        self._kernels, self._test = {}, f"{item.nodeid}: "
        settings = self._settings(item)
        settings["target"] = self._target(settings["target"])
        self._test_options.enter_context(options_in_all_threads(**settings))
        return (yield)

    def pytest_runtest_logfinish(self) -> None:
        self._test = ""
        self._test_options.close()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """The findings of a fixture's thread wait for the test, which may yet ask for them."""
        self._hear_children()
        findings = self._take_findings() if call.when != "setup" or call.excinfo else []
        if item.get_closest_marker(EXPECTS):
            findings = []
        call.excinfo = _skipping_if_given_up(call.excinfo)
        if pending := getattr(item, "_excinfo", None):  # unittest's, which pytest has yet to take
            pending[0] = _skipping_if_given_up(pending[0])
        stand_in = simwarp.KernelError(findings, None)
        if findings and call.excinfo is None:
            call.excinfo = _raised(stand_in)
        if call.excinfo and isinstance(call.excinfo.value, simwarp.SimwarpError):
            # The user's own frames show above a finding, and none of simwarp's.
            call.excinfo.traceback = call.excinfo.traceback.filter(
                lambda entry: not entry.frame.f_globals.get("__name__", "").startswith("simwarp.")
            )
        report = yield
        raised = call.excinfo.value if call.excinfo else None
        shown = raised.findings if isinstance(raised, simwarp.KernelError) else ()
        text = "\n\n".join(str(finding) for finding in findings if finding not in shown)
        if raised is stand_in:
            report.longrepr = f"{stand_in}\n\n{_UNSEEN}"
        elif text and report.skipped:
            report.outcome, report.longrepr = "failed", f"{text}\n\n{_UNSEEN}"
        elif text:
            report.sections.append(("simwarp's findings", text))
        if report.failed and (findings or shown):
            vars(report)["simwarp"] = entries([*shown, *findings], self._kernels)
            attach_findings(report, [*shown, *(each for each in findings if each not in shown)])
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        if session.exitstatus != pytest.ExitCode.INTERRUPTED:
            _wait_for_threads()
        self._note_findings_outside_tests()
        getattr(session.config, "workeroutput", {})["simwarp"] = self._outside_tests
        passing = pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED
        if self._outside_tests and session.exitstatus in passing:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        for _, findings in self._outside_tests:
            self._job.add_findings(findings)
        self._job.finish(session)
        return result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """A worker of xdist has ended."""
        self._outside_tests += getattr(node, "workeroutput", {}).get("simwarp", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._outside_tests:
            terminalreporter.section("simwarp's findings outside any test", red=True)
            terminalreporter.line("\n\n".join(dict(self._outside_tests)))


def _given_up(error: BaseException | None) -> TooMuchWork | None:
    """The code under test may have raised an error of its own in its place."""
    seen = set()
    while error and not isinstance(error, TooMuchWork) and id(error) not in seen:
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return error if isinstance(error, TooMuchWork) else None


def _skipping_if_given_up(raised: Any) -> Any:
    if not (raised and (large := _given_up(raised.value))):
        return raised
    return _raised(pytest.skip.Exception(f"simwarp: {large}", _use_item_location=True))


def _raised(error: BaseException) -> pytest.ExceptionInfo[BaseException]:
    try:
        raise error
    except type(error):
        return pytest.ExceptionInfo.from_current()
