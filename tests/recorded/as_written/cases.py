"""Faults that an optimising compiler hides or invents, and correct look-alikes."""

import numpy as np

from tests.support.recorded import Case


def case(name, finding):
    def arguments(rng):
        return [rng.randint(0, 100, 256).astype(np.int32), np.zeros(256, np.int32), np.int32(4)]

    return Case(name, f"{name}.cu", name, 1, 64, arguments, finding=finding)


CASES = [
    case("sum_never_set", "uninitialized"),
    case("set_on_one_side", "uninitialized"),
    case("tile_never_filled", "uninitialized"),
    case("shared_flag", "race"),
    case("own_slot_shared", "race"),
    case("local_one_too_far", "out-of-bounds"),
    case("local_into_next", "out-of-bounds"),
    case("heap_block_overrun", "out-of-bounds"),
    case("heap_after_free", "use-after-free"),
    case("three_of_four", None),
    case("return_by_macro", None),
    case("unset_but_unused", None),
]
