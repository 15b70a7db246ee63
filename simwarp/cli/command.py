"""Runs a command so that it, and all that it starts, builds for simwarp and runs on it."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, NamedTuple

from simwarp.cli.status import Status
from simwarp.device.mailbox import VARIABLE
from simwarp.device.options import current_options
from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts import toolkit
from simwarp.hosts.standin.session import ANY_TARGET, Session
from simwarp.toolchains.dialects import ARCHITECTURES, HIP

_HEARING_SECONDS = 0.05
_PATIENCE_SECONDS = 3
_SET_PARENT_DEATH_SIGNAL = 1
_STARTUP = Path(toolkit.__file__).parent.parent / "startup"
"""Its `sitecustomize` serves the command's Python processes."""


class _Terminated(KeyboardInterrupt):
    pass


class Streams(NamedTuple):
    """A command's standard ones. None is that of this process."""

    input: int | None = None
    output: IO[str] | int | None = None
    errors: int | None = None


INHERITED = Streams()


class Commands:
    """To be used under a `Supervisor`, whose mailbox the programs report to."""

    def __init__(self, hear_children: Callable[[], None], has_target: bool) -> None:
        """`has_target` is whether one was chosen. If not, both CUDA and HIP are served."""
        target = current_options().target
        with_hip = target.architecture in ARCHITECTURES or not has_target
        self._hear_children = hear_children
        self.session = Session(Path(os.environ[VARIABLE]))
        python_path = filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])
        self.environment = {
            **os.environ,
            **toolkit.environment(target, with_hip and find_spec("ziglang") is not None),
            ANY_TARGET: "" if has_target else "1",
            **self.session.environment,
            "PYTHONPATH": os.pathsep.join(python_path),
        }

    def run(self, command: Sequence[str], streams: Streams = INHERITED, **more: str) -> int:
        """Gives its status as a shell would. `more` are variables for its environment."""
        child = None
        with self.session.leading(), _stopping_on_signals():
            try:
                with _holding_signals():  # or the child could be there, and not known
                    child = _start(command, self.environment | more, streams)
                while not _has_ended(child, _HEARING_SECONDS):
                    self._hear_children()
            except BaseException as error:
                if child:
                    is_terminated = isinstance(error, _Terminated)
                    _stop(child, signal.SIGTERM if is_terminated else signal.SIGINT)
                raise
        status = child.returncode
        if status < 0 and -status not in (signal.SIGPIPE, signal.SIGINT):
            self._hear_children()
            name = os.path.basename(command[0])
            print(
                f"simwarp: {name} was ended by a signal: {signal.strsignal(-status)}",
                file=sys.stderr,
            )
        return (
            Status.BAD_INPUT if self.session.has_refused else 128 - status if status < 0 else status
        )


def _start(
    command: Sequence[str], environment: Mapping[str, str], streams: Streams
) -> subprocess.Popen[bytes]:
    prctl = ctypes.CDLL(None).prctl
    try:
        return subprocess.Popen(
            command,
            env=environment,
            stdin=streams.input,
            stdout=streams.output,
            stderr=streams.errors,
            close_fds=False,  # make hands its children a pipe
            preexec_fn=lambda: prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL),
        )
    except OSError as error:
        hint = f": write ./{command[0]}" * ("/" not in command[0] and os.path.isfile(command[0]))
        if command[0] == "hipcc":
            hint = f". It needs the target {HIP.target} or none, and: pip install '.[hip]'"
        raise SimwarpError(f"cannot run {command[0]}: {error.strerror}{hint}") from None


def _has_ended(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


def _stop(child: subprocess.Popen[bytes], first: int) -> None:
    """With all that it has started. A terminal has sent them Ctrl-C already, and they may be
    tidying up, so the signal comes a moment later."""
    import psutil

    running = []
    with suppress(psutil.Error):
        running = [psutil.Process(child.pid), *psutil.Process(child.pid).children(recursive=True)]

    def are_left() -> list[Any]:
        found = []
        for each in running:
            with suppress(psutil.Error):
                found += [each] * (each.is_running() and each.status() != psutil.STATUS_ZOMBIE)
        return found

    for patience, number in [(0.2, first), (_PATIENCE_SECONDS, signal.SIGKILL)]:
        deadline = time.monotonic() + patience
        with suppress(KeyboardInterrupt):
            while are_left() and time.monotonic() < deadline:
                time.sleep(0.01)
        for each in are_left():
            with suppress(psutil.Error):
                each.send_signal(number)
    child.wait()


@contextmanager
def _handling(numbers: Sequence[int], handler: Callable[[int, Any], object]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # which alone gets signals
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _stopping_on_signals() -> AbstractContextManager[None]:
    """As when a CI job reaches its time limit: the findings so far are still written."""

    def stop(*_: object) -> None:
        raise _Terminated

    numbers = signal.SIGTERM, signal.SIGHUP
    return _handling([n for n in numbers if signal.getsignal(n) == signal.SIG_DFL], stop)


@contextmanager
def _holding_signals() -> Iterator[None]:
    """They take effect at its end. A mask would do that too, but a child would inherit it."""
    numbers, held = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP), list[int]()
    handled = [n for n in numbers if callable(signal.getsignal(n))]
    try:
        with _handling(handled, lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)
