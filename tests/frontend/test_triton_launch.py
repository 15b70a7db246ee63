"""`simwarp.launch` does what Triton's own launch does. Expected values are read from its source."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import simwarp
from simwarp.device.device_array import to_device

triton = pytest.importorskip("triton")
import triton.language as tl  # noqa: E402


@triton.jit
def add_up(x, out, n, B: tl.constexpr):
    tl.static_assert(B != 16, "too narrow")
    total = 0
    for start in range(0, n, B):
        total += tl.sum(tl.load(x + start + tl.arange(0, B)))
    tl.atomic_add(out, total)


def tuner(sizes=(32, 256), **how):
    return triton.autotune([triton.Config({"B": size}) for size in sizes], ["n"], **how)(add_up)


def total(kernel, place=np.asarray, start=0, n=1024, **options):
    out = place(np.full(1, start, np.int32))
    simwarp.launch(kernel, 1, None, (np.ones(n, np.int32), out, n), **options)
    return out[0]


@pytest.mark.parametrize("sizes", [(32, 256), (256, 32), (16, 32, 256)], ids=str)
def test_autotune_takes_the_config_of_fewest_cycles_that_compiles(sizes):
    """Each round of the loop waits for a load, so the wider block is the faster."""
    tuned = tuner(sizes, reset_to_zero=["out"])
    assert total(tuned) == 1024 and tuned.best_config.kwargs == {"B": 256}


def test_an_estimate_tunes_and_leaves_the_arrays_and_the_later_tuning_alone():
    tuned, out = tuner(reset_to_zero=["out"]), np.full(1, 5, np.int32)
    simwarp.estimate(tuned, 1, None, (np.ones(1024, np.int32), out, 1024))
    assert out[0] == 5 and tuned.best_config.kwargs == {"B": 256}
    assert total(tuned, start=5) == 1024


@pytest.mark.parametrize("place", [np.asarray, to_device])
def test_candidates_write_what_they_write_on_a_gpu(place):
    assert total(tuner(reset_to_zero=["out"]), place, 5) == 1024
    assert total(tuner(restore_value=["out"]), place, 5) == 1029
    forgetful = tuner()
    assert total(forgetful, place) > 1024
    assert total(forgetful, place) == 1024  # it is tuned now


def test_a_candidate_that_is_not_the_fastest_is_checked_too():
    with pytest.raises(simwarp.KernelError, match="out-of-bounds"):
        total(tuner(), n=32)


def test_a_pruned_config_is_not_run():
    def narrow_enough(configs, named, **_):
        return [config for config in configs if config.kwargs["B"] <= named["n"]]

    how = {"prune_configs_by": {"early_config_prune": narrow_enough}, "reset_to_zero": ["out"]}
    assert total(tuner((256, 32), **how), n=32) == 32


def test_autotune_passes_over_what_is_refused_and_says_so(capsys):
    configs = [triton.Config({"B": 256}, num_ctas=2), triton.Config({"B": 32})]
    assert total(triton.autotune(configs, [], reset_to_zero=["out"])(add_up), target="b200") == 1024
    assert "passes over a config of add_up: num_ctas" in capsys.readouterr().err


def test_autotune_starts_no_candidate_that_would_exceed_its_work(capsys):
    work = simwarp.launch(add_up, 1, None, (np.ones(1024, "i4"), np.zeros(1, "i4"), 1024, 32))
    tuned = tuner((32, 32, 256), reset_to_zero=["out"])
    tuned.configs[1].num_stages = 2
    assert total(tuned, max_work=work.warp_instructions * 5 // 2) == 1024
    assert tuned.best_config.kwargs == {"B": 32} and "first 2 of" in capsys.readouterr().err


def test_hooks_see_the_arguments_as_they_were_given():
    seen, kernel = [], triton.jit(add_up.fn)
    kernel.add_pre_run_hook(lambda x, out, *_, **__: out.fill(7))
    config = triton.Config({"B": 32}, pre_hook=lambda named: seen.append(named["x"].shape))
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.launch_exit_hook = lambda about: seen.append(about.get()["name"])
        assert total(triton.autotune([config], [])(kernel)) == 1031
    assert seen == [(1024,), "add_up"]


@triton.jit
def ask(out):
    tl.store(out, tl.target_info.is_cuda())
    tl.store(out + 1, tl.target_info.cuda_capability_geq(9, 0))
    tl.store(out + 2, tl.target_info.cuda_capability_geq(10, 0))


@pytest.mark.parametrize(("target", "answers"), [("h100", [1, 1, 0]), ("b200", [1, 1, 1])])
def test_a_kernel_knows_its_target(target, answers):
    out = np.zeros(3, np.int32)
    simwarp.launch(ask, 1, None, (out,), target=target)
    assert out.tolist() == answers


def test_an_empty_grid_does_nothing():
    report = simwarp.launch(ask, (2, 0), None, (np.zeros(0, np.int32),))
    assert (report.grid, report.warp_instructions) == ((2, 0, 1), 0)


def test_a_cooperative_grid_must_be_resident():
    with pytest.raises(simwarp.LaunchError, match="resident"):
        simwarp.launch(ask, 9999, None, (np.zeros(3, np.int32), {"launch_cooperative_grid": True}))


def test_a_failed_static_assertion_has_its_line():
    with pytest.raises(simwarp.CompileError, match=r"too narrow\n.*static_assert"):
        total(tuner([16]))


def test_other_threads_keep_their_own_driver():
    def target_elsewhere(*_, **__):
        with ThreadPoolExecutor(1) as pool:
            seen.append(pool.submit(tl.target_info.current_target).result())
        seen.append(tl.target_info.current_target())

    seen, before, kernel = [], tl.target_info.current_target(), triton.jit(ask.fn)
    kernel.add_pre_run_hook(target_elsewhere)
    simwarp.launch(kernel, 1, None, (np.zeros(3, np.int32),), target="b200")
    assert seen[0] == before and seen[1].arch == 100 and not kernel.device_caches


def test_it_needs_no_pytorch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")
    script = tmp_path / "alone.py"
    script.write_text(
        "import numpy as np, simwarp, triton, triton.language as tl\n"
        "@triton.autotune([triton.Config({}, num_warps=w) for w in (1, 2)], [])\n"
        "@triton.jit\ndef put(out):\n    tl.store(out, 3)\n"
        "simwarp.launch(put, 1, None, (out := np.zeros(1),))\nprint(out)\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "[3.]\n"
