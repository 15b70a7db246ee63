"""The device of one C program. Its shim starts this at the first call, and it ends with that."""

from __future__ import annotations

import _thread
import io
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from contextlib import suppress

from simwarp.diagnostics.errors import SimwarpError, explained
from simwarp.hosts.standin.process import Process
from simwarp.hosts.standin.request import REQUEST_BYTES, Request, numbers
from simwarp.hosts.standin.session import Session

_SOCKET, _MEMORY, _SHARED = 3, 4, 5
_ANSWER = struct.Struct("=7Q")
_WORD = 2**64 - 1
_REFUSED = 2


class _Gone(BaseException):
    """The program has ended, perhaps in the middle of a launch."""


class _Program(Process):
    is_this_one = False

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=_SOCKET)
        pid, shared, dlsym, keep, self._shim = numbers(self.next_request().words)[:5]
        super().__init__(pid, _MEMORY, _SHARED, shared)
        self._symbols = {"dlsym": dlsym, "simwarp_keep": keep}

    def _receive(self) -> bytes:
        with suppress(ConnectionError):
            if message := self._socket.recv(REQUEST_BYTES):
                return message
        raise _Gone

    def _send(self, *words: int) -> None:
        try:
            self._socket.send(_ANSWER.pack(*words, *(0,) * (7 - len(words))))
        except ConnectionError:
            raise _Gone from None

    def next_request(self) -> Request:
        return Request.of(self._receive())

    def answer(self, result: int) -> None:
        self._send(0, result & _WORD)

    def call(self, function: int, *arguments: int) -> int:
        self._send(function, *(each & _WORD for each in arguments))
        return numbers(self._receive())[0]

    def symbol(self, name: str) -> int:
        if name not in self._symbols:
            self._symbols[name] = self.run("dlsym", self._shim, self.constant(name.encode()))
        return self._symbols[name]


def _stop(*_: object) -> None:
    raise _Gone


def _hangs_up(milliseconds: int | None) -> bool:
    watch = select.poll()
    watch.register(_SOCKET, select.POLLRDHUP)
    return bool(watch.poll(milliseconds))


def _watch_the_program() -> None:
    _hangs_up(None)
    while True:  # an exception is lost if it is raised in a finaliser, or in a callback from C
        _thread.interrupt_main(signal.SIGTERM)
        time.sleep(1)


def _watch_the_command(session: Session, program: int) -> None:
    """Nobody would hear of the findings of a program that outlived it."""
    session.wait_for_the_command()
    if not _hangs_up(0):
        with suppress(OSError):
            os.kill(program, signal.SIGKILL)


def main() -> None:
    os.closerange(_SHARED + 1, os.sysconf("SC_OPEN_MAX"))  # the program's pipes must end with it
    session = Session.inherited()
    session.join()
    program = _Program()
    real_output, sys.stdout = sys.stdout, io.StringIO()

    from simwarp.hosts.cuda.calls import Calls

    calls = Calls(program, sys.stdout)
    try:
        signal.signal(signal.SIGTERM, _stop)
        threading.Thread(target=_watch_the_program, daemon=True).start()
        threading.Thread(
            target=_watch_the_command, args=(session, program.pid), daemon=True
        ).start()
        program.answer(0)
        try:
            while True:
                program.answer(calls.serve(program.next_request()))
        except Exception as raised:
            error = explained(raised)
            session.refuse()
            told = (
                calls.explain(error) if isinstance(error, SimwarpError) else traceback.format_exc()
            )
            print(told, file=sys.stderr)
            calls.context.flush_output()
            program.run("simwarp_leave", _REFUSED)
    except _Gone:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        calls.finish()
        session.tidy_if_abandoned()
        with suppress(OSError):
            print(calls.context.take_output(), end="", file=real_output, flush=True)


if __name__ == "__main__":
    with suppress(_Gone):
        main()
    os._exit(0)  # a build tool that reads the program's output waits for this process too
