"""Integer instructions against Python's unbounded integers."""

import operator

import pytest

from simwarp.ops import UnknownOpcode, opcode
from simwarp.ops.video import selectors
from tests.support.instructions import assert_agrees, lane_wise


def quotient(a, b):
    return -1 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def remainder(a, b):
    return -1 if b == 0 else a - quotient(a, b) * b


def clamp(low, high):
    return lambda value: min(max(value, low), high)


def signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def parts(value, bits, count):
    return [value >> bits * n & (1 << bits) - 1 for n in range(count)]


def joined(values, bits):
    return sum(value % (1 << bits) << bits * n for n, value in enumerate(values))


def prmt(a, b, c):
    data = parts(b << 32 | a, 8, 8)
    return joined([-(data[n & 7] >> 7) if n & 8 else data[n] for n in parts(c, 4, 4)], 8)


def lop3(a, b, c, table):
    rows = zip(*(parts(value, 1, 32) for value in (a, b, c)))
    return joined([table >> 4 * x + 2 * y + z & 1 for x, y, z in rows], 1)


REFERENCES = {
    "add.s8 add.u64": operator.add,
    "sub.u16 sub.s32": operator.sub,
    "add.sat.s32": lambda a, b: clamp(-(2**31), 2**31 - 1)(a + b),
    "mul.lo.u8 mul.lo.s64 mul.wide.s32 mul.wide.u16": operator.mul,
    "mul.hi.s64 mul.hi.u64": lambda a, b: a * b >> 64,
    "mad.lo.s32 mad.wide.u32": lambda a, b, c: a * b + c,
    "mul24.hi.s32": lambda a, b: signed(a, 24) * signed(b, 24) >> 16,
    "div.s8 div.u16 div.s32 div.u32 div.s64": quotient,
    "rem.s8 rem.s32 rem.u64": remainder,
    "abs.s8": abs,
    "neg.u32": operator.neg,
    "min.u8 min.s64": min,
    "max.relu.s32": lambda a, b: max(a, b, 0),
    "sad.s32": lambda a, b, c: abs(a - b) + c,
    "add.u16x2": lambda a, b: joined(map(operator.add, parts(a, 16, 2), parts(b, 16, 2)), 16),
    "dp4a.u32.s32": lambda a, b, c: (
        c + sum(x * signed(y, 8) for x, y in zip(parts(a, 8, 4), parts(b, 8, 4)))
    ),
    "addc.cc.u64": lambda a, b, carry: (a + b + carry, a + b + carry >> 64),
    "subc.cc.u32": lambda a, b, carry: (a - b - (not carry), a - b - (not carry) >= 0),
    "and.pred and.u8": operator.and_,
    "or.pred or.s64": operator.or_,
    "xor.pred xor.b16": operator.xor,
    "not.pred not.b32": operator.invert,
    "lop3.b32": lop3,
    "shl.u8 shl.b64": lambda a, n: a << min(n, 64),
    "shr.s8 shr.u32 shr.s64": lambda a, n: a >> min(n, 64),
    "shf.r.clamp.b32": lambda a, b, n: (b << 32 | a) >> min(n, 32),
    "popc.b64": int.bit_count,
    "clz.b32": lambda a: 32 - a.bit_length(),
    "brev.b32": lambda a: int(f"{a:032b}"[::-1], 2),
    "bfind.s64": lambda a: (a if a >= 0 else ~a).bit_length() - 1,
    "bfe.u32": lambda a, start, length: a >> start % 256 & (1 << length % 256) - 1,
    "prmt.b32": prmt,
    "setp.lt.s8 setp.lt.u64": operator.lt,
    "selp.b64": lambda a, b, choice: a if choice else b,
    "slct.b32.s32": lambda a, b, c: a if c >= 0 else b,
    "cvt.s64.s8 cvt.u16.s64 cvt.u64.u32 mov.s16": lambda a: a,
    "cvt.sat.u8.s32": clamp(0, 255),
    "cvt.sat.s32.u64": clamp(0, 2**31 - 1),
    "pack.b64.b16": lambda *values: joined(values, 16),
    "unpack.b32.b8": lambda a: tuple(parts(a, 8, 4)),
    "atom.inc.u64": lambda old, top: 0 if old >= top else old + 1,
    "atom.dec.u64": lambda old, top: top if old == 0 or old > top else old - 1,
    "atom.cas.b16": lambda old, expected, new: new if old == expected else old,
}
CASES = {name: reference for names, reference in REFERENCES.items() for name in names.split()}


@pytest.mark.parametrize("warp_size", [32, 64])
@pytest.mark.parametrize("name", CASES)
def test_a_form_agrees_with_exact_integers(name, warp_size):
    types = lane_wise(name).inputs

    def reference(*bits):
        return CASES[name](*(signed(b, t.bits) if t.is_signed else b for b, t in zip(bits, types)))

    assert_agrees(name, reference, warp_size, every=1 if len(types) < 3 else 3)


@pytest.mark.parametrize("name", ["add.sat.u32", "mul.s32", "min.relu.u32", "atom.inc.f32"])
def test_a_form_that_means_nothing_is_refused(name):
    with pytest.raises(UnknownOpcode):
        opcode(name)


@pytest.mark.parametrize("mnemonic, a", [("vadd", "b4"), ("vadd2", "b3210"), ("vadd4", "b8210")])
def test_a_wrong_video_selector_is_refused(mnemonic, a):
    with pytest.raises(ValueError, match=mnemonic):
        selectors(mnemonic, a=a)
