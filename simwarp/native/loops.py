"""What a `for` in jitted code can run over, beside `range`."""

from collections.abc import Iterator


def each_bit(mask: int) -> Iterator[int]:
    """The places of the bits that are set as the loop starts, from the lowest."""
    raise NotImplementedError("only jitted code can call this")


each_lane = each_bit
