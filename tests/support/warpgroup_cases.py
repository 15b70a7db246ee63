"""One small PTX kernel for each form of `wgmma.mma_async`, with its inputs.

`benchmarks/record_matrix.py --warpgroup` runs them on a GPU, and the tests run them here. Nothing
in this file knows a layout: shared memory is filled with random elements, and so are the registers.
"""

import zlib
from itertools import product
from typing import NamedTuple

import numpy as np

from tests.support.matrix_cases import BITS, REGIMES, Fragment, draw

THREADS = 128
ROW_BYTES = (16, 128, 64, 32)
"""By a descriptor's swizzle mode."""
_TILE_BYTES = 20 * 1024
_LONG_TILE_BYTES = 36 * 1024
_INDEX_PAIRS = [low | high << 2 for low, high in product(range(4), repeat=2) if low != high]


def _stage(name, size):
    """Copies the block's image of a tile to shared memory, and adds its address to a descriptor."""
    return f"""
    .shared .align 1024 .b8 {name}_tile[{size}];
    ld.param.u64 %at, [{name}];
    mad.wide.u32 %at, %block, {size}, %at;
    mov.u32 %from, %tid.x;
    shl.b32 %from, %from, 4;
    mov.u32 %start, {name}_tile;
  copy_{name}:
    cvt.u64.u32 %wide, %from;
    add.u64 %wide, %wide, %at;
    ld.global.v4.b32 {{%w0, %w1, %w2, %w3}}, [%wide];
    add.u32 %to, %start, %from;
    st.shared.v4.b32 [%to], {{%w0, %w1, %w2, %w3}};
    add.u32 %from, %from, {16 * THREADS};
    setp.lt.u32 %p, %from, {size};
    @%p bra copy_{name};
    bfe.u32 %start, %start, 4, 14;
    cvt.u64.u32 %wide, %start;
    add.u64 %{name}_descriptor, %{name}_descriptor, %wide;
"""


class Warpgroup(NamedTuple):
    """Each block is one trial."""

    d: str
    a: str
    b: str
    n: int = 16
    sparse: bool = False
    registers: bool = False
    satfinite: bool = False
    scales: tuple = (1, 1)
    transposes: tuple = (0, 0)
    selector: int = 0
    askew: bool = False
    """Its descriptors have a base offset, and a start and strides of any multiple of 16 bytes."""
    trials: int = 2 * REGIMES

    @property
    def spelling(self):
        shape = f"m64n{self.n}k{256 * (1 + self.sparse) // BITS[self.a]}"
        words = [shape + ".satfinite" * self.satfinite, self.d, self.a, self.b]
        start = f"wgmma.mma_async{'.sp' * self.sparse}.sync.aligned"
        return ".".join([start, *words]) + ".and.popc" * (self.a == "b1")

    @property
    def immediates(self):
        transposes = self.transposes[self.registers :] if BITS[self.a] == 16 else ()
        return (*(self.scales if self.d != "s32" else ()), *transposes)

    @property
    def name(self):
        words = ["registers"] * self.registers + [f"selector={self.selector}"] * self.sparse
        return " ".join(
            [self.spelling, *words, *map(str, self.immediates)] + ["askew"] * self.askew
        )

    @property
    def _b_bytes(self):
        return _TILE_BYTES if self.n <= 64 else _LONG_TILE_BYTES

    @property
    def _totals(self):
        return self.n * BITS[self.d] // 64

    def ptx(self):
        a, e = Fragment("a", self.a, 4), Fragment("e", "s32", 1)
        c, d = (Fragment(name, self.d, self._totals) for name in "cd")
        operands = [d, a if self.registers else "%a_descriptor", "%b_descriptor"]
        operands += ["%e0", self.selector] * self.sparse + ["%adds", *self.immediates]
        parameters = ", ".join(f".param .u64 {name}" for name in ("a", "b", "c", "e", "rest", "d"))
        return f""".version 8.7\n.target sm_90a\n.address_size 64
.visible .entry run({parameters}) {{
    .reg .b64 %at, %wide, %a_descriptor, %b_descriptor;
    .reg .b32 %thread, %block, %from, %to, %start, %w<4>;
    .reg .pred %p, %adds;
    {"".join(fragment.declare() for fragment in (a, e, d))}
    mov.u32 %thread, %tid.x;
    mov.u32 %block, %ctaid.x;
    mad.lo.u32 %thread, %block, {THREADS}, %thread;
    ld.param.u64 %at, [rest];
    mad.wide.u32 %at, %block, 24, %at;
    ld.global.u64 %a_descriptor, [%at];
    ld.global.u64 %b_descriptor, [%at+8];
    ld.global.u64 %wide, [%at+16];
    setp.ne.u64 %adds, %wide, 0;
    {a.transfer(False) if self.registers else _stage("a", _TILE_BYTES)}
    {_stage("b", self._b_bytes)}
    {c.transfer(False).replace("%c", "%d")}
    {e.transfer(False)}
    fence.proxy.async;
    bar.sync 0;
    wgmma.fence.sync.aligned;
    {self.spelling} {", ".join(map(str, operands))};
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 0;
    {d.transfer(True)}
    ret;
}}
"""

    def _descriptor(self, rng, role):
        """From the start of the tile. Parts of a matrix may overlap, which a read does not mind."""
        transposed = self.transposes[role == "b"]
        step = 64 if self.sparse and role == "b" else 32
        fits = [m for m, size in enumerate(ROW_BYTES) if transposed or size >= step or m == 0]
        mode = rng.choice(4 if self.askew else fits)
        row = ROW_BYTES[mode]
        leading, stride = 8 * row * rng.randint(1, 3 if self.n <= 64 else 2, 2)
        start, base = 0 if transposed else step * rng.randint(max(row // step, 1)), 0
        if self.askew:
            start, leading, stride = (
                16 * rng.randint(96) if rng.randint(2) else usual
                for usual in (start, leading, stride)
            )
            base = rng.randint(8) * rng.randint(2)
        fields = {0: start >> 4, 16: leading >> 4, 32: stride >> 4, 49: base, 62: mode}
        return sum(int(value) << place for place, value in fields.items())

    def _trial(self, rng, number):
        regime = number % REGIMES
        sizes = 16 * THREADS if self.registers else _TILE_BYTES, self._b_bytes
        a, b, c = (
            draw(rng, type, 8 * size // BITS[type], regime, role)
            for role, type, size in zip(
                "abc", (self.a, self.b, self.d), (*sizes, 4 * THREADS * self._totals)
            )
        )
        pairs = rng.choice([0b0100, 0b1110] if self.a == "tf32" else _INDEX_PAIRS, (THREADS, 8))
        metadata = (pairs << 4 * np.arange(8)).sum(1).astype(np.uint32)
        rest = [*(self._descriptor(rng, role) for role in "ab"), number < REGIMES or number % 3]
        return a, b, c, metadata, np.array(rest, np.uint64)

    def launch(self):
        """The number of blocks, and the arguments. The last is the result."""
        rng = np.random.RandomState(zlib.crc32(self.name.encode()))
        drawn = [self._trial(rng, number) for number in range(self.trials)]
        result = np.zeros((self.trials, THREADS * self._totals), np.uint32)
        return self.trials, [*map(np.array, zip(*drawn)), result]


_FP8, _BYTES = ("e4m3", "e5m2"), ("s8", "u8")
_HALVES = [("f32", "f16", "f16"), ("f16", "f16", "f16"), ("f32", "bf16", "bf16")]
_FLOATS = [*_HALVES, ("f32", "tf32", "tf32"), *product(("f32", "f16"), _FP8, _FP8)]


def _cases():
    both = (False, True)
    for sparse, registers in product(both, both):
        case = Warpgroup("", "", "", sparse=sparse, registers=registers)
        for d, a, b in _FLOATS:
            typed = case._replace(d=d, a=a, b=b, selector=int(sparse and registers and BITS[a] > 8))
            yield typed
            if a == b:
                yield typed._replace(scales=(-1, 1) if registers else (1, -1), n=8, trials=REGIMES)
        for a, b, satfinite in product(_BYTES, _BYTES, both):
            yield case._replace(d="s32", a=a, b=b, satfinite=satfinite, n=8, trials=REGIMES + 4)
        if not sparse:
            yield case._replace(d="s32", a="b1", b="b1", trials=8)
        for (d, a, b), transposes in product(_HALVES[::2], product((0, 1), repeat=2)):
            typed = case._replace(d=d, a=a, b=b, transposes=transposes, scales=(-1, -1), trials=8)
            if not (registers and transposes[0]):
                yield typed._replace(n=40, askew=a == "bf16")
    for n in range(8, 257, 8):
        wide = Warpgroup("f32", "f16", "f16", n, registers=True, transposes=(0, n >> 3 & 1))
        yield wide._replace(trials=2, scales=(-1, -1))
    for types in [*_FLOATS[1:5], ("f16", "e5m2", "e4m3"), ("s32", "s8", "u8"), ("s32", "b1", "b1")]:
        for sparse in both[: 1 + (types[1] != "b1")]:
            yield Warpgroup(*types, 256, sparse, registers=True, trials=2)


CASES = {case.name: case for case in _cases()}
