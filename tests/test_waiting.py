"""A long wait is announced, once, by the innermost work."""

import queue
import threading
from types import SimpleNamespace

import pytest

from simwarp.device.terminal import Terminal
from simwarp.diagnostics import waiting as module
from simwarp.diagnostics.waiting import QUIET, say, waiting

MINUTES = 300


@pytest.fixture
def said(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(module, "say", lines.put)
    monkeypatch.setattr(module, "_this_thread", threading.local())
    monkeypatch.setattr(module, "PATIENCE_SECONDS", MINUTES)
    return lines


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def running_timer():
    return next(t for t in threading.enumerate() if getattr(t, "function", None) is module._tell)


def test_a_short_wait_is_silent_and_leaves_no_thread(said):
    with waiting("short"):
        timer = running_timer()
    assert said.empty() and not timer.is_alive()


def test_the_innermost_work_is_named(said, clock):
    with waiting("outer"):
        clock.now += MINUTES
        with waiting("inner"):
            assert said.get(timeout=MINUTES) == "inner"
    assert said.empty()


def test_short_waits_in_a_row_are_one_wait(said, clock):
    with waiting("first"):
        clock.now += MINUTES - 0.01
    with waiting("second"):
        assert said.get(timeout=MINUTES) == "second"
    with waiting("third"):
        pass
    assert said.empty()


def test_a_pause_starts_the_count_again(said, clock):
    with waiting("first"):
        pass
    clock.now += MINUTES
    with waiting("second"):
        timer = running_timer()
    assert timer.interval == MINUTES and said.empty()


def test_a_launchs_forecast_leaves_out_the_compiler(said, clock):
    terminal = Terminal("scale", 100, quiet=False, limited=False)
    with waiting("outer"), waiting("inner"):
        clock.now += MINUTES - 1
    clock.now += MINUTES
    terminal.progress(50)
    assert said.get_nowait().endswith(f"in {MINUTES} s, and needs about {MINUTES} s more")


@pytest.mark.parametrize(("setting", "shown"), [("", "simwarp: busy\n"), ("1", "")])
def test_the_lines_can_be_turned_off(setting, shown, monkeypatch, capsys):
    monkeypatch.setenv(QUIET, setting)
    say("busy")
    assert capsys.readouterr() == ("", shown)
