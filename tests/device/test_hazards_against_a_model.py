"""Random programs of streams, events, copies and kernels, judged by brute force as well.

The model keeps, for every operation, the set of all that come before it and of the bytes that it
touches. Its rules are those of CUDA's page on stream synchronization behavior.
"""

import random
import re

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.device import ledger
from simwarp.device.device_array import allocate_array
from simwarp.device.hazards import Extent
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options
from simwarp.device.streams import Event
from simwarp.diagnostics.findings import Site
from simwarp.diagnostics.source import Span
from simwarp.engine.allocation import Residence

SIZE, PAGE = 3 * 4096, 4096


@cuda.jit
def read(x, start, step, repeats):
    _ = x[start + cuda.grid(1) // repeats * step]


@cuda.jit
def write(x, start, step, repeats):
    x[start + cuda.grid(1) // repeats * step] = cuda.grid(1)


@cuda.jit
def update(x, start, step, repeats):
    cuda.atomic.add(x, start + cuda.grid(1) // repeats * step, 1)


@attrs.define
class Operation:
    before: set
    touches: list = attrs.Factory(list)
    """Of (array's number, kind, bytes)."""
    by_thread: object = None


def conflict(one, other):
    return one != other or one == "write"


class Model:
    def __init__(self):
        self.operations, self.waited, self.last = [], set(), {}

    def add(self, stream, touches=(), after=()):
        before = self.waited | set(after)
        for other, number in self.last.items():
            legacy = stream.timeline.legacy
            implicit = legacy in (stream, other) and stream.blocking and other.blocking
            if other is stream or implicit:
                before |= self.through(number)
        self.last[stream] = len(self.operations)
        self.operations.append(Operation(before, list(touches)))
        return self.last[stream]

    def through(self, number):
        return {number} | self.operations[number].before

    def races(self, before, touches):
        return {
            number
            for number, operation in enumerate(self.operations)
            if number not in before
            for array, kind, places in operation.touches
            for own_array, own_kind, own_places in touches
            if array == own_array and conflict(kind, own_kind) and places & own_places
        }


def at(number):
    return lambda: Site.on_host(Span("program", number + 1))


class Program:
    def __init__(self, seed):
        self.random, self.model = random.Random(seed), Model()
        self.device = current_options().device
        self.timeline, self.hazards = self.device.timeline, self.device.hazards
        self.streams, self.events, self.verdicts = [self.timeline.legacy], [], []
        self.arrays = [
            allocate_array(SIZE, np.uint8, None, "C", residence=each, unwritten=False)
            for each in (Residence.DEVICE, Residence.MANAGED)
        ]

    def stream(self):
        if self.random.random() < 0.15:
            self.streams = [self.streams[0], *self.streams[1:][-3:]]
            self.streams.append(self.timeline.stream(self.random.random() < 0.5))
        return self.random.choice(self.streams)

    def start(self, span):
        near = self.random.choice([0, 128, PAGE - 40]) + self.random.choice([0, 0, 1, 4, 7, 100])
        return min(near, SIZE - span) if self.random.random() < 0.6 else self.anywhere(span)

    def anywhere(self, span):
        return self.random.randrange(SIZE - span + 1)

    def extent(self, array):
        choose = self.random.choice
        width, rows, slices = choose([1, 2, 4, 6, 64, 130]), choose([1, 1, 5]), choose([1, 1, 2])
        if self.random.random() < 0.05:
            width, rows, slices = 2 * PAGE + 5, 1, 1
        pitch = width + choose([0, 1, 4, 60])
        slice_pitch = pitch * rows + choose([0, 3])
        places = {z * slice_pitch + y * pitch + x for z, y, x in np.ndindex(slices, rows, width)}
        start, allocation = self.start(max(places) + 1), self.arrays[array]._allocation
        extent = Extent(allocation, start, width, rows, pitch, slices, slice_pitch)
        return extent, {start + place for place in places}

    def judge(self, findings, before, touches):
        racing = self.model.races(before, touches)
        assert bool(findings) == bool(racing)
        self.verdicts.append(bool(racing))
        for finding in findings:
            site = finding.sites[0]
            launched = re.search(r"program:(\d+)", site.action)
            number = (int(launched[1]) if launched else site.line) - 1
            assert finding.kind == "race" and number in racing
            if launched:
                self.check_thread(number, site)

    def check_thread(self, number, site):
        index = int(re.search(r"x\[(\d+)\]", site.action)[1])
        assert self.model.operations[number].by_thread(site.block[0], site.thread[0]) == index

    def launch(self):
        choose, stream, array = self.random.choice, self.stream(), self.random.randrange(2)
        kernel = choose([read, read, write, update])
        dtype = np.dtype(choose(["u4", "u8"] if kernel is update else ["u1", "u2", "u4", "u8"]))
        blocks, threads = choose([1, 2]), choose([1, 7, 32, 70])
        step, repeats = choose([1, 1, 2, 3]), 1 if kernel is write else choose([1, 1, 2, 16])
        size = dtype.itemsize
        start = self.start(blocks * threads * step * size) // size

        def index(block, thread):
            return start + (block * threads + thread) // repeats * step

        places = {index(*t) * size + b for t in np.ndindex(blocks, threads) for b in range(size)}
        touches = [(array, kernel.name, places)]
        number = self.model.add(stream, touches)
        self.model.operations[number].by_thread = index
        args, findings = (self.arrays[array].view(dtype), start, step, repeats), ()
        try:
            run_kernel(
                kernel, blocks, threads, args, current_options(), 0, stream, True, at(number)
            )
        except simwarp.KernelError as error:
            findings = error.findings
        self.judge(findings, self.model.through(number), touches)
        for finding in findings:
            self.check_thread(number, finding.sites[1])

    def copy(self):
        stream, sides, touches = self.stream(), {"read": [], "write": []}, []
        for kind in self.random.choice([["read"], ["write"], ["read", "write"]]):
            extent, places = self.extent(array := self.random.randrange(2))
            sides[kind].append(extent)
            touches.append((array, kind, places))
        number, awaited = self.model.add(stream, touches), self.random.random() < 0.1
        work = self.timeline.issue(stream)
        findings = self.hazards.copy(work, *sides.values(), at(number), awaited)
        self.judge(findings, self.model.through(number), touches)
        if awaited:
            self.timeline.host_waits(work.end)
            self.model.waited |= self.model.through(number)

    def host_access(self):
        (extent, places), kind = self.extent(1), self.random.choice(["read", "write"])
        findings = self.hazards.host_access(extent, kind == "write", at(-1))
        self.judge(findings, self.model.waited, [(1, kind, places)])
        expected = {}
        for page in range(SIZE // PAGE):
            places = set(range(page * PAGE, (page + 1) * PAGE))
            for kind in "write", "read":
                if self.model.races(self.model.waited, [(1, kind, places)]):
                    expected[page] = kind == "read"
        unfinished = vars(self).setdefault("unfinished_runs", {})
        unfinished |= self.hazards.unfinished_changes()
        assert expected == {
            page: written
            for runs in unfinished.values()
            for start, end, written in runs
            for page in range(start // PAGE, end // PAGE)
        }

    def free(self):
        stream = self.stream()
        number, whole = self.model.add(stream), [(0, "write", set(range(SIZE)))]
        allocation = self.arrays[0]._allocation
        findings = self.hazards.free(self.timeline.mark(stream), allocation, at(number))
        self.judge(findings, self.model.through(number), whole)

    def record(self):
        stream, event = self.stream(), Event()
        event.record(stream, timed=False)
        self.events.append((event, self.model.add(stream)))

    def wait_for_event(self):
        if self.events:
            (event, number), stream = self.random.choice(self.events[-3:]), self.stream()
            stream.wait(event)
            self.model.add(stream, after=self.model.through(number))

    def synchronize(self):
        what = self.random.choice(["stream", "stream", "event", "event", "device"])
        if what == "device":
            self.timeline.synchronize()
            self.model.waited = set(range(len(self.model.operations)))
        elif what == "stream":
            (stream := self.stream()).synchronize()
            self.model.waited |= self.model.through(self.model.add(stream))
        elif self.events:
            event, number = self.random.choice(self.events[-3:])
            event.synchronize()
            self.model.waited |= self.model.through(number)

    def run(self):
        steps = self.launch, self.copy, self.host_access, self.record, self.wait_for_event
        for step in self.random.choices([*steps, self.synchronize], [5, 4, 1, 3, 3, 1], k=60):
            step()
        self.free()
        return self.verdicts


@pytest.mark.parametrize("target", ["h100", "mi300x"])
def test_each_verdict_is_the_models(target, monkeypatch):
    verdicts = []
    for seed in range(40):
        monkeypatch.setattr(ledger, "_FEWEST_SWEPT", 2 if seed % 2 else 2048)
        monkeypatch.setattr(ledger, "_CELLS_PER_ENTRY", 1 << 30)
        with simwarp.options(device=simwarp.Device(), target=target):
            verdicts += Program(f"{target} {seed}").run()
    assert 0.15 < np.mean(verdicts) < 0.85
