"""Moves items between the blocked and the striped arrangement, with one shuffle an item.

W lanes hold N items each, and g is gcd(W, N). In round r, lane l sends its item
(r + l // (W/g)) % N, and no two lanes send to the same one. So each lane rotates its items,
shuffles once a round, and rotates what it got; the order that remains is the same in every lane.
This is the decomposition of Catanzaro, Keller and Garland (PPoPP 2014).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from simwarp import cuda
from simwarp.frontend.python.extending import Context, Scalar, Tuple, Value, integer, truth, types
from simwarp.ir import Operand
from simwarp.lib._lanes import from_lane
from simwarp.lib._words import from_words, to_words

Item = list[Operand]


def group_mask(lanes: Any) -> Any:
    """The lanes of this lane's logical warp."""
    if lanes == cuda.warpsize:
        return cuda.full_mask
    return ((1 << lanes) - 1) << (cuda.laneid & -lanes)


def _own(lanes: Any) -> Any:
    return cuda.laneid & (lanes - 1)


def _sender(lane: Any, turn: Any, lanes: Any, count: Any, common: Any, inverse: Any) -> Any:
    """The lane whose item reaches this one in a round. `inverse` is that of N/g, modulo W/g."""
    run = (lane - turn) & (common - 1)
    item, length = (turn + run) % count, lanes // common
    return run * length + (((lane - item) & (lanes - 1)) // common * inverse & (length - 1))


def _receiver(lane: Any, turn: Any, lanes: Any, count: Any, common: Any, inverse: Any) -> Any:
    return (lane * count + (turn + lane // (lanes // common)) % count) & (lanes - 1)


def _has_bit(number: Any, bit: Any) -> Any:
    return number & bit != 0


def _in_group(source: Any, lanes: Any) -> Any:
    return (cuda.laneid & -lanes) + source


def _rotated(ctx: Context, items: list[Item], lanes: int, unit: int, sign: int) -> list[Item]:
    """Item n becomes the old item n + sign * (lane // unit), by one choice for each bit."""
    for level in range((lanes // unit).bit_length() - 1):
        if step := (sign << level) % len(items):
            moves = truth(ctx, ctx.call(_has_bit, cuda.laneid, unit << level))
            items = [
                [ctx.emit("selp.b32", new, old, moves)[0] for new, old in zip(further, item)]
                for further, item in zip(items[step:] + items[:step], items)
            ]
    return items


def _shuffled(ctx: Context, items: list[Item], lanes: int, rule: Callable[..., Any]) -> list[Item]:
    count, results = len(items), []
    common = math.gcd(lanes, count)
    shape = lanes, count, common, pow(count // common, -1, lanes // common)
    for turn, item in enumerate(items):
        if all(rule(lane, turn, *shape) == lane for lane in range(lanes)):
            results.append(item)
            continue
        source = ctx.call(_in_group, ctx.call(rule, ctx.call(_own, lanes), turn, *shape), lanes)
        if ctx.target.scheduling == "lockstep":
            words = Tuple(tuple(Scalar(types.uint32, word) for word in item))
            results.append(to_words(ctx, ctx.call(from_lane, words, source)))
        else:
            members = integer(ctx, ctx.call(group_mask, lanes))
            lane = integer(ctx, source)
            results.append([ctx.emit("shfl.sync.b32", word, lane, members)[0] for word in item])
    return results


def transposed(ctx: Context, values: list[Value], lanes: int, to_striped: bool) -> list[Value]:
    items, count = [to_words(ctx, value) for value in values], len(values)
    common = math.gcd(lanes, count)
    order = [(slot * lanes - slot // (count // common)) % count for slot in range(count)]
    if to_striped:
        items = _rotated(ctx, items, lanes, lanes // common, 1)
        items = _rotated(ctx, _shuffled(ctx, items, lanes, _sender), lanes, 1, 1)
        items = [items[place] for place in order]
    else:
        items = _rotated(ctx, [items[order.index(place)] for place in range(count)], lanes, 1, -1)
        items = _shuffled(ctx, items, lanes, _receiver)
        items = _rotated(ctx, items, lanes, lanes // common, -1)
    return [from_words(ctx, iter(item), values[0]) for item in items]
