"""Where addresses come from. The parameters `a`, `b` and `c` are pointers, and `n` is not."""

import random

import numpy as np
import pytest

import simwarp
from simwarp.analysis import pointers
from simwarp.analysis.pointers import address_origins, certainly_written, possibly_written
from simwarp.frontend.ptx.linker import Linker
from simwarp.frontend.ptx.outline import parse_outline
from simwarp.frontend.ptx.scanner import Text
from simwarp.ir import Effect
from simwarp.passes import Recipe, prepare
from tests.support.ptx import HEADER

POINTERS = {8: "a", 16: "b", 24: "c"}
NAMES = POINTERS | {32: "n"}


def source(body):
    loads = "".join(f"ld.param.u64 {name}, [{name}_];" for name in NAMES.values())
    return f"""{HEADER}
    .global .u32 g[8]; .shared .align 16 .u32 s[64]; .shared .align 16 .u32 u[64];
    .visible .entry k({", ".join(f".param .u64 {name}_" for name in NAMES.values())}) {{
    .reg .pred p; .reg .b32 t, r, w; .reg .b64 a, b, c, n, i, x, y, z, d<4>;
    {loads} mov.u32 t, %tid.x; mul.wide.u32 i, t, 4; setp.eq.u32 p, t, 0;
    {body}
    }}"""


def flat_of(body, optimise=True):
    outline = parse_outline(Text(source(body), "k.ptx"))
    program = Linker(outline, fmad=True).link(outline.routines["k"]).program
    return prepare(program, Recipe(checks=True, optimise=optimise))


def named(roots):
    return "".join(sorted(NAMES[root] if isinstance(root, int) else root.name for root in roots))


def last_access(body, optimise=True):
    by_pc = address_origins(flat_of(body, optimise), POINTERS)
    return [(named(o.roots), o.certain) for o in by_pc[max(by_pc)].values()]


LOOP = "mov.b64 x, a; mov.b64 y, b; again: {} add.u32 t, t, 1; setp.lt.u32 p, t, 9; @p bra again;"
CERTAIN = {
    "plus an index": ("add.u64 x, i, a;", "a"),
    "plus a parameter": ("add.u64 x, a, n;", "a"),
    "plus what is loaded": ("ld.u64 y, [b]; add.u64 x, a, y;", "a"),
    "less an index": ("ld.u64 y, [b]; sub.u64 y, n, y; shl.b64 y, y, 2; sub.u64 x, a, y;", "a"),
    "multiply-add": ("mad.lo.u64 x, i, n, b;", "b"),
    "select": ("selp.b64 x, a, b, p;", "ab"),
    "guarded": ("mov.b64 x, a; @p mov.b64 x, c;", "ac"),
    "or null": ("selp.b64 x, a, 0, p; add.u64 x, x, i;", "a"),
    "stepped in a loop": (LOOP.format("add.u64 x, x, 4;"), "a"),
    "swapped in a loop": (LOOP.format("mov.b64 z, x; add.u64 x, y, 4; mov.b64 y, z;"), "ab"),
    "aligned": ("add.u64 x, a, 15; and.b64 x, x, -16; or.b64 x, x, 4; xor.b64 x, x, i;", "a"),
    "by another's alignment": ("and.b64 y, b, 15; sub.u64 x, a, y;", "a"),
    "by a comparison": ("setp.lt.u64 p, a, b; selp.b64 y, 4, 8, p; add.u64 x, c, y;", "c"),
    "global variable": ("cvta.global.u64 x, g; add.u64 x, x, i;", "g"),
    "through 32 bits": (
        """cvta.shared.u64 x, s; add.u64 x, x, i; cvta.to.shared.u64 x, x; cvt.u32.u64 r, x;
        xor.b32 r, r, 16; cvt.u64.u32 x, r; cvta.shared.u64 x, x;""",
        "s",
    ),
}
DOUBTFUL = {
    "loaded": ("ld.u64 x, [a];", ""),
    "an integer": ("mov.b64 x, n;", ""),
    "or loaded": ("ld.u64 y, [b]; selp.b64 x, a, y, p;", "a"),
    "loaded in a loop": (LOOP.format("ld.u64 y, [x]; @p mov.b64 x, y;"), "a"),
    "null plus loaded": ("ld.u64 y, [b]; selp.b64 x, a, 0, p; add.u64 x, x, y;", "a"),
    "difference": ("sub.u64 y, b, a; add.u64 x, a, y;", "ab"),
    "scaled difference": ("sub.u64 y, b, a; shr.s64 y, y, 2; mad.lo.u64 x, y, 4, c;", "abc"),
    "difference from loaded": ("ld.u64 y, [b]; sub.u64 y, y, a; add.u64 x, a, y;", "a"),
    "loaded difference": ("ld.v2.u64 {y, z}, [b]; sub.u64 y, y, z; add.u64 x, a, y;", "a"),
    "negated": ("ld.u64 y, [b]; not.b64 z, a; add.u64 y, y, z; add.u64 x, y, 1;", "a"),
    "times minus one": ("ld.v2.u64 {y, z}, [b]; mad.lo.s64 y, z, -1, y; add.u64 x, a, y;", "a"),
    "exclusive-or list": ("ld.u64 y, [b]; xor.b64 x, a, y;", "a"),
    "loaded plus alignment": ("ld.u64 y, [b]; and.b64 z, a, 12; add.u64 x, y, z;", ""),
    "loaded plus a low half": ("ld.u64 y, [b]; cvt.u32.u64 r, a; mad.wide.u32 x, r, 1, y;", "a"),
    "masked at run time": ("ld.u64 y, [b]; and.b64 z, a, n; add.u64 x, y, z;", "a"),
    "shuffled": (
        "mov.b64 {r, w}, a; shfl.sync.idx.b32 r, r, 0, 31, -1; mov.b64 x, {r, w};",
        "a",
    ),
}


@pytest.mark.parametrize("optimise", [False, True])
@pytest.mark.parametrize("name", CERTAIN | DOUBTFUL)
def test_origins(name, optimise):
    body, roots = (CERTAIN | DOUBTFUL)[name]
    assert last_access(f"{body} st.u32 [x], t;", optimise) == [(roots, name in CERTAIN)]


def test_shared_arrays_reached_from_each_other():
    body = "mov.u32 r, s; mov.u32 w, u; sub.u32 w, w, r; add.u32 r, r, t; add.u32 r, r, w;"
    assert last_access(f"{body} st.shared.u32 [r], t;") == [("su", False)]


def test_each_address_of_a_copy():
    copy = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [b], 16, [u];"
    assert last_access(copy) == [("s", True), ("b", True), ("u", True)]


@pytest.mark.parametrize(
    ("body", "surely", "perhaps"),
    [
        ("ld.u32 r, [a]; st.u32 [b], r; red.add.u32 [g], 1;", "bg", "bg"),
        ("selp.b64 x, a, b, p; st.u32 [x], t;", "", "ab"),
        ("sub.u64 y, b, a; add.u64 x, a, y; st.u32 [x], t;", "", "ab"),
        ("st.u32 [n], t;", "", "n"),
        ("ld.u32 r, [a]; mad.wide.u32 x, r, 4, b; st.u32 [x], t;", "b", "b"),
        ("ld.u64 x, [a]; st.u32 [x], t;", "", None),
        (
            "and.b64 x, a, 0xFFFF; shr.u64 y, a, 16; mad.lo.u64 x, y, 65536, x; st.u32 [x], t;",
            "",
            None,
        ),
        ("cp.async.bulk.global.shared::cta.bulk_group [c], [s], 16;", "", "c"),
        ("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [a, {t}], [s];", "", None),
    ],
)
def test_what_is_written(body, surely, perhaps):
    flat = flat_of(body)
    assert named(certainly_written(flat, POINTERS)) == surely
    found = possibly_written(flat)
    assert (found if found is None else named(found)) == perhaps


def test_the_work_is_linear_when_pointers_flow_against_the_code(monkeypatch):
    def evaluations(count):
        steps = "".join(f"@p mov.b64 v{k}, v{k + 1};" for k in range(count))
        starts = "".join(f".local .u32 l{k}; mov.u64 v{k}, l{k};" for k in range(count + 1))
        body = f".reg .b64 v<{count + 1}>; {starts} {LOOP.format(steps)} st.local.u32 [v0], t;"
        calls.clear()
        assert last_access(body, optimise=False) == [("", False)]
        return len(calls)

    calls, computed = [], pointers._computed
    monkeypatch.setattr(pointers, "_computed", lambda *a: calls.append(0) or computed(*a))
    assert evaluations(400) < 5 * evaluations(100)


STEPS = [
    *("add.u64 {}, {}, {};", "sub.u64 {}, {}, {};", "selp.b64 {}, {}, {}, p;", "neg.s64 {}, {};"),
    *("mov.b64 {}, {};", "@p mov.b64 {}, {};", "and.b64 {}, {}, -16;", "and.b64 {}, {}, 15;"),
    *(
        "xor.b64 {}, {}, {};",
        "or.b64 {}, {}, 8;",
        "max.u64 {}, {}, {};",
        "mad.lo.u64 {}, i, 3, {};",
    ),
    *("mad.lo.s64 {}, {}, -1, {};", "not.b64 {}, {};", "and.b64 {}, {}, {};"),
]


def test_no_certain_address_lands_in_another_array():
    """Random arithmetic on pointers, one of them loaded, is run to see where each result lands."""
    generator, certain = random.Random(0), 0
    for _ in range(20):
        body = "st.u64 [a], b; ld.u64 d0, [a]; mov.b64 d1, a; mov.b64 d2, b; mov.b64 d3, 0;"
        body += "st.v2.u64 [c], {a, b}; mad.wide.u32 z, t, 256, c;"
        for step in range(24):
            result = f"v{step}"
            known = ["a", "b", "i", "d0", "d1", "d2", "d3", *(f"v{k}" for k in range(step))]
            code = generator.choice(STEPS)
            body += f".reg .b64 {result}; mov.b64 {result}, {generator.choice(known)};"
            body += code.format(result, *generator.choices(known, k=2))
            body += f"st.u64 [z+{16 + 8 * step}], {result};"
            body += f"setp.eq.u32 q, t, 99; @q ld.global.u8 r, [{result}];"
        body = f".reg .pred q; {body}"
        seen = np.zeros((2, 32), np.uint64)
        kernel = simwarp.load_source(source(body), "ptx")["k"]
        simwarp.launch(kernel, 1, 2, (np.zeros(4), np.zeros(4), seen, 0), check=False)
        starts = dict(zip("ab", seen[0, :2].tolist()))
        flat = flat_of(body)
        probes = [
            by_place[0]
            for pc, by_place in address_origins(flat, POINTERS).items()
            if flat.instructions[pc].guard and flat.instructions[pc].opcode.effect is Effect.LOAD
        ]
        for origins, values in zip(probes, seen[:, 2:26].T.tolist(), strict=True):
            near = {n for n, start in starts.items() for v in values if abs(v - start) < 1 << 20}
            certain += origins.certain
            assert not origins.certain or near <= set(named(origins.roots)), body
    assert certain > 70
