"""`simwarp run` on a Python script."""

from __future__ import annotations

import atexit
import builtins
import os
import sys
import threading
import traceback
import types
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.machinery import SourceFileLoader
from typing import Any

import simwarp
from simwarp.cli.supervisor import Supervisor
from simwarp.diagnostics.errors import KernelError, SimwarpError
from simwarp.hosts.serving import serve


def run_script(
    file: str, arguments: Sequence[str], supervisor: Supervisor, owns_process: bool
) -> int:
    """As `python FILE ARGUMENTS` would, with simwarp as its GPU. Gives the exit status.

    In a process of its own, it also waits for the script's threads and runs its exit handlers.
    """
    if not os.path.isfile(file):
        raise SimwarpError(f"cannot read {file}: no such file")
    serve()
    sys.argv = [file, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(file)))
    with ExitStack() as stack:
        for owner, name, wrap in [
            (threading, "excepthook", _failing_on_our_errors),
            (sys, "unraisablehook", _failing_on_our_errors),
            (os, "_exit", _finishing_first),
        ]:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrap(getattr(owner, name), supervisor))
        if not owns_process:
            stack.callback(sys.modules.update, __main__=sys.modules["__main__"])
        status = _execute(os.path.abspath(file), supervisor)
        if owns_process:
            # What Python does at exit, but while the status can still change.
            try:
                threading._shutdown()  # type: ignore[attr-defined]
            except KeyboardInterrupt as error:
                supervisor.fail(error)
            atexit._run_exitfuncs()
    return status


def _execute(path: str, supervisor: Supervisor) -> int:
    """Unlike runpy, it leaves the script as `__main__`, for the threads that outlive it."""
    loader = SourceFileLoader("__main__", path)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except (SimwarpError, KeyboardInterrupt, BrokenPipeError) as error:
        return _fail(error, supervisor)
    except BaseException as error:
        assert error.__traceback__ is not None
        error.__traceback__ = error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        supervisor.annotate(error)
        return 1
    return 0


def _fail(error: SimwarpError | KeyboardInterrupt | BrokenPipeError, supervisor: Supervisor) -> int:
    """A finding has its own lines of source. Simwarp's other errors get the user's frames."""
    if isinstance(error, SimwarpError) and not isinstance(error, KernelError):
        package = os.path.dirname(simwarp.__file__) + os.sep
        frames = traceback.extract_tb(error.__traceback__)
        if shown := [frame for frame in frames if not frame.filename.startswith(package)]:
            lines = ["Traceback (most recent call last):\n", *traceback.format_list(shown)]
            print("".join(lines), end="", file=sys.stderr)
    return supervisor.fail(error)


def _failing_on_our_errors(hook: Callable[[Any], object], supervisor: Supervisor) -> Any:
    """For an exception that ends a thread or an exit handler, which Python would only print."""

    def handle(event: Any) -> None:
        if isinstance(event.exc_value, SimwarpError):
            _fail(event.exc_value, supervisor)
        else:
            hook(event)

    return handle


def _finishing_first(leave: Callable[[int], object], supervisor: Supervisor) -> Any:
    def finish_and_leave(status: int) -> None:
        try:
            status = supervisor.finish(status)
        finally:
            leave(status)

    return finish_and_leave
