"""All that simwarp's own libraries need to add intrinsics to Python kernels. Not public.

    @intrinsic
    def lane_sum(ctx: Context, value: Value) -> Value:
        return ctx.compute(types.int32, "redux.add.s32", cast(ctx, value, types.int32))

An intrinsic gets the `Context` (`target`, `emit`, `compute`, `call`, `check`, `once`, `builder`)
and a `Value` for each argument. It returns a `Value`, or any Python object as a constant. A
`CompileError` that it raises is given the user's line.

A plain function or method in the `simwarp` package is device code as it stands, and is reported at
the user's calling line. In device code, `raise CompileError(...)` fires when it is compiled, so
it can stand under a test of constants.
"""

from simwarp.frontend.python import types
from simwarp.frontend.python.casts import (
    cast,
    convert,
    integer,
    numeric,
    reinterpret,
    scalar,
    select,
    truth,
)
from simwarp.frontend.python.constants import capture
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import Intrinsic, intrinsic, intrinsic_value
from simwarp.frontend.python.memory import Address, element_address, require_writable
from simwarp.frontend.python.merging import generic_address
from simwarp.frontend.python.values import (
    Array,
    Complex,
    Host,
    Scalar,
    Tuple,
    Value,
    constant,
    is_constant,
    to_host,
)

__all__ = [
    "Address",
    "Array",
    "Complex",
    "Context",
    "Host",
    "Intrinsic",
    "Scalar",
    "Tuple",
    "Value",
    "capture",
    "cast",
    "constant",
    "convert",
    "element_address",
    "generic_address",
    "integer",
    "intrinsic",
    "intrinsic_value",
    "is_constant",
    "numeric",
    "reinterpret",
    "require_writable",
    "scalar",
    "select",
    "to_host",
    "truth",
    "types",
]
