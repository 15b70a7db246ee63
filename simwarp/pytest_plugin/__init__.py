"""The pytest plugin. Pytest loads it in every project, so it imports nothing until asked."""

from __future__ import annotations

import argparse
from collections.abc import Generator
from decimal import Decimal
from typing import Any

import pytest

import simwarp
from simwarp.ci.options import add_baseline_options

MAX_STEPS = 200_000_000
EXPECTS = "simwarp_expects_findings"


def _count(text: str) -> int:
    try:
        return int(Decimal(text))
    except (ArithmeticError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is no number, such as 5000 or 1e8") from None


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("simwarp", "simulated GPU kernels").addoption
    add("--simwarp", action="store_true", help="make simwarp the GPU, with checks")
    add(
        "--simwarp-target",
        action="append",
        default=[],
        metavar="TARGETS",
        help="repeat each test on these targets, parted by commas, or on `all`",
    )
    add("--simwarp-nans", action="store_true", help="find where stored NaNs were born")
    add("--simwarp-seed", type=int, metavar="N", help="vary the order of blocks, warps and paths")
    add(
        "--simwarp-max-steps",
        type=_count,
        metavar="N",
        help="fail a launch after so many warp instructions "
        f"(default: after {MAX_STEPS} in which no block finishes)",
    )
    add(
        "--simwarp-max-work",
        type=_count,
        metavar="N",
        help="skip a test that has a launch of more warp instructions than this",
    )
    add(
        "--simwarp-allow",
        action="append",
        default=[],
        metavar="RULE",
        help="pass over findings: KIND, FILE:LINE or KIND@FILE:LINE",
    )
    add("--simwarp-sarif", metavar="FILE", help="write the findings as SARIF, for code scanning")
    add_baseline_options(add, "--simwarp-")


def _is_wanted(options: Any) -> bool:
    numbers = options.simwarp_seed, options.simwarp_max_steps, options.simwarp_max_work
    asked = options.simwarp or options.simwarp_target or options.simwarp_allow
    for_a_job = options.simwarp_sarif or options.simwarp_baseline or options.simwarp_update_baseline
    return bool(asked or for_a_job or options.simwarp_nans) or any(n is not None for n in numbers)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import numba.cuda, and launch."""
    if _is_wanted(early_config.known_args_namespace):
        _start(early_config, early_config.known_args_namespace)


@pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
def pytest_report_a_failed_conftest(early_config: pytest.Config) -> Generator[None, Any, None]:
    """Outermost, where output is no longer captured. Any pytest can load this form of wrapper."""
    outcome = yield
    if outcome.excinfo and (session := early_config.pluginmanager.get_plugin("simwarp-session")):
        session.conftest_failed(outcome.excinfo[1])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "simwarp(**options): with --simwarp, launch options for this test"
    )
    config.addinivalue_line(
        "markers", f"{EXPECTS}: with --simwarp, only a finding that this test raises fails it"
    )
    if _is_wanted(config.option) and not config.pluginmanager.has_plugin("simwarp-session"):
        _start(config, config.option)


def _start(config: pytest.Config, given: Any) -> None:
    from simwarp.pytest_plugin.session import Session

    simwarp.serve()
    try:
        config.pluginmanager.register(Session(config, given), "simwarp-session")
    except simwarp.SimwarpError as error:
        raise pytest.UsageError(f"simwarp: {error}") from None
