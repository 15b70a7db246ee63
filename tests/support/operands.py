"""Seeded operands, as bits, that crowd the edges of each type.

Recordings of real hardware depend on these values: a change here needs a new recording.
"""

import numpy as np

COUNT = 4096
# Exponent bits and fraction bits.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def ones(bits):
    return np.uint64((1 << bits) - 1)


def _random(rng, bits):
    return np.frombuffer(rng.bytes(8 * COUNT), "<u8") & ones(bits)


def _below(rng, limit):
    return _random(rng, 64) % np.uint64(limit)


def _patterns(rng, bits):
    """Random bits, with long runs of zeros or ones at the bottom, which make ties and carries."""
    value, run = _random(rng, bits), ones(bits) >> _below(rng, bits)
    tie = (value & ~run) | ((run >> 1) + 1)
    kinds = [value, value, value & ~run, value | run, tie, tie + 1, ~run, run >> 1]
    return np.choose(_below(rng, len(kinds)).astype(int), kinds) & ones(bits)


def _integers(rng, bits):
    top = 1 << bits - 1
    edges = [0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 0x7FFF]
    edges += [
        0x8000,
        0xFFFF,
        1 << 23,
        (1 << 31) - 1,
        1 << 32,
        top - 1,
        top,
        top + 1,
        -129,
        -3,
        -2,
        -1,
    ]
    value = _patterns(rng, bits)
    short = value >> _below(rng, bits)
    kinds = [value, _random(rng, bits), short, -short, _below(rng, 40), _below(rng, 8) - 4]
    return [edge % (2 * top) for edge in edges], np.choose(_below(rng, 6).astype(int), kinds)


def _floats(rng, exponent_bits, fraction_bits, place):
    unit, bias = 1 << fraction_bits, (1 << exponent_bits - 1) - 1
    sign, one = unit << exponent_bits, bias * unit
    infinity = sign - unit
    edges = [0, 1, unit - 1, unit, unit + 1, one - unit, one - 1, one, one + 1, one + unit // 2]
    edges += [one - 2, infinity - 1, infinity, sign - 1]
    edges += [infinity + 1 + place, infinity + unit // 2 + unit // 8 + 4 * place]
    near = _below(rng, 5).astype(int) - 2
    spread = _below(rng, 96).astype(int)
    # The edges of the narrower formats, and of this one.
    borders = np.array([-150, -134, -127, -25, -15, -9, 8, 15, 31, 63, 127, -bias, bias])
    kinds = [
        _below(rng, 2 * bias + 1).astype(int) - bias,
        near,
        near,
        spread - 30,
        spread // 4 - 8,
        borders[_below(rng, len(borders))] + near,
        near - bias + 1,
    ]
    exponent = np.clip(np.choose(_below(rng, len(kinds)).astype(int), kinds) + bias, 0, 2 * bias)
    value = exponent.astype(np.uint64) * np.uint64(unit) | _patterns(rng, fraction_bits)
    return edges + [edge | sign for edge in edges], value | _below(rng, 2) * np.uint64(sign)


def _column(name, bits, place, rng):
    if name == "pred":
        return _below(rng, 2)
    if name.endswith("x2"):
        low = _column(name[:-2], bits // 2, place, rng)
        return low | _column(name[:-2], bits // 2, place, rng)[::-1] << np.uint64(bits // 2)
    edges, values = _floats(rng, *FLOATS[name], place) if name in FLOATS else _integers(rng, bits)
    # Every pair of edges for the first two operands, twice, with random edges for the others.
    index = np.arange(2 * 32 * 32)
    picks = [index, index // 32][place] if place < 2 else _below(rng, 32)[: len(index)]
    edge = np.array(edges, np.uint64)[picks % 32]
    # The second time round, a third of the edges give way to random values.
    kept = (index < 32 * 32) | (_below(rng, 3)[: len(index)] > 0)
    values[: len(index)] = np.where(kept, edge, values[: len(index)])
    return values & ones(bits)


def operands(types, seed=0):
    """A uint64 array for each type."""
    rng = np.random.RandomState(seed)
    return [_column(type.name, type.bits, place, rng) for place, type in enumerate(types)]
