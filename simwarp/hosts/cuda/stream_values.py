"""Words that a stream writes, or waits for."""

from __future__ import annotations

from collections import defaultdict, deque
from itertools import takewhile

import attrs

from simwarp.device.streams import Moment, Stream
from simwarp.hosts.cuda.boxes import Box, locate
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.cuda.transfers import Fill
from simwarp.hosts.standin.table import NotServed, api

_AT_LEAST, _EQUAL, _AND, _NOR = range(4)
_KEPT_WRITES = 256


class _Written(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self._words = defaultdict[Box, deque[tuple[int, Moment]]](
            lambda: deque(maxlen=_KEPT_WRITES)
        )

    def history(self, word: Box, value: int) -> deque[tuple[int, Moment]]:
        """What streams wrote as such, the last first, since anything else changed the word."""
        writes = self._words[word]
        if writes and writes[0][0] != value:
            writes.clear()
        return writes


def _value_of(cuda: Context, call: Call, word: Box, verb: str) -> int:
    return int.from_bytes(locate(cuda, call, word, verb, on_device=True).read().tobytes(), "little")


@attrs.frozen
class WriteValue:
    call: Call
    word: Box
    value: int

    def run(self, cuda: Context, stream: Stream) -> None:
        before = _value_of(cuda, self.call, self.word, "writes")
        writes = cuda.part(_Written).history(self.word, before)
        Fill(self.call, self.word, self.value.to_bytes(self.word.width, "little")).run(cuda, stream)
        writes.appendleft((self.value, cuda.device.timeline.mark(stream)))


@attrs.frozen
class WaitValue:
    call: Call
    word: Box
    value: int
    test: int

    def _passes(self, found: int) -> bool:
        modulus = 1 << 8 * self.word.width
        return {
            _AT_LEAST: (found - self.value) % modulus < modulus // 2,
            _EQUAL: found == self.value,
            _AND: found & self.value != 0,
            _NOR: found | self.value != modulus - 1,
        }[self.test]

    def run(self, cuda: Context, stream: Stream) -> None:
        """It follows the write that let it pass. If no stream wrote the value as such, any
        earlier work may have."""
        found = _value_of(cuda, self.call, self.word, "reads")
        if not self._passes(found):
            raise NotServed(
                f"{self.call.name} waits for a value that is not there yet. Work runs when it is "
                "issued, so issue the write first"
            )
        writes = cuda.part(_Written).history(self.word, found)
        if passing := list(takewhile(lambda write: self._passes(write[0]), writes)):
            cuda.device.timeline.mark(stream, passing[-1][1])
        else:
            cuda.device.timeline.follow_all(stream)


def _word(cuda: Context, address: int) -> Box:
    size = int(cuda.call.name[-2:]) // 8
    require(address % size == 0, f"the address is not a multiple of {size}")
    return Box(address, size)


@api("cuStreamWriteValue32", "cuStreamWriteValue64")
def write(cuda: Context, stream: int, address: int, value: int) -> None:
    cuda.part(Queues).submit(stream, WriteValue(cuda.call, _word(cuda, address), value))


@api("cuStreamWaitValue32", "cuStreamWaitValue64")
def wait(cuda: Context, stream: int, address: int, value: int, flags: int) -> None:
    require(flags <= _NOR, "the flags are not valid")
    cuda.part(Queues).submit(stream, WaitValue(cuda.call, _word(cuda, address), value, flags))
