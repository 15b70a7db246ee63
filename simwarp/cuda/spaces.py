"""Arrays in shared, local and constant memory, and accesses with a cache hint."""

from __future__ import annotations

import math
from functools import partial
from types import SimpleNamespace

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import integers, memory, refusals
from simwarp.frontend.python.extending import (
    Array,
    Context,
    Intrinsic,
    Scalar,
    Value,
    constant,
    to_host,
    types,
)
from simwarp.frontend.python.values import NONE
from simwarp.ir import Space, Special, Variable


def _extents(shape: Value, may_be_dynamic: bool) -> tuple[int, ...]:
    given = to_host(shape, "the shape of an array")
    refusals.check_extents(shape)
    extents = tuple(given) if isinstance(given, tuple) else (given,)
    if not all(type(extent) is not bool and isinstance(extent, int) for extent in extents):
        raise CompileError(f"the shape of an array must be an integer or a tuple of them: {given}")
    if min(extents, default=1) <= 0 and not (may_be_dynamic and extents == (0,)):
        raise CompileError(f"the extents of an array must be positive: {given}")
    return tuple(map(int, extents))


def _alignment(dtype: types.DType, requested: Value) -> int:
    # Vectors and pairs are moved whole; other elements only need their parts aligned.
    is_whole = types.element_type(dtype) and dtype.names
    natural = math.gcd(dtype.itemsize, 16 if is_whole else 8)
    wanted = to_host(requested, "the alignment")
    if wanted is not None and (not isinstance(wanted, int) or wanted <= 0 or wanted & (wanted - 1)):
        raise CompileError(f"the alignment must be a power of 2, not {wanted}")
    if wanted is not None and wanted < 8:
        raise CompileError(f"the alignment must be a multiple of 8, not {wanted}")
    return int(max(natural, wanted or 1))


def _array(
    space: Space, ctx: Context, shape: Value, dtype: Value, alignment: Value = NONE
) -> Array:
    """An array of constant shape in shared or local memory. Shape 0 is dynamic shared memory."""
    extents = _extents(shape, may_be_dynamic=space is Space.SHARED)
    given_type = to_host(dtype, "the type of an array")
    refusals.check_element_type(given_type)
    element = types.as_dtype(given_type)
    align, size = _alignment(element, alignment), math.prod(extents) * element.itemsize
    is_shared = space is Space.SHARED
    limit = ctx.target.max_shared_per_block if is_shared else ctx.target.max_local_per_thread
    if size > limit:
        raise CompileError(
            f"{size} bytes of {space.name.lower()} memory are over the limit of {limit} "
            f"on {ctx.target.name}"
        )
    name, dynamic = ctx.naming or f"a {space.name.lower()} array", extents == (0,)
    # As on a GPU, every call of a function sees the same shared array, but a local one of its own.
    owner = ctx.site if is_shared else (ctx.path, ctx.builder.function)
    variable = ctx.once(
        (owner, extents, element),
        lambda: Variable(
            name, space, size, max(align, 16 * dynamic), dynamic, element.itemsize, shape=extents
        ),
    )
    if not dynamic:
        array = memory.array_in(ctx, variable, element, tuple(map(constant, extents)))
        if is_shared:
            return array
        ctx.scopes[-1][variable] = None
        return attrs.evolve(array, depth=len(ctx.scopes) - 1)
    given = Scalar(types.int64, Special.DYNAMIC_SMEM_SIZE, 0, limit)
    length = integers.floor_divide(ctx, given, constant(element.itemsize))[0]
    return memory.array_in(ctx, variable, element, (length,))


def _constant_array(ctx: Context, ndarray: Value) -> Array:
    """A global NumPy array, in constant memory."""
    if not isinstance(ndarray, Array):
        raise CompileError(f"const.array_like() takes an array, not {ndarray.type_name}")
    return ndarray  # an array that a kernel names is in constant memory already


shared = SimpleNamespace(array=Intrinsic(partial(_array, Space.SHARED), "shared.array"))
local = SimpleNamespace(array=Intrinsic(partial(_array, Space.LOCAL), "local.array"))
const = SimpleNamespace(array_like=Intrinsic(_constant_array, "const.array_like"))


def _in_global_memory(array: Value) -> Array:
    if not isinstance(array, Array) or array.space not in (Space.GLOBAL, Space.GENERIC):
        raise CompileError("a cache hint needs an array in global memory")
    return array


def _load(hint: str, ctx: Context, array: Value, i: Value) -> Value:
    """Loads `array[i]` with the PTX cache operator that the name ends in."""
    source = _in_global_memory(array)
    return memory.load(ctx, source, memory.element_address(ctx, source, i), f".{hint}")


def _store(hint: str, ctx: Context, array: Value, i: Value, value: Value) -> None:
    """Stores to `array[i]` with the PTX cache operator that the name ends in."""
    written = _in_global_memory(array)
    memory.store(ctx, written, memory.element_address(ctx, written, i), value, f".{hint}")


ldca, ldcg, ldcs, ldlu, ldcv = (
    Intrinsic(partial(_load, hint), f"ld{hint}") for hint in ("ca", "cg", "cs", "lu", "cv")
)
stcg, stcs, stwb, stwt = (
    Intrinsic(partial(_store, hint), f"st{hint}") for hint in ("cg", "cs", "wb", "wt")
)
