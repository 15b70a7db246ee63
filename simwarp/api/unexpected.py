"""Tells the findings that a test asked for from those that went unseen.

An exception's traceback starts at the frame that caught it. A finding is expected if that is
`pytest.raises` or `assertRaises`, or a function that names `KernelError`, as code that was written
for a GPU does not.
"""

from __future__ import annotations

import re
import threading
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from simwarp.device.report import Report
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.tally import Tally

_EXPECTING_NAME = re.compile(
    r"KernelError|SimwarpError|raises|RaisesExc|RaisesGroup|assert_?[Rr]aises.*"
)
_EXPECTING_FUNCTION = re.compile(r"_pytest\..*\.raises|unittest\.case\.handle")


def _was_expected(error: BaseException) -> bool:
    if error.__traceback__ is None:
        return False
    frame = error.__traceback__.tb_frame
    module, code = frame.f_globals.get("__name__", ""), frame.f_code
    if _EXPECTING_FUNCTION.fullmatch(f"{module}.{code.co_name}"):
        return True
    names = (*code.co_names, *code.co_freevars, *code.co_varnames)
    return not module.startswith("simwarp.") and any(map(_EXPECTING_NAME.fullmatch, names))


class Unexpected:
    """It holds no error, since that would hold a report."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._period = object()
        self._launches: Counter[tuple[Finding, ...]] = Counter()
        self._expected: set[tuple[Finding, ...]] = set()
        self._errors: weakref.WeakSet[KernelError] = weakref.WeakSet()

    def observe(self, report: Report, findings: Sequence[Finding]) -> None:
        if findings:
            with self._lock:
                self._launches[tuple(findings)] += 1

    def _judge(self, error: KernelError) -> None:
        # One that is freed after its test has ended must not excuse a launch of the next.
        if vars(error).get("_period") is self._period and _was_expected(error):
            self._expected.add(error.findings)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Sees each error: also one from another process, and before its traceback is dropped."""

        def make(kind: type[KernelError], *_: Any, **__: Any) -> KernelError:
            error = Exception.__new__(kind)
            with self._lock:
                vars(error)["_period"] = self._period
                self._errors.add(error)
            return error

        def with_traceback(error: KernelError, traceback: Any) -> KernelError:
            self._judge(error)
            return Exception.with_traceback(error, traceback)

        members = {
            "__new__": staticmethod(make),
            "__del__": lambda error: self._judge(error),
            "with_traceback": with_traceback,
        }
        with ExitStack() as stack:
            for name, member in members.items():
                if name in vars(KernelError):  # pytest within pytest
                    stack.callback(setattr, KernelError, name, vars(KernelError)[name])
                else:
                    stack.callback(delattr, KernelError, name)
                setattr(KernelError, name, member)
            yield

    def take(self) -> list[Finding]:
        """The findings since the last call that nothing expected, each once."""
        with self._lock:
            for error in list(self._errors) if self._launches else ():
                self._judge(error)
            launches, expected, self._period = self._launches, self._expected, object()
            self._launches, self._expected, self._errors = Counter(), set(), weakref.WeakSet()
        tally = Tally()
        for findings in launches.elements():
            if findings not in expected:
                tally.add(findings)
        return list(tally)
