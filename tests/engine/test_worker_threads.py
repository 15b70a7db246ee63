"""The host threads of a launch that has several workers."""

import signal
import threading

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.engine import drive
from simwarp.engine.drive import Drive, TooMuchWork
from simwarp.engine.execution import Execution
from simwarp.native import units

MINUTES = 300


@cuda.jit
def count(out, rounds):
    """The second block takes long."""
    for _ in range(rounds if cuda.blockIdx.x == 1 else 1):
        out[cuda.blockIdx.x] += 1


def counted(rounds, **options):
    out = np.zeros(4, np.int64)
    simwarp.launch(count, 4, 1, (out, rounds), workers=2, **options)
    return out.tolist()


def in_main_thread():
    return threading.current_thread() is threading.main_thread()


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="it signals a thread")
def test_ctrl_c_frees_no_memory_under_a_worker(monkeypatch, request):
    """It comes while the launch's own thread has nothing left to do but wait."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    work, leave, end, order = Drive._work, Execution.__exit__, drive._Helper.end, []
    is_waiting, is_ending = threading.Event(), threading.Semaphore(0)

    def slow(self, worker, **kwargs):
        if in_main_thread():
            return work(self, worker, **kwargs)
        assert is_waiting.wait(MINUTES)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        assert is_ending.acquire(timeout=MINUTES)
        order.append("worker ended")

    def impatient(helper):
        if not order:
            order.append("second Ctrl-C")
            raise KeyboardInterrupt
        is_ending.release()
        end(helper)

    monkeypatch.setattr(Drive, "_work", slow)
    monkeypatch.setattr(Drive, "_show_progress", lambda _: is_waiting.set())
    monkeypatch.setattr(drive._Helper, "end", impatient)
    monkeypatch.setattr(Execution, "__exit__", lambda *a: order.append("freed") or leave(*a))
    with pytest.raises(KeyboardInterrupt):
        counted(1, check=False)
    assert order == ["second Ctrl-C", "worker ended", "freed"]


@pytest.mark.parametrize("check", [True, False])
def test_a_host_with_no_thread_to_spare_runs_every_block(monkeypatch, check):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert counted(5, check=check) == [1, 5, 1, 1]


def test_an_error_in_a_workers_thread_reaches_the_caller(monkeypatch):
    work = Drive._work

    def failing(self, worker, **kwargs):
        if not in_main_thread():
            raise OSError("no room for the cache")
        work(self, worker, **kwargs)

    monkeypatch.setattr(Drive, "_work", failing)
    with pytest.raises(OSError, match="no room"):
        counted(1, check=False)


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("error", [OSError, SystemExit])
def test_so_does_one_in_optimising_the_drafts_and_it_ends_the_launch(monkeypatch, check, error):
    """The first block would never end."""

    @cuda.jit
    def endless(out, rounds):
        for _ in range(rounds):
            out[cuda.blockIdx.x] += 1

    def failing():
        if not in_main_thread():
            raise error("no room for the cache")

    out, options = np.zeros(2, np.int64), {"check": check, "workers": 2, "max_steps": 2**62}
    simwarp.launch(endless, 2, 1, (out, 1), **options)
    monkeypatch.setattr(units, "optimise", failing)
    monkeypatch.setattr(units, "_drafts", units._Drafts([None], patience=0))
    with pytest.raises(error, match="no room"):
        simwarp.launch(endless, 2, 1, (out, 2**62), **options)


def test_max_work_holds_after_the_first_worker_has_finished():
    with pytest.raises(TooMuchWork):
        counted(2**62, check=False, max_work=10**6)
