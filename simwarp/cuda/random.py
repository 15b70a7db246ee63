"""Random numbers by xoroshiro128+ (Blackman and Vigna, 2016), in the streams that Numba has."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from simwarp.device.device_array import DeviceArray, device_array

xoroshiro128p_dtype = xoroshiro128p_type = np.dtype([("s0", uint64), ("s1", uint64)], align=True)

_JUMP_LOW, _JUMP_HIGH = 0xBEAC0467EBA5FACB, 0xD86B048B86AA9922
"""The polynomial that advances a state by 2**64 steps."""
_States = NDArray[np.uint64]


def rotl(x: Any, k: Any) -> Any:
    return uint64(x) << uint64(k) | uint64(x) >> uint64(64 - k)


def _stepped(first: Any, second: Any) -> tuple[Any, Any]:
    mixed = first ^ second
    return rotl(first, 55) ^ mixed ^ mixed << uint64(14), rotl(mixed, 36)


def _jumped(first: Any, second: Any) -> tuple[Any, Any]:
    total_first, total_second = first ^ first, second ^ second
    for word in (uint64(_JUMP_LOW), uint64(_JUMP_HIGH)):
        for place in range(64):
            if word >> uint64(place) & uint64(1):
                total_first, total_second = total_first ^ first, total_second ^ second
            first, second = _stepped(first, second)
    return total_first, total_second


def _mixed(seed: Any) -> Any:
    """SplitMix64, which spreads a small seed over all the bits."""
    bits = seed + uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> uint64(27)) * uint64(0x94D049BB133111EB)
    return bits ^ bits >> uint64(31)


def init_xoroshiro128p_state(states: Any, index: Any, seed: Any) -> None:
    state = states[int(index)]
    state["s0"] = state["s1"] = _mixed(uint64(seed))


def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Advances a state by 2**64 steps."""
    state = states[int(index)]
    state["s0"], state["s1"] = _jumped(state["s0"], state["s1"])


def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """The next uint64 of a state."""
    state = states[int(index)]
    first, second = state["s0"], state["s1"]
    state["s0"], state["s1"] = _stepped(first, second)
    return first + second


def uint64_to_unit_float64(x: Any) -> Any:
    return (uint64(x) >> uint64(11)) * 2.0**-53


def uint64_to_unit_float32(x: Any) -> Any:
    return float32(uint64_to_unit_float64(x))


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """From [0, 1)."""
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    return float32(xoroshiro128p_uniform_float64(states, index))


def _normal(states: Any, index: Any, kind: Any) -> Any:
    """Box and Muller's method. Numba draws float32 numbers for it at either precision."""
    radius = math.sqrt(kind(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(kind(2 * math.pi) * xoroshiro128p_uniform_float32(states, index))


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """With mean 0 and deviation 1. It takes two steps."""
    return _normal(states, index, float32)


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    return _normal(states, index, np.float64)


def _mapped(images: _States, states: _States) -> _States:
    """Applies a map that is linear over the bits, given by its images of the 128 single bits."""
    result = np.zeros_like(states)
    for place, byte in enumerate(states.view(np.uint8).T):
        table = np.zeros((1, 2), uint64)
        for image in images[8 * place : 8 * place + 8]:
            table = np.concatenate([table, table ^ image])
        result ^= table[byte]
    return result


def init_xoroshiro128p_states_cpu(states: NDArray[Any], seed: int, subsequence_start: int) -> None:
    """Seeds the states so that each is 2**64 steps after the one before."""
    single_bits = np.packbits(np.eye(128, dtype=bool), axis=1, bitorder="little").view(uint64)
    jump = np.stack(_jumped(*single_bits.T), axis=1)
    found = _mixed(np.full((1, 2), int(seed) % 2**64, uint64))
    leap, skipped = jump, int(subsequence_start)
    for place in range(skipped.bit_length()):
        found = _mapped(leap, found) if skipped >> place & 1 else found
        leap = _mapped(leap, leap)
    while len(found) < len(states):
        found = np.concatenate([found, _mapped(jump, found)])
        jump = _mapped(jump, jump)
    states[:] = found[: len(states)].view(xoroshiro128p_dtype)[:, 0]


def init_xoroshiro128p_states(
    states: DeviceArray, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    host = np.empty(states.shape, xoroshiro128p_dtype)
    init_xoroshiro128p_states_cpu(host, seed, subsequence_start)
    states.copy_to_device(host, stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> DeviceArray:
    """A state for each of `n` threads."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
