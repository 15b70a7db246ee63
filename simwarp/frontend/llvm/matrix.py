"""The intrinsics for CDNA3's matrix instructions."""

from __future__ import annotations

from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Operand, Special
from simwarp.ops.mfma import MOST_RESULTS, SHAPES, comes_in_halves

_PREFIX = "llvm.amdgcn.mfma."


def _name(shape: str, factors: str) -> str:
    """Those that came with CDNA3 have a dot after the shape."""
    result = {"f64": "f64", "i8": "i32"}.get(factors, "f32")
    is_new = factors == "xf32" or ("8" in factors and SHAPES[factors][shape][0] == 1)
    return f"{result}.{shape}{'.' * is_new}{factors.replace('_', '.')}{'.1k' * (factors == 'bf16')}"


_FORMS = {
    _name(shape, factors): (shape, factors) for factors in SHAPES for shape in SHAPES[factors]
}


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
    shape, factors = _FORMS[call.name.removeprefix(_PREFIX)]
    blocks, group = 1 if factors == "f64" else SHAPES[factors][shape][0], 1 << min(cbsz.constant, 8)
    if blgp.constant:
        raise Refusal("blgp must be 0: patterns of B's lanes and negation are not supported")
    if not abid.constant < group <= blocks:
        raise Refusal("cbsz and abid name a block that the instruction does not have")
    if group > 1:  # each group of blocks takes A from one of them
        lanes = 64 // blocks
        source = lowering.value("and.b32", Special.LANEID, ~((group - 1) * lanes))
        source = lowering.value("or.b32", source, abid.constant * lanes)
        words = [lowering.value("v_readlane.b32", word, source) for word in lowering.words(a)]
        a = Value(a.type, lowering.from_words(words, a.type))
    inputs = [cell for x in (a, b) for cell in (x.cells if factors == "f64" else lowering.words(x))]
    results: list[Operand] = []
    for half in (".lo", ".hi") if comes_in_halves(shape, factors) else ("",):
        totals = c.cells[len(results) :][:MOST_RESULTS]
        results += lowering.emit(f"v_mfma.{shape}.{factors}{half}", *inputs, *totals, -1)
    return tuple(results)
