"""Tensor-core products by a warpgroup: four warps, from one whose number is a multiple of four."""

from functools import partial
from typing import Any

from simwarp.ir import Opcode, Type, Unit
from simwarp.ir.effects import Annotation, WarpgroupProduct, WarpgroupStep
from simwarp.ir.operations import Op
from simwarp.ops import codes
from simwarp.ops.matrix_layouts import Shape, element_type
from simwarp.ops.table import Routine, call_with, op
from simwarp.ops.warpgroup_sums import Sums, address_of

COLUMNS = range(8, 257, 8)
INTEGER_COLUMNS = [n for n in COLUMNS if n <= 32 or n % 16 == 0]
_COMPLAINTS = {
    codes.UNEQUAL_DESCRIPTORS: "a matrix descriptor differs from that of the warpgroup's first "
    "thread: all 128 threads must give the same, for the whole tile",
    codes.UNEQUAL_SCALES: "scale-d differs from that of the warp's first thread: a warp adds to "
    "all of its accumulators, or to none",
}

_routine = partial(
    Routine,
    "simwarp.engine.routines.warpgroups",
    ("fence", "multiply", "commit", "wait", "resume"),
)


def _sums(dtype: Type, atype: Any, btype: Any, sp: bool = False, satfinite: bool = False) -> Sums:
    return Sums(element_type(atype), element_type(btype), dtype, sp, satfinite)


def types_of(form: Opcode) -> Sums:
    """Of a `WarpgroupProduct`."""
    types: Sums = call_with(_sums, form.modifiers)
    return types


def _signature(shape: str, dtype: Type, registers: bool) -> str:
    totals = f"b32*{Shape.parse(shape).n * dtype.bits // 64}"
    return f"{totals} <- {totals} b64 pred u32 b32 {'b32*4' if registers else 'b64'}"


def _does(shape: str, registers: bool, sp: bool = False) -> WarpgroupProduct:
    return WarpgroupProduct(columns=Shape.parse(shape).n, a_in_registers=registers, sparse=sp)


def multiply(
    *,
    shape: str,
    dtype: Type,
    atype: Any,
    btype: Any,
    registers: bool,
    sp: bool = False,
    satfinite: bool = False,
) -> Routine:
    """D = A B + C, for 64 rows, with the rounding of an H100. The inputs are C, the descriptor of
    B, whether C is added, the negation, transposes and selector as bits, the metadata of a sparse
    A, and A's descriptor or, with `.registers`, its fragment."""
    sums = _sums(dtype, atype, btype, sp, satfinite)
    mode = (
        codes.SPARSE * sp | codes.A_IN_REGISTERS * registers | codes.OF_BYTES * (sums.a.bits == 8)
    )
    return _routine("multiply", mode, Shape.parse(shape).n, partial(address_of, sums))


def _define(k: int, factors: str, totals: str, before: str = "", after: str = "") -> None:
    columns = INTEGER_COLUMNS if totals == "s32" else COLUMNS
    can_be_sparse = factors != "b1"
    depths = (k, 2 * k) if can_be_sparse else (k,)

    def fits(shape: str, sp: bool = False) -> bool:
        return shape.endswith(f"k{k << sp}")

    op(
        f"wgmma.mma_async{'[.sp]' * can_be_sparse}.sync.aligned.shape{before}"
        f".dtype.atype.btype{after}[.registers]",
        _signature,
        unit=Unit.TENSOR,
        does=_does,
        valid=fits,
        complaints=tuple(_COMPLAINTS.values()),
        shape=" ".join(f"m64n{n}k{depth}" for depth in depths for n in columns),
        dtype=totals,
        atype=factors,
        btype=factors,
    )(multiply)


_define(16, "f16", "f16 f32")
_define(16, "bf16", "f32")
_define(8, "tf32", "f32")
_define(32, "e4m3 e5m2", "f16 f32")
_define(32, "s8 u8", "s32", before="[.satfinite]")
_define(256, "b1", "s32", after=".and.popc")


@op("wgmma.fence.sync.aligned", "<-", unit=Unit.CONTROL, does=WarpgroupStep())
def fence() -> Routine:
    """Orders the threads' earlier use of registers before the products that follow."""
    return _routine("fence")


@op(
    "wgmma.commit_group.sync.aligned",
    "<-",
    unit=Unit.CONTROL,
    does=WarpgroupStep(op=Op.COMMIT_GROUP),
)
def commit_group() -> Routine:
    """Closes the warpgroup's group of products, even an empty one."""
    return _routine("commit")


@op(
    "wgmma.wait_group.sync.aligned",
    "<- u32",
    unit=Unit.CONTROL,
    does=WarpgroupStep(op=Op.WAIT_GROUP),
)
def wait_group() -> Routine:
    """Completes the warpgroup's closed groups but so many of the newest."""
    return _routine("wait")


@op("wgmma.resume", "<-", unit=Unit.CONTROL, does=WarpgroupStep(op=Op.WAIT_GROUP))
def resume() -> Routine:
    """Follows a `wgmma.wait_group`. In a timed launch, each warp stalls here."""
    return _routine("resume")


@op("wgmma.overwrite", "<-", unit=Unit.NONE, does=Annotation(op=Op.OVERWRITE))
def overwrite() -> None:
    """Tells the checker that a variable which a product takes is about to change."""


@op("wgmma.forget", "<-", unit=Unit.NONE, does=Annotation(op=Op.FORGET))
def forget() -> None:
    """Tells the checker that such a variable starts a new life."""
