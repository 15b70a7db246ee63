import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import simwarp
from tests.support.snippets import ptx_kernel

ADD = "red.add.u32 [%mine], 1;"
EXECUTORS = {
    "threads": lambda: ThreadPoolExecutor(2),
    "processes": lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
}


def sweep_shapes(**options):
    out = np.zeros(64, np.int32)
    over = {"grid": [1, 3], "block": [32, 64, 96, 4096]}
    table = simwarp.sweep(
        ptx_kernel(ADD), 1, 1, (out,), over=over, result=lambda x: int(x.sum()), **options
    )
    assert not out.any()
    return table


def assert_shapes_right(table):
    assert [row.result for row in table] == [32, 64, None, None, 96, 192, None, None]
    errors = [type(None), type(None), simwarp.KernelError, simwarp.LaunchError]
    assert [type(row.error) for row in table] == 2 * errors
    assert table[2].report.block == (96, 1, 1) and table[3].report is None


def test_every_point_runs_on_its_own_copy_and_failures_keep_their_rows():
    table = sweep_shapes()
    assert_shapes_right(table)
    assert table.as_dicts()[5]["grid"] == 3
    assert "LaunchError: block is 4096" in str(table)


@pytest.mark.parametrize("kind", EXECUTORS)
def test_any_executor_gives_the_same_table(kind):
    with EXECUTORS[kind]() as executor:
        assert_shapes_right(sweep_shapes(executor=executor))


def test_constants_targets_and_seeds_are_axes():
    table = simwarp.sweep(
        lambda point: ptx_kernel(f"st.u32 [%mine], {point['VALUE']};"),
        1,
        lambda point: point["VALUE"],
        lambda point: (np.zeros(8, np.int32),),
        over={"VALUE": [2, 5], "target": ["h100", "b200"], "seed": range(2)},
        result=np.sum,
    )
    assert [row.result for row in table] == [4] * 4 + [25] * 4
    assert [row.report.target.name for row in table] == ["h100", "h100", "b200", "b200"] * 2


@pytest.mark.parametrize(
    ("over", "words"),
    [
        ({"blok": [1]}, "nothing reads"),
        ({"target": "h100"}, "list of values"),
        ({"seed": []}, "no values"),
        ({"seed": range(10**12)}, "at most"),
    ],
)
def test_a_bad_axis_is_named(over, words):
    with pytest.raises(simwarp.LaunchError, match=words):
        simwarp.sweep(ptx_kernel(ADD), 1, 1, (np.zeros(4),), over=over)


def test_a_dask_cluster_loses_no_result_when_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    marker, parent = tmp_path / "killed", os.getpid()

    def arguments(point):
        if point["grid"] == 6 and os.getpid() != parent and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return (np.zeros(32, np.int32),)

    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        over = {"grid": range(1, 13)}
        table = simwarp.sweep(
            ptx_kernel(ADD), 1, 32, arguments, over=over, result=np.sum, executor=client
        )
    assert marker.exists()
    assert [(row.result, row.error) for row in table] == [(32 * n, None) for n in range(1, 13)]
