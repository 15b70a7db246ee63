"""Random programs of accesses and barriers, judged by the checker and by plain vector clocks."""

import random

import numpy as np
import pytest

from simwarp import cuda
from tests.support.findings import kinds_of

BLOCKS, THREADS, STEPS, WORDS = 2, 64, 14, 64
NOTHING, READ, WRITE, ADD, READ_BYTE, WRITE_BYTE, BARRIER, SYNCWARP = range(8)


def make_kernel(in_shared):
    @cuda.jit
    def play(script, given, out):
        words = cuda.shared.array(WORDS, np.int32) if in_shared else given
        if in_shared:
            words[cuda.threadIdx.x] = 0
            cuda.syncthreads()
        octets, total = words.view(np.uint8), 0
        for step in range(STEPS):
            action, place = script[step, cuda.grid(1), 0], script[step, cuda.grid(1), 1]
            if action == READ:
                total += words[place // 4]
            elif action == WRITE:
                words[place // 4] = step
            elif action == ADD:
                cuda.atomic.add(words, place // 4, 1)
            elif action == READ_BYTE:
                total += octets[place]
            elif action == WRITE_BYTE:
                octets[place] = step
            elif action == BARRIER:
                cuda.syncthreads()
            elif action == SYNCWARP:
                cuda.syncwarp(place)
        out[cuda.grid(1)] = total

    return play


def random_script(rng, width_choices):
    script = np.zeros((STEPS, BLOCKS * THREADS, 2), np.int64)
    threads = rng.sample(range(rng.choice([4, 32, 64, 128])), rng.randint(2, 4))
    places = [rng.choice([0, 4, 132]) + rng.randrange(4) for _ in range(2)]
    for step in script:
        draw = rng.random()
        if draw < 0.2:
            step[:, 0] = BARRIER
        elif draw < 0.5:
            width = rng.choice(width_choices)
            step[:, 0] = SYNCWARP
            step[:, 1] = (1 << width) - 1 << np.arange(len(step)) % 32 // width * width
        else:
            action = rng.choice([READ, READ, READ, READ_BYTE, ADD, WRITE, WRITE_BYTE])
            for thread in rng.sample(threads, 2 if action in (READ, ADD) else 1):
                step[thread] = action, rng.choice(places)
    return script


def has_race(script, in_shared):
    count = BLOCKS * THREADS
    clocks, past = np.eye(count, dtype=int), []
    for step in script:
        if step[0, 0] >= BARRIER:
            size = THREADS if step[0, 0] == BARRIER else int(step[0, 1]).bit_count()
            merged = clocks.reshape(-1, size, count).max(axis=1)
            clocks = merged.repeat(size, axis=0) + np.eye(count, dtype=int)
            continue
        for thread in np.flatnonzero(step[:, 0]):
            action, place = step[thread]
            touched = {place} if action >= READ_BYTE else set(range(place & -4, (place & -4) + 4))
            for other, time, earlier, its in past:
                apart = in_shared and other // THREADS != thread // THREADS
                both = {action, earlier}
                harmless = both == {ADD} or both <= {READ, READ_BYTE}
                if touched & its and not (apart or harmless) and clocks[thread, other] < time:
                    return True
            past.append((thread, clocks[thread, thread], action, touched))
    return False


@pytest.mark.parametrize("in_shared", [True, False], ids=["shared", "global"])
@pytest.mark.parametrize("widths", [[32], [2, 4, 16, 32]], ids=["whole warps", "tiles"])
def test_the_verdicts_agree(in_shared, widths):
    kernel, rng, racy, missed = make_kernel(in_shared), random.Random(1), 0, 0
    for seed in range(600):
        script = random_script(rng, widths)
        arrays = script, np.zeros(WORDS, np.int32), np.zeros(BLOCKS * THREADS)
        kinds = set(kinds_of(kernel, BLOCKS, THREADS, *arrays, seed=seed))
        expected = has_race(script, in_shared)
        assert kinds <= ({"race"} if expected else set())
        racy, missed = racy + expected, missed + (expected and not kinds)
    assert 100 < racy < 550
    assert missed == 0
