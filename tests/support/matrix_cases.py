"""One small PTX kernel for each form of the matrix instructions, with its inputs.

`benchmarks/record_matrix.py` runs them on a GPU, and the tests run them here. Nothing in this file
knows a fragment's layout: a kernel takes each lane's registers as they lie in memory.
"""

import hashlib
import zlib
from itertools import product
from typing import NamedTuple

import numpy as np

BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16}
BITS |= {"tf32": 32, "f32": 32, "s32": 32, "f64": 64}
EXPONENT_BITS = {"e4m3": 4, "e5m2": 5, "f16": 5, "bf16": 8, "tf32": 8, "f32": 8, "f64": 11}
LAYOUTS = ("row", "col")
HEADER = ".version 8.7\n.target sm_90\n.address_size 64\n"
REGIMES = 14
"""Block n draws its inputs in regime `n % REGIMES`."""


def dimensions(shape):
    return tuple(map(int, shape[1:].replace("n", "k").split("k")))


def registers(family, shape, role, type):
    """32-bit words in one lane's fragment."""
    m, n, k = dimensions(shape)
    if type == "f16" and family == "wmma" and role in "ab":
        return 8
    return {"a": m * k, "b": k * n}.get(role, m * n) * BITS[type] // 1024


class Fragment(NamedTuple):
    name: str
    type: str
    words: int

    @property
    def names(self):
        count = self.words // 2 if self.type == "f64" else self.words
        return [f"%{self.name}{n}" for n in range(count)]

    def __str__(self):
        return "{" + ", ".join(self.names) + "}"

    def declare(self):
        kind = self.type if self.type in ("f32", "f64") else "b32"
        return f".reg .{kind} %{self.name}<{len(self.names)}>;\n"

    def transfer(self, store):
        """Loads or stores the thread's registers, through the parameter of the same name."""
        size = 8 if self.type == "f64" else 4
        lines = [
            f"ld.param.u64 %at, [{self.name}];",
            f"mad.wide.u32 %at, %thread, {4 * self.words}, %at;",
        ]
        for n, name in enumerate(self.names):
            place, kind = f"[%at+{size * n}]", f"global.b{8 * size}"
            lines.append(f"st.{kind} {place}, {name};" if store else f"ld.{kind} {name}, {place};")
        return "\n".join(lines) + "\n"


def kernel(parameters, fragments, body):
    declared = ", ".join(f".param .u64 {name}" for name in parameters)
    return (
        f"{HEADER}.visible .entry run({declared}) {{\n.reg .b64 %at;\n.reg .b32 %thread, %block;\n"
        + "".join(fragment.declare() for fragment in fragments)
        + "mov.u32 %thread, %tid.x;\nmov.u32 %block, %ctaid.x;\n"
        + f"mad.lo.u32 %thread, %block, 32, %thread;\n{body}ret;\n}}\n"
    )


def draw(rng, type, count, regime, role):
    """Words that hold `count` elements."""
    bits = BITS[type]
    if type not in EXPONENT_BITS:
        words = rng.randint(0, 2**32, count * bits // 32, np.uint32)
        if type == "s32" and regime % 2:  # near the ends of the range
            words = (words >> np.uint32(14 + regime)) + np.uint32(2**31 - 2 ** (17 - regime))
        return words
    width = EXPONENT_BITS[type]
    fraction_bits, bias, top = bits - 1 - width, 2 ** (width - 1) - 1, 2**width - 1
    is_c = role == "c"
    centre, spread = [
        (bias, 1),
        (bias, 4),
        (bias, 12),
        (bias + 8 * is_c, 2),
        (0 if role != "b" else bias, 2),  # subnormal operands
        (0 if is_c else bias // 2 - 3, 4),  # subnormal results
        (0 if is_c else bias // 2 - 10, 3),  # results that vanish
        (top if is_c else bias + bias // 2, 2),  # overflow
        (bias, bias),
        (bias, 2),  # with infinities and NaNs
        (bias, 12),  # mostly zeros
        (bias, 6),  # short fractions: ties and cancellation
        (bias // 2 - 5, 2),  # tiny products and no C
        (bias // 2 - 5, 1),  # the same, with ties that far tinier products break
    ][regime]
    exponent = np.clip(rng.randint(centre - spread, centre + spread + 1, count), 0, top - 1)
    fraction = rng.randint(0, 2**fraction_bits, count, np.int64)
    luck = rng.randint(0, 100, count)
    if regime == 9:
        exponent[luck < 4] = top
        exponent[luck > 85] = 0
        fraction[(luck < 3) | (luck > 85)] = 0
        fraction[luck == 3] >>= rng.randint(0, fraction_bits)
        if type == "e4m3":
            fraction[luck == 3] = 7
    elif regime == 10:
        exponent[luck < 70] = fraction[luck < 70] = 0
    elif regime == 11:
        fraction &= 1 << (fraction_bits - 1)
    elif regime in (4, 5, 6):
        fraction >>= rng.randint(0, fraction_bits + 1, count) * (exponent == 0)
    elif regime == 13:
        fraction[::2] = exponent[1::2] = 0
        fraction[1::2] = 1 << luck[1::2] % 2
        exponent[luck < 40] = fraction[luck < 40] = 0
    if regime >= 12 and is_c:
        exponent[:] = fraction[:] = 0
    sign = rng.randint(0, 2, count, np.int64)
    packed = sign << (bits - 1) | exponent.astype(np.int64) << fraction_bits | fraction
    return packed.astype(f"u{bits // 8}").view(np.uint32)


class Product(NamedTuple):
    """`mma` or `wmma.mma`. Each block is one trial."""

    spelling: str
    fragments: tuple

    def ptx(self):
        a, b, c, d = self.fragments
        loads = "".join(fragment.transfer(False) for fragment in (a, b, c))
        body = f"{loads}{self.spelling} {d}, {a}, {b}, {c};\n{d.transfer(True)}"
        return kernel("abcd", self.fragments, body)

    def launch(self, trials):
        """The number of blocks, and the arguments. The last is the result."""
        rng = np.random.RandomState(zlib.crc32(self.spelling.encode()))
        drawn = [
            [
                draw(rng, f.type, 1024 * f.words // BITS[f.type], trial % REGIMES, f.name)
                for f in self.fragments[:3]
            ]
            for trial in range(trials)
        ]
        result = np.zeros((trials, 32 * self.fragments[3].words), np.uint32)
        return trials, [*map(np.array, zip(*drawn)), result]


class Transfer(NamedTuple):
    """`wmma.load` or `wmma.store` on random bits, with a stride and then with none."""

    spelling: str
    fragment: Fragment

    def ptx(self):
        f = self.fragment
        stride = 256 if BITS[f.type] < 8 else 48
        is_store = "store" in self.spelling
        operands = f"[%at], {f}" if is_store else f"{f}, [%at]"
        body = (
            "ld.param.u64 %at, [m];\nmad.wide.u32 %at, %block, 8192, %at;\n"
            ".reg .pred %first;\nsetp.eq.u32 %first, %block, 0;\n"
            f"@%first {self.spelling} {operands}, {stride};\n"
            f"@!%first {self.spelling} {operands};\n"
        )
        if is_store:
            return kernel("fm", [f], f.transfer(False) + body)
        return kernel("mf", [f], body + f.transfer(True))

    def launch(self, trials):
        rng = np.random.RandomState(zlib.crc32(self.spelling.encode()))
        shapes = [(2, 2048), (2, 32 * self.fragment.words)]
        source, result = shapes[::-1] if "store" in self.spelling else shapes
        return 2, [rng.randint(0, 2**32, source, np.uint32), np.zeros(result, np.uint32)]


class Transpose(NamedTuple):
    spelling: str = "movmatrix.sync.aligned.m8n8.trans.b16"

    def ptx(self):
        a, d = Fragment("a", "f16", 1), Fragment("d", "f16", 1)
        body = f"{a.transfer(False)}{self.spelling} %d0, %a0;\n{d.transfer(True)}"
        return kernel("ad", [a, d], body)

    def launch(self, trials):
        return 1, [np.arange(64, dtype=np.uint16).view(np.uint32), np.zeros((1, 32), np.uint32)]


def _product(family, shape, spelling, types, scale=1):
    words = [scale * registers(family, shape, role, type) for role, type in zip("abcd", types)]
    if scale > 1:  # four separate products, each by eight lanes
        words[:2] = 2, 2
    return Product(spelling, tuple(map(Fragment, "abcd", types, words)))


def _mma_cases():
    def mma(shape, a, b, c, d=None, layouts="row.col", before="", after="", scale=1):
        spelling = f"mma.sync.aligned.{shape}.{layouts}{before}.{d or c}.{a}.{b}.{c}{after}"
        return _product("mma", shape, spelling, (a, b, c, d or c), scale)

    totals = [("f16", "f16"), ("f16", "f32"), ("f32", "f32")]
    for (c, d), *layouts in product(totals, LAYOUTS, LAYOUTS):
        yield mma("m8n8k4", "f16", "f16", c, d, ".".join(layouts), scale=4)
    for shape in ("m16n8k8", "m16n8k16"):
        yield from (mma(shape, "f16", "f16", c) for c in ("f16", "f32"))
        yield mma(shape, "bf16", "bf16", "f32")
    yield from (mma(shape, "tf32", "tf32", "f32") for shape in ("m16n8k4", "m16n8k8"))
    for shape, rounding in product(
        ("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"), ("", ".rn", ".rz", ".rm", ".rp")
    ):
        yield mma(shape, "f64", "f64", "f64", after=rounding)
    fp8 = ("e4m3", "e5m2")
    for shape, a, b, c in product(("m16n8k16", "m16n8k32"), fp8, fp8, ("f16", "f32")):
        yield mma(shape, a, b, c)
    for bits, shapes in {8: "m8n8k16 m16n8k16 m16n8k32", 4: "m8n8k32 m16n8k32 m16n8k64"}.items():
        for shape, a, b, limit in product(shapes.split(), "su", "su", ("", ".satfinite")):
            yield mma(shape, f"{a}{bits}", f"{b}{bits}", "s32", before=limit)
    for shape, logic in product(("m8n8k128", "m16n8k128", "m16n8k256"), ("xor", "and")):
        yield mma(shape, "b1", "b1", "s32", after=f".{logic}.popc")


WMMA = {
    **dict.fromkeys(("m16n16k16", "m32n8k16", "m8n32k16"), ("f16 bf16 s8 u8", "f16 f32 s32")),
    "m16n16k8": ("tf32", "f32"),
    "m8n8k4": ("f64", "f64"),
    "m8n8k32": ("s4 u4", "s32"),
    "m8n8k128": ("b1", "s32"),
}


def _wmma_products(shape, type, layouts):
    def wmma(words, c, d, logic=""):
        spelling = f"wmma.mma{logic}.sync.aligned.{layouts}.{shape}.{words}"
        return _product("wmma", shape, spelling, (type, type, c, d))

    c = {"bf16": "f32", "tf32": "f32", "f64": "f64"}.get(type, "s32")
    words = f"{c}.{type}.{type}.{c}"
    if type == "f16":
        return [wmma(f"{d}.{c}", c, d) for c, d in product(("f16", "f32"), repeat=2)]
    if type == "b1":
        return [wmma(words, c, c, f".{logic}.popc") for logic in ("xor", "and")]
    if type == "f64":
        return [wmma(rounding + words, c, c) for rounding in ("", "rz.", "rm.", "rp.")]
    return [wmma(words + limit, c, c) for limit in ["", ".satfinite"][: 1 + (c == "s32")]]


def _wmma_cases():
    def transfer(action, role, layout, shape, type):
        fragment = Fragment("f", type, registers("wmma", shape, role, type))
        return Transfer(f"wmma.{action}.{role}.sync.aligned.{layout}.{shape}.{type}", fragment)

    for shape, (operands, totals) in WMMA.items():
        for type in operands.split():
            rows, columns = (["row"], ["col"]) if BITS[type] < 8 else (LAYOUTS, LAYOUTS)
            yield from (transfer("load", "a", layout, shape, type) for layout in rows)
            yield from (transfer("load", "b", layout, shape, type) for layout in columns)
            for layouts in product(rows, columns):
                yield from _wmma_products(shape, type, ".".join(layouts))
        for type, layout in product(totals.split(), LAYOUTS):
            yield transfer("load", "c", layout, shape, type)
            yield transfer("store", "d", layout, shape, type)


CASES = {case.spelling: case for case in (Transpose(), *_mma_cases(), *_wmma_cases())}


def digest(result):
    return hashlib.sha256(result.tobytes()).hexdigest()[:16]
