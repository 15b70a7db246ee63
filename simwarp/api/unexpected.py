"""Tells the findings that a test asked for from those that went unseen.

An exception's traceback starts at the line from which it was caught. A finding is expected if what
caught it there is `pytest.raises` or `assertRaises`, or names `KernelError`, as code that was
written for a GPU does not.
"""

from __future__ import annotations

import ast
import linecache
import re
import threading
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from simwarp.device.report import Report
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.tally import Tally

_OURS = {"KernelError", "SimwarpError"}
_RAISES = re.compile(r"raises|RaisesExc|RaisesGroup|assert_?[Rr]aises.*")
_RAISES_FUNCTION = re.compile(r"_pytest\..*\.raises|unittest\.case\.handle")


class _Catch(NamedTuple):
    function: str
    file: str
    line: int
    kinds: frozenset[str]
    """The names of the error's classes."""


def _names(*nodes: ast.AST) -> set[str]:
    inside = (each for node in nodes for each in ast.walk(node))
    return {getattr(each, "id", None) or getattr(each, "attr", "") for each in inside}


def _blocks_around(catch: _Catch) -> tuple[ast.AST, list[ast.AST]]:
    """The function, and its statements whose bodies hold the line, the innermost first."""
    function: ast.AST = ast.parse("".join(linecache.getlines(catch.file)))
    blocks: list[ast.AST] = []
    for node in ast.walk(function):
        body = getattr(node, "body", None)
        is_block = isinstance(node, ast.stmt)
        if is_block and body and body[0].lineno <= catch.line <= body[-1].end_lineno:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                function, blocks = node, []
            blocks.insert(0, node)
    return function, blocks


def _context_names(context: ast.expr, function: ast.AST) -> set[str]:
    """With what was assigned, if it is a variable."""
    assignments = (each for each in ast.walk(function) if isinstance(each, ast.Assign))
    variable = getattr(context, "id", None)
    return _names(context, *(each for each in assignments if variable in _names(*each.targets)))


def _is_examined(variable: str | None, function: ast.AST) -> bool:
    """Whether a handler keeps the error, in a function that asks if something is one of ours."""
    tests = (
        each
        for each in ast.walk(function)
        if isinstance(each, ast.Compare)
        or (isinstance(each, ast.Call) and _names(each.func) & {"isinstance", "assertIsInstance"})
    )
    return variable is not None and bool(_names(*tests) & _OURS)


def _was_expected(catch: _Catch) -> bool:
    if _RAISES_FUNCTION.fullmatch(catch.function):
        return True
    if catch.function.startswith("simwarp."):
        return False
    try:
        function, blocks = _blocks_around(catch)
    except SyntaxError:  # the file has changed, or is not Python
        return False
    for block in blocks:
        for item in reversed(getattr(block, "items", [])):
            names = _context_names(item.context_expr, function)
            if names & _OURS or any(map(_RAISES.fullmatch, names)):
                return True
            if "suppress" in names and names & catch.kinds:
                return False
        for handler in getattr(block, "handlers", []):
            names = _names(handler.type) if handler.type else {"BaseException"}
            if names & catch.kinds:
                if isinstance(last := handler.body[-1], ast.Raise) and last.exc is None:
                    break
                return bool(names & _OURS) or _is_examined(handler.name, function)
    return False


class Unexpected:
    """It holds no error, since that would hold a report."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._period = object()
        self._launches: Counter[tuple[Finding, ...]] = Counter()
        self._caught: list[tuple[tuple[Finding, ...], _Catch]] = []
        self._errors: weakref.WeakSet[KernelError] = weakref.WeakSet()

    def observe(self, report: Report | None, findings: Sequence[Finding]) -> None:
        if findings:
            with self._lock:
                self._launches[tuple(findings)] += 1

    def _note(self, error: KernelError) -> None:
        # One that is freed after its test has ended must not excuse a launch of the next.
        if vars(error).get("_period") is self._period and (start := error.__traceback__):
            code, module = start.tb_frame.f_code, start.tb_frame.f_globals.get("__name__", "")
            kinds = frozenset(kind.__name__ for kind in type(error).__mro__)
            catch = _Catch(f"{module}.{code.co_name}", code.co_filename, start.tb_lineno, kinds)
            self._caught.append((error.findings, catch))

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
            self._note(error)
            return Exception.with_traceback(error, traceback)

        members = {
            "__new__": staticmethod(make),
            "__del__": lambda error: self._note(error),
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
                self._note(error)
            launches, caught, self._period = self._launches, self._caught, object()
            self._launches, self._caught, self._errors = Counter(), [], weakref.WeakSet()
        expecting = set(filter(_was_expected, {catch for _, catch in caught}))
        expected = {findings for findings, catch in caught if catch in expecting}
        tally = Tally()
        for findings in launches.elements():
            if findings not in expected:
                tally.add(findings)
        return list(tally)
