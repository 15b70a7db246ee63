"""What could be compiled here, but is refused in a user's code because numba-cuda 0.30.4 does."""

from __future__ import annotations

import ast
import math
import sys
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.frontend.python import types
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import implementation
from simwarp.frontend.python.syntax import Source
from simwarp.frontend.python.values import Array, Host, Scalar, Tuple, Value, is_constant
from simwarp.ir import Space

_INSTEAD = ((any, "`or`"), (all, "`and`"), (math.cbrt, "cuda.cbrt()"))
_ARITHMETIC = (len, int, abs, min, max, sum, pow, divmod, round, tuple)


def _refusal(what: str, cure: str) -> CompileError:
    return CompileError(f"Numba cannot compile {what} for a GPU: {cure}")


def check_callee(callee: Value) -> None:
    function = callee.object if isinstance(callee, Host) else None
    if isinstance(function, np.ufunc) and not implementation(function):
        name = function.__name__
        cure = f"math.{name}()" if hasattr(math, name) else "an operator, a built-in or `math`"
        raise _refusal(f"np.{name}()", f"use {cure}")
    for refused, cure in _INSTEAD:
        if function is refused:
            raise _refusal(f"{refused.__name__}()", f"use {cure}")


def check_attribute(owner: Value, name: str) -> None:
    if isinstance(owner, Array) and name == "ravel" and name not in (owner.dtype.names or ()):
        raise _refusal("ravel()", "use reshape(-1)")


def check_assignment(ctx: Context, container: Value, index: Value, value: Value) -> None:
    """Of `container[index]`, or of a field by its name."""
    if not isinstance(container, Array) or not container.shape:
        return
    if isinstance(index, Host) and isinstance(index.object, str):
        raise _refusal("an assignment to a field of a whole array", "assign it in a loop")
    holds_elements = isinstance(value, Array) and value.shape
    parts = index.items if isinstance(index, Tuple) else (index,)
    is_element = len(parts) == container.ndim and all(isinstance(x, Scalar) for x in parts)
    if holds_elements and not is_element and not ctx.array_assignment:
        what = "the assignment of an array to a row or a slice"
        ctx.array_assignment = ctx.locate(_refusal(what, "copy its elements in a loop"))


def check_kernel(ctx: Context) -> None:
    """`simwarp.lib` takes local arrays, which a kernel fills from rows. Numba cannot run it."""
    if ctx.array_assignment and not ctx.uses_library:
        raise ctx.array_assignment


def check_loop(items: Value) -> None:
    numbers = items.items if isinstance(items, Tuple) else ()
    if len({x.type for x in numbers if isinstance(x, Scalar)}) > 1:
        raise _refusal(f"a loop over {items.described}", "go through cuda.literal_unroll() of it")


def check_element_type(given: Any) -> None:
    """Of a shared or local array."""
    if any(given is kind for kind in (bool, int, float, complex)):
        name = types.as_dtype(given).name
        raise _refusal(f"an array of Python's {given.__name__}", f"give the type as np.{name}")


def _is_measured(value: Value) -> bool:
    if isinstance(value, Tuple):
        return any(map(_is_measured, value.items))
    return isinstance(value, Scalar) and value.measured


def _as_measured(value: Value) -> Value:
    if isinstance(value, Tuple):
        return Tuple(tuple(map(_as_measured, value.items)), value.kind)
    is_number = isinstance(value, Scalar) and is_constant(value)
    return attrs.evolve(value, measured=True) if isinstance(value, Scalar) and is_number else value


def derived(result: Value, *operands: Value) -> Value:
    """The result of an operator or an attribute, marked if it comes from an array's shape."""
    arrays = (x for x in operands if isinstance(x, Array) and x.space is not Space.CONST)
    return _as_measured(result) if any(arrays) or any(map(_is_measured, operands)) else result


def computed(result: Value, node: ast.BinOp, source: Source) -> Value:
    """Numba folds only literals. A file that knows of simwarp may rely on our folding more."""
    if not is_constant(result) or not any(isinstance(part, ast.Name) for part in ast.walk(node)):
        return result
    stands_in = getattr(sys.modules.get("numba.cuda"), "__name__", "") == "simwarp.cuda"
    is_numbas = stands_in and source.lines and not any("simwarp" in line for line in source.lines)
    return _as_measured(result) if is_numbas else result


def called(result: Value, callee: Value, args: tuple[Value, ...]) -> Value:
    is_arithmetic = isinstance(callee, Host) and any(callee.object is f for f in _ARITHMETIC)
    return derived(result, *args) if is_arithmetic else result


def check_extents(shape: Value) -> None:
    if _is_measured(shape):
        cure = "compute it outside the kernel, as one global constant"
        raise _refusal("an array whose shape is computed", cure)


def foreign_result(function: str, span: Span) -> CompileError:
    error = _refusal(
        f"{function}, which returns an array that is not one of its arguments,",
        "make the array or the view in the caller, or give the function inline='always'",
    )
    error.span = span
    return error
