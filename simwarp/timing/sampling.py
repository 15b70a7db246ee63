"""Chooses the blocks that an estimate times, and carries their time over to the whole grid.

Untimed runs of scattered blocks tell how many instructions the grid has. A timed run of whole
waves, on the whole machine, tells what an instruction costs. Here a block stands for a cluster.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import LaunchError

Blocks = NDArray[np.int64]

_LEAST_WORK, _USUAL_WORK, _MOST_WORK = 8 << 20, 32 << 20, 64 << 20
"""Machine instructions to time. A launch with under the first is timed whole."""
_COUNTABLE_WORK = 10**15
"""With more, the scaled counts could overflow."""
_SURVEYS = 8
"""Independent ones, whose spread is the error."""
_CLOSE_ENOUGH = 0.02
_ALIKE = 0.01
_FEWEST_PROBED, _MOST_PROBED = 64, 256
_SHARED_OUT = 0.75
"""Blocks that together do under this part of what they do apart take their work from a queue."""
_RUNS_IN_A_WAVE = 8
_UNEVEN_WAVES = 16
"""So many even out what slow blocks each multiprocessor gets."""
_LEAST_ERROR, _LEAST_ERROR_IF_CUT = 0.02, 0.05


@attrs.frozen(eq=False)
class Sample:
    blocks: Blocks
    """In the order in which they start."""
    wave: int
    """So many are resident at once."""
    grid_blocks: int
    grid_work: float
    work_error: float
    """Two standard errors of `grid_work`, as a part of it."""
    are_alike: bool
    most_work: int
    """If not 0, the blocks are so long that the timed run ends after this much."""


@attrs.frozen
class Extrapolation:
    cycles: int
    """Without the launch's overhead."""
    scale: float
    """Of the counts."""
    error: float
    """As a part of the cycles."""


def _spread(blocks: int, count: int, seed: int) -> Blocks:
    """One at random from each of `count` equal parts of the grid."""
    edges = np.array([blocks * n // count for n in range(count + 1)])
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:])


def _in_runs(blocks: int, count: int, length: int) -> Blocks:
    """Runs of neighbours, which share what the caches hold, from the first block to the last."""
    runs = -(-count // length)
    skipped = [(blocks - count) * run // max(runs - 1, 1) for run in range(runs)]
    return np.asarray(np.arange(count) + np.repeat(skipped, length)[:count], np.int64)


class _Survey(NamedTuple):
    work: float
    error: float
    are_alike: bool


def _survey(run: Callable[[Blocks], float], blocks: int) -> _Survey | None:
    """None if the blocks share the work out among themselves, so that no sample can stand for
    them."""
    count, spent = 1, 0.0
    once = cache(lambda numbers: run(np.array(numbers)))

    def work_of(chosen: Blocks) -> float:
        return once(tuple(chosen.tolist()))

    while True:
        chosen = [_spread(blocks, count, seed) for seed in range(_SURVEYS)]
        each = np.array([work_of(one) for one in chosen]) / count
        spent += each.sum() * count
        mean, error = each.mean(), 2 * each.std(ddof=1) / np.sqrt(_SURVEYS) / max(each.mean(), 1)
        if count == 1 and blocks > 1:
            pair = _spread(blocks, 2, 0)
            if work_of(pair) < _SHARED_OUT * sum(work_of(pair[n : n + 1]) for n in range(2)):
                return None
        is_sure = error <= _CLOSE_ENOUGH and (count >= 64 or spent > _LEAST_WORK)
        if is_sure or spent > _MOST_WORK:
            return _Survey(mean * blocks, error, error * np.sqrt(_SURVEYS * count) <= 2 * _ALIKE)
        if 4 * count * _SURVEYS >= blocks:
            return _Survey(work_of(np.arange(blocks)), 0.0, error <= _ALIKE)
        count *= 4


def _survey_in_order(work_of: Callable[[Blocks], float], blocks: int, wave: int) -> _Survey | None:
    if blocks <= 3 * wave:
        return None
    one, two = (work_of(np.arange(waves * wave)) for waves in (1, 2))
    if two < _SHARED_OUT * 2 * one:
        return None
    return _Survey(two * blocks / (2 * wave), _LEAST_ERROR_IF_CUT + abs(two / (2 * one) - 1), True)


def choose(
    work_of: Callable[[Blocks], float], blocks: int, wave: int, in_order: bool
) -> Sample | None:
    """None if all should be timed. `work_of` runs blocks, and counts their machine instructions.
    `in_order`: a block may wait for those before it."""
    surveyed = _survey_in_order(work_of, blocks, wave) if in_order else _survey(work_of, blocks)
    if surveyed is None:
        return None
    work, error, are_alike = surveyed
    if work <= _LEAST_WORK:
        return None
    if work > _COUNTABLE_WORK:
        raise LaunchError(
            f"the launch has about {work:.0e} instructions; an estimate's limit is "
            f"{_COUNTABLE_WORK:.0e}"
        )
    each, limit = work / blocks, int(np.clip(work / 4, _LEAST_WORK, _MOST_WORK))
    wanted = np.clip(work / 8, _LEAST_WORK, _USUAL_WORK) * (1 if are_alike else 2)
    waves = max(int(wanted / each / wave), 2 if are_alike else 4)
    count = min(waves * wave + blocks % wave, blocks)  # its last wave is as full as the grid's
    is_cut = are_alike and count * each > limit + wanted / 2
    if count == blocks and not is_cut:
        return None
    length = count if in_order or is_cut else wave if are_alike else wave // _RUNS_IN_A_WAVE
    chosen = _in_runs(blocks, count, max(length, 1))
    return Sample(chosen, wave, blocks, work, error, bool(are_alike), int(limit * is_cut))


def probe(sample: Sample) -> Sample:
    """A few blocks from all over the grid, whose patterns of access the sample's should equal."""
    blocks = sample.grid_blocks
    each = sample.most_work // min(sample.wave, blocks) or sample.grid_work / blocks
    count = min(int(np.clip(_LEAST_WORK / 4 / each, _FEWEST_PROBED, _MOST_PROBED)), blocks)
    count = min(count, sample.wave) if sample.most_work else count
    most_work = int(count * each) if sample.most_work else 0  # each gets as far as the sample's
    chosen = _spread(blocks, count, _SURVEYS)
    return attrs.evolve(sample, blocks=chosen, wave=1, are_alike=False, most_work=most_work)


def scattered(sample: Sample) -> Sample:
    """For blocks that have turned out to differ."""
    blocks, wave = sample.grid_blocks, sample.wave
    if sample.most_work:  # only the first of them start
        chosen = np.random.default_rng(0).permutation(_spread(blocks, len(sample.blocks), 0))
    else:
        waves = int(np.clip(_MOST_WORK * blocks / sample.grid_work / wave, 4, _UNEVEN_WAVES))
        count = min(max(len(sample.blocks), waves * wave + blocks % wave), blocks)
        chosen = _spread(blocks, count, 0)
    return attrs.evolve(sample, blocks=chosen, are_alike=False)


def from_waves(sample: Sample, cycles: int, work: int, ends: Blocks) -> Extrapolation:
    """`ends` are the cycles at which the timed blocks ended, in order."""
    scale = float(sample.grid_work / max(work, 1))
    if sample.are_alike:  # the first waves meet cold caches, so the later ones set the pace
        waves = np.diff(ends[sample.wave - 1 :: sample.wave], prepend=0)
        half = len(waves) // 2
        pace, earlier = waves[half:].mean(), waves[half // 2 : half].mean()
        steady, doubt = pace * len(ends) / sample.wave, abs(earlier / max(pace, 1) - 1) / 2
        # The others are as many as they are, even if the timed ones did more or less than foreseen.
        others = sample.grid_blocks / len(ends) - 1
        surprise = abs(scale / (others + 1) - 1)
        doubt, scale = doubt + surprise, 1 + others * scale / (others + 1)
    else:  # the machine is half empty while the last wave ends
        steady = (ends[-1] + ends[-sample.wave]) / 2
        doubt, others = ends[-1] / steady - 1, max(scale - 1, 0)
    rest = others * steady
    error = (_LEAST_ERROR + doubt) * rest / (cycles + rest) + sample.work_error
    return Extrapolation(round(cycles + rest), scale, float(error))


def from_a_start(
    sample: Sample, pace: float, work: int, busy: float, multiprocessors: float
) -> Extrapolation:
    """`pace` is the cycles for an instruction with the machine full. A multiprocessor that is
    `busy` all the time takes as long as it has blocks; an idle one, as long as it has waves."""
    blocks = sample.grid_blocks

    def rounded_up(together: float) -> float:
        return float(np.ceil(blocks / together) * min(together, blocks) / blocks)

    by_blocks, by_waves = rounded_up(multiprocessors), rounded_up(sample.wave)
    tail = busy * by_blocks + (1 - busy) * by_waves
    error = _LEAST_ERROR_IF_CUT + (max(by_blocks, by_waves) - 1) / 2 + sample.work_error
    cycles, scale = pace * sample.grid_work * tail, sample.grid_work / work
    return Extrapolation(round(cycles), float(scale), float(error))
