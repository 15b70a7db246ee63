"""The intrinsics for CDNA3's matrix instructions."""

from __future__ import annotations

from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Operand, Special
from simwarp.ops.mfma import MOST_RESULTS, SHAPES, comes_in_halves

_PREFIX = "llvm.amdgcn.mfma."
_LANES_OF_B = {1: (31, 0), 2: (31, 32), 3: (63, 16)} | {4 + n: (15, 16 * n) for n in range(4)}


def _name(shape: str, factors: str) -> str:
    """Those that came with CDNA3 have a dot after the shape."""
    result = {"f64": "f64", "i8": "i32"}.get(factors, "f32")
    is_new = factors == "xf32" or ("8" in factors and SHAPES[factors][shape][0] == 1)
    return f"{result}.{shape}{'.' * is_new}{factors.replace('_', '.')}{'.1k' * (factors == 'bf16')}"


_FORMS = {
    _name(shape, factors): (shape, factors) for factors in SHAPES for shape in SHAPES[factors]
}


def _from_lanes(lowering: Lowering, words: Cells, kept: int, added: int) -> Cells:
    """Each lane reads the one whose number is `(lane & kept) + added`, modulo 64."""
    lane = lowering.value("add.u32", lowering.value("and.b32", Special.LANEID, kept), added)
    address = lowering.value("shl.b32", lane, 2)
    return tuple(lowering.value("ds_bpermute_b32", address, word) for word in words)


def _negated(lowering: Lowering, x: Value, negates: int) -> Value:
    cells = tuple(lowering.value("xor.b64", cell, 1 << 63) for cell in x.cells) if negates else ()
    return Value(x.type, cells or x.cells)


@intrinsic(_PREFIX, " ".join(_FORMS))
def multiply(
    lowering: Lowering,
    call: Call,
    a: Value,
    b: Value,
    c: Value,
    cbsz: Value,
    abid: Value,
    blgp: Value,
) -> Cells:
    """Each group of 2^cbsz blocks takes A from its block `abid`. `blgp` says which lanes give B,
    or for f64 which of A, B and C are negated."""
    shape, factors = _FORMS[call.name.removeprefix(_PREFIX)]
    blocks, rows = SHAPES[factors][shape][0], int(shape.partition("x")[0])
    group, chosen, pattern = 1 << min(cbsz.constant, 8), abid.constant, blgp.constant
    has_patterns = blocks > 1 or factors in ("f32", "f64")
    if not chosen < group <= (1 if factors == "f64" else blocks) or pattern > 7 * has_patterns:
        raise Refusal("the instruction has no such cbsz, abid or blgp")
    if factors == "f64":
        a, b, c = (_negated(lowering, x, pattern >> n & 1) for n, x in enumerate((a, b, c)))
        left, right = a.cells, b.cells
    else:
        left, right = lowering.words(a), lowering.words(b)
        if group > 1:
            left = _from_lanes(lowering, left, ~((group - 1) * rows), chosen * rows)
        if pattern:
            right = _from_lanes(lowering, right, *_LANES_OF_B[pattern])
    inputs = *left, *right
    results: list[Operand] = []
    for half in (".lo", ".hi") if comes_in_halves(shape, factors) else ("",):
        totals = c.cells[len(results) :][:MOST_RESULTS]
        results += lowering.emit(f"v_mfma.{shape}.{factors}{half}", *inputs, *totals, -1)
    return tuple(results)
