"""Serves the libraries that Python itself loads, such as a PyTorch extension, on its own device."""

from __future__ import annotations

import ctypes
import sys
import traceback
from functools import cache
from typing import Any

from simwarp.diagnostics.errors import SimwarpError, explained
from simwarp.hosts.cuda.calls import Calls
from simwarp.hosts.standin.build import SHIM, libraries
from simwarp.hosts.standin.catalog import DRIVER, RUNTIME
from simwarp.hosts.standin.process import ThisProcess
from simwarp.hosts.standin.request import REQUEST_BYTES, Request
from simwarp.hosts.standin.table import function
from simwarp.native.locks import ProcessLock

_SERVE = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)


class InProcess:
    """No exception can pass through C. The call fails, and `raise_any` raises it afterwards."""

    def __init__(self) -> None:
        shim = ctypes.CDLL(str(libraries() / SHIM))
        self.calls = Calls(ThisProcess(shim), None)
        self._turn = ProcessLock()
        self._serve: Any = _SERVE(self._answer)
        shim.simwarp_attach(self._serve)
        for library in (RUNTIME, DRIVER):  # what is loaded later finds them by their names
            ctypes.CDLL(str(libraries() / library.file))

    def _answer(self, message: int) -> int:
        request = Request.of(ctypes.string_at(message, REQUEST_BYTES))
        with self._turn:
            try:
                return self.calls.serve(request)
            except BaseException as raised:
                error = explained(raised) if isinstance(raised, Exception) else raised
                if isinstance(error, SimwarpError):
                    print(self.calls.explain(error), file=sys.stderr)
                elif isinstance(error, Exception):
                    traceback.print_exc()
                self.calls.context.unraised = error
                return self.calls.fail(function(request.symbol).library.not_supported)

    def raise_any(self) -> None:
        """What the last calls found, or could not do."""
        error, self.calls.context.unraised = self.calls.context.unraised, None
        if error is not None:
            raise error


@cache
def serve_in_process() -> InProcess:
    """To be called before any library that uses CUDA is loaded."""
    return InProcess()
