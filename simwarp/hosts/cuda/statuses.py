"""Each thread's last error, and the failures that a program never learns of."""

from __future__ import annotations

import linecache
from functools import lru_cache

from simwarp.diagnostics.findings import Finding, Kind
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.errors import Reported
from simwarp.hosts.standin.catalog import BLAS, DRIVER, HIP, HIP_RTC, RAND, RUNTIME, library_of
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.request import numbers
from simwarp.hosts.standin.table import Failure, api

_ENUMS = {
    RUNTIME: "cudaError_t",
    DRIVER: "CUresult",
    HIP: "hipError_t",
    HIP_RTC: "hiprtcResult",
    BLAS: "cublasStatus_t",
    RAND: "curandStatus_t",
}
_LAUNCHES = "__cudaLaunchKernel", "__hipLaunchKernel"
"""What `<<<...>>>` calls, and drops the status of."""


class Statuses(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.last: dict[int, int] = {}
        self._unread: dict[int | None, dict[Call, tuple[Failure, int]]] = {}
        """By the thread whose last error would tell of them: each one's first, and the count."""

    def failed(self, failure: Failure, is_last_error: bool) -> None:
        call = self.cuda.call
        if is_last_error:
            self.last[call.thread] = failure.status
        if self.cuda.options.check and not isinstance(failure, Reported):
            unread = self._unread.setdefault(call.thread if is_last_error else None, {})
            first, count = unread.get(call, (failure.with_traceback(None), 0))
            unread[call] = first, count + 1
            self.cuda.process.lines.note(numbers(call.stack))

    def read(self) -> int:
        self._unread.pop(self.cuda.call.thread, None)
        return self.last.get(self.cuda.call.thread, 0)

    def report_unread(self) -> None:
        unread, self._unread = self._unread, {}
        self.cuda.report(
            [
                _finding(call, *failed)
                for calls in unread.values()
                for call, failed in calls.items()
                if call.name in _LAUNCHES or is_dropped(call)
            ]
        )


@lru_cache(1024)
def is_dropped(call: Call) -> bool:
    """Whether the source shows that nothing takes the call's result."""
    from simwarp.toolchains.host_code import drops_result

    span = call.span
    return drops_result("".join(linecache.getlines(span.file)), call.name, span.line)


def _finding(call: Call, failure: Failure, count: int) -> Finding:
    enum = _ENUMS.get(library_of(call.name) or RUNTIME)
    status = (enum and enumerator(enum, failure.status)) or f"status {failure.status}"
    what, action, cure = call.name, "", "test the status that each call returns"
    if call.name in _LAUNCHES:
        what, action = "a launch", "launches a kernel that does not run"
        cure = "call cudaGetLastError after each launch: cudaDeviceSynchronize does not tell of it"
    message = f"{what} fails with {status}, and the program never asks"
    message += f": {failure.reason}" * bool(failure.reason)
    return Finding(Kind.UNCHECKED_ERROR, message, (call.site(action),), cure, count)


@api("cudaPeekAtLastError", needs_context=False)
def peek(cuda: Context) -> int:
    return cuda.part(Statuses).read()


@api("cudaGetLastError", needs_context=False)
def take(cuda: Context) -> int:
    status = peek(cuda)
    cuda.part(Statuses).last.pop(cuda.call.thread, None)
    return status
