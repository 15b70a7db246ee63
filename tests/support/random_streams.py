"""Seeded random kernels whose indices are mostly, but not always, in step with the lanes."""

import attrs
import numpy as np

from tests.support.snippets import HEADER

BYTES, MIDDLE = 1 << 21, 1 << 20
BLOCKS = [(32,), (64,), (100,), (128,), (16, 4), (8, 4, 2), (24, 3), (32, 2), (5, 7)]
INDICES, WIDE, VALUES = ([f"{letter}{n}" for n in range(3)] for letter in "iwv")
START = """
.reg .pred p; .reg .b32 i<3>, v<3>, t, g, n, j, k, bx, by, rounds;
.reg .b64 w<3>, x, y, at, s;
.shared .align 16 .b8 tile[8192];
ld.param.u64 x, [px]; ld.param.u64 y, [py]; ld.param.u32 n, [pn];
mov.u32 t, %tid.z; mov.u32 j, %ntid.y; mov.u32 k, %tid.y; mad.lo.u32 t, t, j, k;
mov.u32 j, %ntid.x; mov.u32 k, %tid.x; mad.lo.u32 t, t, j, k;
mov.u32 by, %ctaid.y; mov.u32 j, %nctaid.x; mov.u32 bx, %ctaid.x; mad.lo.u32 g, by, j, bx;
mad.lo.u32 g, g, 128, t;
mov.u32 i0, g; mov.u32 i1, t; mov.u32 i2, %ctaid.x; mov.u32 v0, g; mov.u32 v1, 7; mov.u32 v2, t;
cvt.u64.u32 w0, g; cvt.u64.u32 w1, t; mov.u64 w2, 3; setp.lt.u32 p, g, n;
"""


@attrs.frozen
class Case:
    text: str
    grid: tuple
    block: tuple
    arrays: list
    n: int
    options: dict


class _Writer:
    def __init__(self, rng):
        self.rng, self.pick, self.labels = rng, rng.choice, 0

    def index(self):
        pick = self.pick
        to, a, b = pick(INDICES), pick([*INDICES, "g", "g"]), pick([*INDICES, "n", "by", 5])
        wide, small = pick(WIDE), pick([1, 1, 2, -1, -3, 4])
        return pick(
            [
                f"add.s32 {to}, {a}, {pick([b, small])};",
                f"sub.s32 {to}, {b}, {a};",
                f"mad.lo.s32 {to}, {a}, {small}, {b};",
                f"shl.b32 {to}, {a}, {pick([0, 1, 2])};",
                f"shr.{pick('su')}32 {to}, {pick(['g', 't'])}, {pick([1, 4, 5, 7])};",
                f"{pick(['neg.s32', 'not.b32', 'abs.s32'])} {to}, {a};",
                f"{pick(['min.s32', 'max.s32', 'or.b32'])} {to}, {a}, {b};",
                f"and.b32 {to}, {a}, {pick([15, 63, 1023, 992])};",
                f"{pick(['rem', 'div'])}.s32 {to}, {a}, {pick(['n', 3, 48, 640])};",
                f"selp.b32 {to}, {a}, {pick([b, 'g'])}, p;",
                f"cvt.s64.s32 {wide}, {a};",
                f"mul.wide.s32 {wide}, {a}, {small};",
                f"add.s64 {wide}, {wide}, {pick([*WIDE, small])};",
                f"cvt.u32.u64 {to}, {wide};",
            ]
        )

    def test(self):
        pick = self.pick
        if self.rng.random() < 0.6:
            return pick(["setp.lt.u32 p, g, n;", "setp.ne.u32 p, g, 700;", "setp.gt.u32 p, n, 0;"])
        a, b = pick([*INDICES, *VALUES, "bx"]), pick(["n", 1, 20, 1 << 30])
        return f"setp.{pick(['lt', 'ge', 'ne'])}.s32 p, {a}, {b};"

    def access(self):
        pick, guard = self.pick, self.pick(["", "", "", "@p "])
        type, size, count = pick(
            [("u32", 4, 1)] * 4 + [("s8", 1, 1), ("u16", 2, 1), ("v2.u32", 8, 2), ("v4.u32", 16, 4)]
        )
        scale, index = size * pick([1, 1, 1, 2]), pick([*INDICES, "g", "g"])
        offset = size * pick([0, 0, 1, -1]) + (self.rng.random() < 0.01)
        space, base = pick([".global", ".global", ".global", "", ".shared"]), pick("xy")
        if space == ".shared":
            where = f"mov.u64 s, tile; mad.wide.s32 at, {pick(['t', 't', 'i2'])}, {scale}, s;"
            offset += 64
        else:
            where = pick(
                [
                    f"mad.wide.s32 at, {index}, {scale}, {base};",
                    f"mad.lo.s64 at, {pick(WIDE)}, {scale}, {base};",
                ]
            )
            offset += MIDDLE
        if self.rng.random() < 0.4:
            values = ", ".join(pick([*VALUES, *INDICES]) for _ in range(count))
            return f"{where} {guard}st{space}.{type} [at+{offset}], {{{values}}};"
        values = ", ".join(self.rng.sample([*VALUES, "j", "k"], count))
        return f"{where} {guard}ld{space}.{type} {{{values}}}, [at+{offset}];"

    def value(self):
        pick, (to, a, b) = self.pick, self.rng.choices(VALUES, k=3)
        return pick(
            [
                f"{pick(['', '@p ', '@!p '])}xor.b32 {to}, {a}, {pick([b, *INDICES])};",
                f"fma.rn.f32 {to}, {a}, {b}, {to};",
                f"shfl.sync.bfly.b32 {to}, {a}, {pick([1, 16])}, 31, -1;",
                f"activemask.b32 j; vote.sync.ballot.b32 {to}, p, j;",
            ]
        )

    def nested(self, depth):
        self.labels += 1
        label, test, body = f"L{self.labels}", self.test(), self.statements(depth + 1, 4)
        if depth or self.rng.random() < 0.7:
            return f"{test} @!p bra {label};\n{body}\n{label}:"
        again = f"add.u32 rounds, rounds, 1; setp.lt.u32 p, rounds, 3; @p bra {label};"
        return f"mov.u32 rounds, 0; {label}:\n{body}\nadd.s32 i0, i0, 8192; {again}"

    def statements(self, depth, most):
        kinds = [self.index] * 5 + [self.access] * 6 + [self.value] * 3 + [self.test]
        kinds += [lambda: f"{self.test()} @!p ret;"]
        if depth < 2:
            kinds += [lambda: self.nested(depth)] * 2 + [lambda: "bar.sync 0;"] * (depth == 0)
        return "\n".join(self.pick(kinds)() for _ in range(self.rng.randint(2, most)))


class _Brancher(_Writer):
    """No loops and no barriers. Lanes go their own ways, and most accesses are dense."""

    def __init__(self, rng):
        super().__init__(rng)
        self.scale = rng.choice([4, 4, 8, -12])

    def test(self):
        pick = self.pick
        bits = f"and.b32 j, {pick(VALUES)}, {pick([1, 6, 248])};"
        bits += f"setp.{pick(['eq', 'ne'])}.u32 p, j, 0;"
        rare = f"setp.{pick(['eq', 'ne'])}.u32 p, g, {pick([700, 4099])};"
        by_warp = f"and.b32 j, g, {pick([16, 32, 128])}; setp.ne.u32 p, j, 0;"
        return pick([bits, bits, bits, rare, by_warp, "setp.lt.u32 p, g, 6000;"])

    def access(self):
        pick, guard, value = self.pick, self.pick(["", "", "@p "]), self.pick(VALUES)
        index, offset = pick(["g", "g", "g", "i0"]), MIDDLE + pick([0, 0, 0, 4, 24, 1 << 18])
        where = f"mad.wide.s32 at, {index}, {self.scale}, {pick('xy')}; {guard}"
        load, store = (
            f"ld.global.u32 {value}, [at+{offset}];",
            f"st.global.u32 [at+{offset}], {value};",
        )
        return where + pick([load, store])

    def value(self):
        to, a, b = self.rng.choices(VALUES, k=3)
        moved = f"add.s32 i0, {self.pick(['g', 'i0'])}, {self.pick([1, 64])};"
        return self.pick([f"mad.lo.u32 {to}, {a}, 77, {b};", f"@p sub.u32 {to}, {a}, g;", moved])

    def nested(self, depth, ends):
        self.labels += 1
        other, end = f"E{self.labels}", f"L{self.labels}"
        tests = "".join(f"{self.test()} @!p bra {other};" for _ in range(self.pick([1, 1, 2])))
        first = self.statements(depth + 1, 3, (*ends, end))
        leaving = self.pick(["ret;", f"bra {self.pick([*ends, end])};", *[f"bra {end};"] * 3])
        second = self.pick(["", self.statements(depth + 1, 3, (*ends, end))])
        return f"{tests}\n{first}\n{leaving}\n{other}:\n{second}\n{end}:"

    def statements(self, depth, most, ends=()):
        kinds = [self.access, self.value] * 3 + [lambda: f"{self.test()} @p ret;"]
        kinds += [lambda: self.nested(depth, ends)] * (2 - depth)
        parts = [self.pick(kinds)() for _ in range(self.rng.randint(1, most))]
        if depth == 0:
            start = "mad.wide.u32 at, g, 8, x; ld.global.v2.u32 {v0, v1}, [at];"
            parts = [start, self.nested(0, ()), *parts[:4]]
        return "\n".join(parts)


def generate(rng, branching=False):
    body = (_Brancher if branching else _Writer)(rng).statements(0, 12)
    text = f"""{HEADER}.entry k(.param .u64 px, .param .u64 py, .param .u32 pn) {{{START}
mov.u32 j, 0; mov.u32 k, 0;
{body}
xor.b32 v0, v0, v1; xor.b32 v0, v0, v2; mad.wide.u32 at, g, 4, y; st.global.u32 [at], v0;
}}"""
    data = np.random.default_rng(rng.getrandbits(32)).integers(0, 256, (2, BYTES), np.uint8)
    # The last blocks may run off the end of the first.
    arrays = [data[0, : rng.choice([BYTES, BYTES, BYTES, MIDDLE + 30_000])], data[1]]
    options = {"check": rng.random() < 0.3, "seed": rng.choice([0, 0, 0, 5])}
    grid = rng.choice([(64,), (8, 8), (13, 5)])
    return Case(text, grid, rng.choice(BLOCKS), arrays, rng.choice([8000, 8191, 9000]), options)
