"""`--no-skips` is for CI, where a skip means that something was not installed."""

import gc
import os

import pytest

# The faults that these tests provoke are no concern of a pull request.
os.environ.pop("GITHUB_ACTIONS", None)
os.environ.pop("GITHUB_WORKSPACE", None)
# What is said of a long wait would depend on the load of the machine.
os.environ["SIMWARP_QUIET"] = "1"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that is skipped")
    parser.addoption("--slow", action="store_true", help="run the tests marked slow too")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish(session):
    gc.freeze()  # or each full collection walks all the tests and the libraries that they import
    session.config.add_cleanup(gc.unfreeze)


def _refuse_skip(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector.config)
