"""Gives an error of Triton's compiler its place in the user's file."""

from __future__ import annotations

import inspect
from typing import Any

from triton.compiler import CompilationError
from triton.runtime.jit import JITFunction

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span


def _definition(function: Any) -> Span:
    lines = enumerate(function.raw_src, function.starting_line_number)
    line = next(number for number, text in lines if text.lstrip().startswith("def "))
    return Span(function.fn.__code__.co_filename, line)


def _functions(kernel: Any) -> list[Any]:
    """The kernel, and the jitted functions that it names, directly or not."""
    found = [kernel]
    for function in found:
        names = inspect.getclosurevars(function.fn)
        for value in (*names.globals.values(), *names.nonlocals.values()):
            if isinstance(value, JITFunction) and not any(value is other for other in found):
                found.append(value)
    return found


def compile_error(kernel: Any, error: BaseException) -> CompileError:
    """Triton counts lines from the `def`, and gives a chain of errors with one for each call."""
    functions = {function.src: function for function in _functions(kernel)}
    span, message = _definition(kernel), ""
    cause: BaseException | None = error
    while cause is not None:
        if not isinstance(cause, CompilationError):
            message = str(cause) or message
        else:
            message, node = cause.error_message or message, cause.node
            if cause.src in functions and hasattr(node, "lineno"):
                function = functions[cause.src]
                start = _definition(function)
                indent = len(function.raw_src[0]) - len(function.raw_src[0].lstrip())
                span = Span(start.file, start.line + node.lineno - 1, indent + node.col_offset + 1)
        cause = cause.__cause__
    return CompileError(f"Triton cannot compile this: {message or type(error).__name__}", span)
