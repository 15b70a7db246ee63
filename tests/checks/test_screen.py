"""The screen, on one worker and on several, against the full checker."""

import random
import subprocess
import sys
import threading
from functools import partial

import loky
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.checks import units
from simwarp.checks.screen import Screen
from simwarp.device import screening
from simwarp.engine.drive import Drive, StepsPerBlock
from tests.checks import test_against_vector_clocks as scripts
from tests.support import random_handovers
from tests.support.findings import findings_of
from tests.support.random_accesses import random_kernel

FULL, ONE, THREE = "the full checker", 1, 3


class Ways:
    """Launches in each way, whatever the launch's size, and counts what the screen clears."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self.cleared = monkeypatch, []
        finish = Screen.finish

        def noting(screen, fatal):
            found = finish(screen, fatal)
            self.cleared.append(len(screen._workers))
            return found

        monkeypatch.setattr(Screen, "finish", noting)

    def options(self, way):
        self._monkeypatch.setattr(screening, "LEAST_STEPS", 1 << 62 if way is FULL else 1)
        screening._histories.clear()
        self.cleared.clear()
        return simwarp.options(workers=1 if way is FULL else way, device=simwarp.Device())

    def agree(self, run):
        """Gives what `run` does in all the ways, and on how many workers each was cleared."""
        outcomes, cleared = [], []
        for way in FULL, ONE, THREE:
            with self.options(way):
                outcomes.append(run())
            cleared += self.cleared
        assert outcomes[1] == outcomes[0]
        assert outcomes[2] == outcomes[0]
        return outcomes[0], cleared


@pytest.fixture
def ways(monkeypatch):
    return Ways(monkeypatch)


def launching(kernel, grid, block, make_arrays, **options):
    def run():
        arrays = make_arrays()
        findings = findings_of(kernel, grid, block, *arrays, **options)
        with simwarp.options(check=False):
            on_host = [a if isinstance(a, np.ndarray) else a.copy_to_host() for a in arrays]
        return findings, [array.tobytes() for array in on_host]

    return run


def arrays_for(made, seed):
    out = made.blocks * made.threads
    return (
        np.arange(made.threads, dtype=np.uint32),
        np.arange(made.words, dtype=np.uint32),
        np.zeros(64, np.uint32),
        cuda.device_array(out, np.uint32) if seed % 2 else np.zeros(out, np.uint32),
    )


def hold_random_kernels(ways, seeds):
    pytest.importorskip("cuda.bindings.nvrtc")
    faulty = 0
    for seed in seeds:
        made = random_kernel(seed)
        arrays = partial(arrays_for, made, seed)
        kernel = simwarp.load_source(made.source)["play"]
        for options in {}, {"check": "compiled", "seed": seed}:
            run = launching(kernel, made.blocks, made.threads, arrays, **options)
            (findings, _), cleared = ways.agree(run)
            assert made.fault or not findings, made.source
            assert cleared == ([] if findings else [1, min(3, made.blocks)]), made.source
        faulty += bool(findings)
    assert len(seeds) / 5 < faulty < len(seeds) * 0.8


def test_random_kernels_give_the_same_findings_and_bits(ways):
    hold_random_kernels(ways, range(8))


@pytest.mark.slow
def test_many_more_random_kernels_do(ways):
    hold_random_kernels(ways, range(8, 60))


def hold_random_handovers(ways, seeds, monkeypatch):
    """Only `counts` is small. The screen cannot clear data that is handed over in `g`."""
    pytest.importorskip("cuda.bindings.nvrtc")
    monkeypatch.setattr("simwarp.checks.screen._SMALL_BYTES", 256)
    for seed in seeds:
        made = random_handovers.random_kernel(seed)
        kernel, arrays = simwarp.load_source(made.source)["play"], partial(arrays_for, made, seed)
        for options in {}, {"check": "compiled"}, {"seed": seed + 1}:
            run = launching(kernel, made.blocks, made.threads, arrays, **options)
            (findings, _), cleared = ways.agree(run)
            assert bool(findings) == bool(made.fault), made.source
            if findings or "g + i" in made.source or "g[b]" in made.source:
                assert not cleared, made.source
            elif "seed" not in options:  # with which a block may have to wait for another
                assert cleared == [1, 3 if "cp.async" in made.source else 1], made.source


def test_so_do_kernels_with_fences_and_asynchronous_copies(ways, monkeypatch):
    hold_random_handovers(ways, range(4), monkeypatch)


@pytest.mark.slow
def test_so_do_many_more_of_those(ways, monkeypatch):
    hold_random_handovers(ways, range(4, 80), monkeypatch)


@pytest.mark.parametrize("target", ["h100", "mi300x"])
@pytest.mark.parametrize("in_shared", [True, False], ids=["shared", "global"])
def test_random_scripts_of_single_threads_give_the_same_findings(ways, in_shared, target):
    kernel, rng, clean = scripts.make_kernel(in_shared), random.Random(2), 0
    threads = scripts.BLOCKS * scripts.THREADS
    for seed in range(60):
        script = scripts.random_script(rng, [32] if seed % 4 else [4, 32])
        if target == "mi300x":
            script[script[:, 0, 0] == scripts.SYNCWARP, :, 1] = -1
            if seed % 3 == 0:  # lockstep gives no order to two lanes of one instruction
                script[:, 1::2] = script[:, ::2]

        def arrays(script=script):
            return script, np.zeros(scripts.WORDS, np.int32), np.zeros(threads)

        shape = scripts.BLOCKS, scripts.THREADS
        (findings, _), cleared = ways.agree(launching(kernel, *shape, arrays, target=target))
        assert not (findings and cleared)
        assert findings or cleared == [1, 2] or seed % 4 == 0  # it knows no partial syncwarp
        clean += bool(cleared)
    assert 5 < clean < 58


@cuda.jit
def blur(x, picks, out):
    i = cuda.grid(1)
    if 0 < i < len(x) - 1:
        total = x[i - 1] + x[i] + x[i + 1]
        out[i] = total + x[picks[i]]


@cuda.jit
def poke(x, place):
    x[place] = 1


@pytest.mark.parametrize("seed", [0, 4])
def test_races_between_streams_name_the_same_threads(ways, seed):
    """Many blocks read each element, and the ledger keeps one of them."""
    picks = np.random.default_rng(0).integers(0, 600, 4096)

    def run():
        first, second, found = cuda.stream(), cuda.stream(), []
        x, out = (cuda.to_device(np.ones(4096, np.float32)) for _ in range(2))
        on_device = cuda.to_device(picks)
        with simwarp.options(seed=seed):
            blur[64, 64, first](x, on_device, out)
        cleared = list(ways.cleared)
        for array in x, out:
            for place in (1, 63, 64, 128, 599, 2048, 4094):
                with pytest.raises(simwarp.KernelError) as error:
                    poke[1, 1, second](array, place)
                found += error.value.findings
        with pytest.raises(simwarp.KernelError) as error:
            blur[64, 64, cuda.stream()](out, on_device, x)
        ways.cleared[:] = cleared
        return [*found, *error.value.findings]

    _, cleared = ways.agree(run)
    assert cleared == [1, 1 if seed else 3]


@cuda.jit
def add_one(x, stride, clash):
    i = cuda.grid(1)
    x[i * stride] += 1
    if i == clash:
        x[0] += 1


@pytest.mark.parametrize("stride", [1, 2048], ids=["copied whole", "copied by page"])
@pytest.mark.parametrize("clash", [-1, 1000])
def test_a_doubted_run_leaves_no_trace(ways, stride, clash):
    def run():
        x = np.zeros(1024 * stride, np.int32)
        return findings_of(add_one, 32, 32, x, stride, clash), x[::stride].tolist(), x.sum()

    (findings, values, total), cleared = ways.agree(run)
    assert bool(findings) == (clash > 0) != bool(cleared)
    assert values == [1 + (clash > 0)] + [1] * 1023
    assert total == sum(values)


@cuda.jit
def count(out, rounds):
    for i in range(rounds if cuda.blockIdx.x == 5 else 1):
        out[cuda.grid(1)] += i


@pytest.mark.parametrize("limit", [20_000, StepsPerBlock(20_000)], ids=["in all", "for a block"])
def test_several_workers_stop_where_one_does(ways, limit):
    def run():
        return findings_of(count, 4096, 1, np.zeros(4096), 30_000, max_steps=limit)

    findings, _ = ways.agree(run)
    assert [finding.kind for finding in findings] == ["max-steps"]


def test_only_a_large_launch_is_screened_and_by_default_on_every_core(ways, monkeypatch):
    """Under pytest-xdist, on this process's share of them."""
    monkeypatch.setattr(loky, "cpu_count", lambda: 4)
    for blocks, processes, cleared in (4, 1, []), (8192, 1, [4]), (8192, 2, [2]), (8192, 5, [1]):
        monkeypatch.setenv("PYTEST_XDIST_WORKER_COUNT", str(processes))
        ways.cleared.clear()
        x = np.zeros(blocks * 256, np.int32)
        simwarp.launch(add_one, blocks, 256, (x, 1, -1))
        assert (x == 1).all()
        assert ways.cleared == cleared


def test_cores_can_be_counted_while_python_exits():
    script = (
        "import atexit, simwarp.device.screening as s; atexit.register(lambda: print(s._cores()))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("1", "")


def test_a_launch_with_an_allowed_race_is_screened_only_once(monkeypatch):
    runs, start = [], Screen.__init__
    monkeypatch.setattr(Screen, "__init__", lambda *args: runs.append(start(*args)))
    for _ in range(3):
        x = np.zeros(2048, np.int32)
        simwarp.launch(add_one, 64, 32, (x, 1, 1000), allow="race", workers=2)
        assert x.sum() == 2049
    assert len(runs) == 1


@cuda.jit
def copy_unwritten(out):
    tile = cuda.shared.array(32, np.int32)
    if cuda.blockIdx.x == 1:
        out[cuda.threadIdx.x, 1] = tile[cuda.threadIdx.x] + 1


def test_a_worker_that_cannot_load_a_part_of_the_checker_clears_nothing(monkeypatch):
    load = units.entry_points

    def failing(*names):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError
        return load(*names)

    monkeypatch.setattr(units, "entry_points", failing)
    units.lazy().entries[:] = [0] * len(units.lazy().entries)
    found = findings_of(copy_unwritten, 2, 32, np.zeros((32, 2), np.int32), workers=2)
    assert [finding.kind for finding in found] == ["uninitialized"]


@cuda.jit
def shift(x, out):
    out[cuda.grid(1)] = x[cuda.grid(1)]


@pytest.mark.parametrize("seed", [0, 4])
def test_a_run_that_is_undone_keeps_what_the_host_changed_too_soon(ways, seed):
    def run():
        x, out, stream = cuda.pinned_array(128, np.int32), cuda.device_array(128), cuda.stream()
        x[:] = 0
        shift[4, 32, stream](x, out)
        x[3] = 1
        with simwarp.options(seed=seed), pytest.raises(simwarp.KernelError) as error:
            shift[4, 32, stream](x, out)
        return [finding.message for finding in error.value.findings]

    (message,), _ = ways.agree(run)
    assert "write of x[3] by the host" in message


INDIRECT = """extern "C" __global__ void add_one(int** table) {
    table[0][blockIdx.x * blockDim.x + threadIdx.x] += 1;
}"""


def test_memory_that_two_workers_reach_through_a_pointer_is_put_back(ways, monkeypatch):
    """With a seed, the ledger turns several workers away when the first of them comes to it."""
    pytest.importorskip("cuda.bindings.nvrtc")
    kernel, work, turn = simwarp.load_source(INDIRECT)["add_one"], Drive._work, threading.Lock()

    def one_after_another(drive, *args, **kwargs):
        with turn:
            drive._cancelled = False
            work(drive, *args, **kwargs)

    monkeypatch.setattr(Drive, "_work", one_after_another)

    def run():
        x = cuda.to_device(np.zeros(96, np.int32))
        poke[1, 1, cuda.stream()](cuda.device_array(1), 0)  # unfinished, so the ledger watches
        with simwarp.options(seed=4):
            kernel[3, 32, cuda.stream()](np.array([x.address]))
        cuda.synchronize()
        return x.copy_to_host().tolist()

    assert ways.agree(run)[0] == [1] * 96
