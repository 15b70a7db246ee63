"""Runs the checked form of a launch: a large one through the screen first, on several workers."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Collection

import attrs

from simwarp.checks.native.screen.state import MOST_THREADS
from simwarp.checks.screen import Doubt, accesses_of
from simwarp.device.run import Form, Launch, Outcome
from simwarp.device.snapshot import Snapshot
from simwarp.engine.allocation import Allocation
from simwarp.engine.encode import Encoded
from simwarp.engine.execution import NeedsOneWorker

LEAST_STEPS = 1 << 16
"""Fewer warp instructions do not repay the screen's snapshot."""
_SHARES_PER_WORKER = 4
_ROUNDS, _BYTES_PER_STEP = 8, 16
"""Guesses at a kernel with loops: how often they go round, and what they do for their arrays."""


@attrs.define
class _History:
    """Of a form's last launch."""

    has_loops: bool
    size: tuple[int, int] = (0, 0)
    """Its warps, and the bytes of its arrays."""
    steps: int = 0
    was_doubted_in_vain: bool = False


_histories = weakref.WeakKeyDictionary[Encoded, _History]()


def _history(encoded: Encoded) -> _History:
    history = _histories.get(encoded)
    if history is None:
        has_loops = any(to <= pc for pc, to in encoded.flat.targets.items())
        history = _histories[encoded] = _History(has_loops)
    return history


def _expected_steps(form: Form, history: _History) -> int:
    """Also starts the history anew, if the launch is not of the last one's size."""
    warps = form.shape.blocks * -(-form.shape.threads // form.encoded.warp_size)
    size = warps, sum([pointer.array.nbytes for pointer in form.pointers])
    if size != history.size:
        steps = warps * len(form.encoded.code)
        history.steps = (
            max(_ROUNDS * steps, size[1] // _BYTES_PER_STEP) if history.has_loops else steps
        )
        history.size, history.was_doubted_in_vain = size, False
    return history.steps


def _cores() -> int:
    """This process's share of those that its affinity and its container's quota allow."""
    if not threading.main_thread().is_alive():  # Python is exiting, and cannot import loky
        return 1
    import loky

    return int(loky.cpu_count()) // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT") or 1)


def _default_workers(launch: Launch, shares: int) -> int:
    """`max_work` is judged from the blocks that finish first, which must not be left to chance."""
    wanted = shares // _SHARES_PER_WORKER
    return 1 if launch.options.max_work or wanted < 2 else max(min(wanted, _cores()), 1)


def _can_be_screened(launch: Launch, form: Form, final: bool) -> bool:
    """What a final run prints, or finds of NaNs, cannot be taken back."""
    options, accesses = launch.options, accesses_of(form.encoded, launch.options.target)
    return (
        accesses.can_be_screened
        and form.shape.cluster_size == 1
        and form.shape.threads <= MOST_THREADS
        and not (final and (accesses.calls_host or options.nans))
    )


def _screened(
    launch: Launch, form: Form, max_steps: int | None, own: Collection[Allocation], final: bool
) -> tuple[Outcome, Snapshot] | None:
    """None, with memory as it was, after a doubt."""
    snapshot = Snapshot(own)
    try:
        return launch.execute(form, max_steps, snapshot.take, final), snapshot
    except Doubt:
        snapshot.undo()
        return None
    except NeedsOneWorker:
        snapshot.undo()
    except BaseException:
        if not final:
            snapshot.undo()
        raise
    return _screened(launch, attrs.evolve(form, workers=1), max_steps, own, final)


def run_checked(
    launch: Launch,
    form: Form,
    max_steps: int | None,
    own: Collection[Allocation] = (),
    final: bool = True,
) -> tuple[Outcome, Snapshot]:
    """The snapshot, which is given `own`, can undo a run that is not `final`."""
    history, asked = _history(form.encoded), launch.options.workers
    shares = _expected_steps(form, history) // LEAST_STEPS
    is_screened = (
        (shares > 0 or (asked or 1) > 1)
        and not history.was_doubted_in_vain
        and _can_be_screened(launch, form, final)
    )
    if is_screened:
        shared = attrs.evolve(
            form.on_workers(asked or _default_workers(launch, shares)), screened=True
        )
        if cleared := _screened(launch, shared, max_steps, own, final):
            history.steps = cleared[0].steps
            return cleared
    snapshot = Snapshot(own)
    try:
        outcome = launch.execute(form, max_steps, None if final else snapshot.take, final)
    except BaseException:
        snapshot.undo()
        raise
    if not outcome.findings:
        history.steps = outcome.steps
        history.was_doubted_in_vain |= is_screened
    return outcome, snapshot
