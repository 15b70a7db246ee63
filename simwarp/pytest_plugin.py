"""The pytest plugin. Pytest loads it in every project, so it imports nothing until asked."""

from __future__ import annotations

import unittest
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

import simwarp

MAX_STEPS = 200_000_000
_TARGET = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("simwarp", "simulated GPU kernels").addoption
    add("--simwarp", action="store_true", help="run numba.cuda kernels on simwarp, with checks")
    add(
        "--simwarp-target",
        action="append",
        default=[],
        metavar="TARGETS",
        help="repeat each test on these targets, parted by commas, or on `all`",
    )
    add("--simwarp-seed", type=int, metavar="N", help="vary the order of blocks, warps and paths")
    add(
        "--simwarp-max-steps",
        type=int,
        metavar="N",
        help=f"end a launch after so many warp instructions (default {MAX_STEPS})",
    )
    add(
        "--simwarp-allow",
        action="append",
        default=[],
        metavar="RULE",
        help="pass over findings: KIND, FILE:LINE or KIND@FILE:LINE",
    )


def _is_wanted(options: Any) -> bool:
    numbers = options.simwarp_seed, options.simwarp_max_steps
    asked = options.simwarp or options.simwarp_target or options.simwarp_allow
    return bool(asked) or numbers != (None, None)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import numba.cuda."""
    if _is_wanted(early_config.known_args_namespace):
        simwarp.replace_numba_cuda()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "simwarp(**options): with --simwarp, launch options for this test"
    )
    if _is_wanted(config.option):
        simwarp.replace_numba_cuda()
        try:
            config.pluginmanager.register(_Session(config))
        except simwarp.SimwarpError as error:
            raise pytest.UsageError(f"simwarp: {error}") from None


class _Session:
    def __init__(self, config: pytest.Config) -> None:
        from simwarp.checks.allow import parse_rules
        from simwarp.targets import target_names

        given = config.option
        names = [name.strip() for names in given.simwarp_target for name in names.split(",")]
        spelled = [n for name in names for n in (target_names() if name == "all" else [name])]
        self.targets = list(dict.fromkeys(spelled)) or ["h100"]
        self.allow = given.simwarp_allow
        parse_rules(self.allow)
        for target in self.targets:
            simwarp.get_target(target)
        # For the whole run, since modules may launch kernels as they are collected.
        stack = ExitStack()
        config.add_cleanup(stack.close)
        stack.enter_context(
            simwarp.options(
                target=self.targets[0],
                seed=given.simwarp_seed or 0,
                max_steps=MAX_STEPS if given.simwarp_max_steps is None else given.simwarp_max_steps,
                allow=self.allow,
            )
        )

    def pytest_report_header(self) -> str:
        return f"simwarp {simwarp.__version__}: numba.cuda runs on {', '.join(self.targets)}"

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

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        with simwarp.options(**self._settings(item)):
            return (yield)

    pytest_runtest_call = pytest_runtest_setup

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        """Shows the user's own frames above a finding, and none of simwarp's."""
        if call.excinfo and isinstance(call.excinfo.value, simwarp.SimwarpError):
            call.excinfo.traceback = call.excinfo.traceback.filter(
                lambda entry: not entry.frame.f_globals.get("__name__", "").startswith("simwarp.")
            )
        return (yield)
