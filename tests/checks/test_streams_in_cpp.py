"""Races between streams in C++ kernels, and the protocols that are none."""

from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.device.binding import RawParameters
from simwarp.device.hazards import Extent, python_caller
from simwarp.device.host_memory import allocation_of
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options

pytest.importorskip("cuda.bindings.nvrtc")
SOURCE = Path(__file__).with_name("streams.cu")


@pytest.fixture(scope="module")
def module():
    return simwarp.load(SOURCE)


@pytest.fixture(autouse=True)
def device():
    with simwarp.options(device=(fresh := simwarp.Device())):
        yield fresh


def zeros(size=32):
    return cuda.to_device(np.zeros(size, np.int32))


def marks(finding):
    """The comment on the line of each site."""
    spans = [(site.span, *site.callers)[-1] for site in finding.sites if site.block]
    return [span.text.rpartition("// ")[2] for span in spans]


def side_by_side(module, *launches, threads=32):
    try:
        for name, *args in launches:
            module[name][1, threads, cuda.stream()](*args)
    except simwarp.KernelError as error:
        assert {finding.kind for finding in error.findings} == {"race"}
        return [marks(finding) for finding in error.findings]
    return []


@pytest.mark.parametrize("reader", ["consume", "follow", "stage", "drop"])
@pytest.mark.parametrize("reader_first", [False, True])
def test_each_way_to_read_races_with_a_write(module, reader, reader_first):
    x, y = zeros(), zeros()
    rows = cuda.to_device(np.array([x.address], np.uint64))
    arguments = {"follow": (rows, y), "drop": (x,)}.get(reader, (x.address, y))
    launches = [("produce", x), (reader, *arguments)][:: -1 if reader_first else 1]
    assert side_by_side(module, *launches) == [[name for name, *_ in launches]]


def test_a_modules_variable(module):
    assert side_by_side(module, ("set_table",), ("get_table", zeros())) == [
        ["set_table", "get_table"]
    ]


def test_a_copy_to_a_constant(module, device):
    constant, x = Extent(allocation_of(module.symbol("factor")), 0, 4), zeros()
    module["scale"][1, 32, cuda.stream()](x)
    work = device.timeline.issue(device.timeline.stream())
    (finding,) = device.hazards.copy(work, [], [constant], python_caller())
    assert marks(finding) == ["scale"]
    assert "write of factor[0] in" in finding.message and "constant memory" in finding.message


def test_atomics_of_the_devices_scope_do_not_race(module):
    total = zeros(1)
    names = "add", "add_by_swaps", "add_in_system", "add_by_swaps", "add"
    assert side_by_side(module, *((name, total) for name in names)) == []
    assert total[0] == 5 * 32


def test_atomics_of_a_blocks_scope_do(module):
    total = zeros(1)
    assert side_by_side(module, ("add_in_block", total), ("add", total)) == [
        ["add_in_block", "add"]
    ]


@pytest.mark.parametrize(
    "names",
    [("send_volatile", "receive_volatile"), ("send_release", "receive_release"), ("locked",) * 2],
)
def test_a_protocol_between_kernels_is_no_race(module, names):
    x, flag = zeros(1), zeros(1)
    assert side_by_side(module, *((name, x, flag) for name in names), threads=1) == []
    assert x[0] == 8


def test_a_copy_that_reads_a_flag_may_go_on_to_the_data(module):
    x, flag, polling = zeros(1), zeros(1), cuda.stream()
    module["send_volatile"][1, 1, cuda.stream()](x, flag)
    with pytest.raises(simwarp.KernelError):
        x.getitem(0, polling)
    assert (flag.getitem(0, polling), x.getitem(0, polling)) == (1, 7)


@pytest.mark.parametrize(
    ("name", "arguments", "races"),
    [("add", 1, True), ("add_in_system", 1, False), ("send_volatile", 2, True)],
)
def test_what_the_host_may_read_without_a_wait(module, device, name, arguments, races):
    arrays = [cuda.managed_array(1, np.int32) for _ in range(arguments)]
    module[name][1, 1](*arrays)
    first = Extent(allocation_of(arrays[0]), 0, 4)
    assert bool(device.hazards.host_access(first, False, python_caller())) == races


def test_a_programs_pointers_have_their_names_and_their_restrict(module):
    def launch(name, *arrays):
        raw = RawParameters(np.array([array.address for array in arrays], np.uint64))
        stream = current_options().device.timeline.stream()
        run_kernel(module[name], 1, 32, raw, current_options(), stream=stream)

    x, y, z = zeros(64), zeros(64), zeros()
    launch("shift", x, x[32:])
    with pytest.raises(simwarp.KernelError, match=r"from and to alias at from\[31\]"):
        launch("shift", y, y[31:])
    with pytest.raises(simwarp.KernelError, match=r"read of x\[31\] in stream 3"):
        launch("consume", y, z)


def test_order_passes_along_a_relay_of_flags(module):
    x, first, second, y = zeros(1), zeros(1), zeros(1), zeros(1)
    module["send_volatile"][1, 1, cuda.stream()](x, first)
    module["relay"][1, 1, cuda.stream()](first, second)
    module["receive_volatile"][1, 1, cuda.stream()](x, second)
    module["produce"][1, 1, cuda.stream()](y)
    with pytest.raises(simwarp.KernelError):
        module["receive_volatile"][1, 1, cuda.stream()](y, second)
