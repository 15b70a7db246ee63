"""Copies, views and refusals. The expected values are read from numba-cuda 0.30.4."""

import collections
import gc
import weakref

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.cuda import devicearray
from simwarp.device.host_memory import allocation_of
from simwarp.engine.allocation import Residence

INNER = np.dtype([("n", np.int32)], align=True)
RECORD = np.dtype([("a", np.int32), ("row", np.float32, 2), ("inner", INNER)], align=True)


@cuda.jit
def increment(x):
    x[cuda.grid(1)] += 1


@cuda.jit
def first_is_one(x):
    x[0] = 1


@cuda.jit
def reverse(x, out):
    out[cuda.grid(1)] = x[len(x) - 1 - cuda.grid(1)]


def kinds(run):
    with pytest.raises(simwarp.KernelError) as error:
        run()
    return {str(finding.kind) for finding in error.value.findings}


def test_records_and_their_fields_are_views():
    @cuda.jit
    def set_a(record):
        record["a"] = 5

    records = cuda.to_device(np.zeros(2, RECORD))
    set_a[1, 1](records[1])
    records[1]["row"][1] = 6
    records[1]["inner"]["n"] = 7
    records[0] = records[1]
    for record in records.copy_to_host():
        assert (record["a"], record["row"].tolist(), record["inner"]["n"]) == (5, [0, 6], 7)
    alone = cuda.to_device(np.ones(1, RECORD)[0])
    assert isinstance(alone, devicearray.DeviceRecord) and alone["a"] == 1


@pytest.mark.parametrize(
    ("make", "residence"),
    [
        (cuda.managed_array, Residence.MANAGED),
        (cuda.mapped_array, Residence.PINNED),
        (cuda.pinned_array, Residence.PINNED),
    ],
)
def test_memory_that_the_host_sees_lives_as_long_as_a_view(make, residence):
    part = make(4)[1:]
    gc.collect()
    allocation = weakref.ref(allocation_of(part))
    assert np.isnan(part).all() and allocation().residence is residence
    del part
    assert allocation() is None


@pytest.mark.parametrize("make", [cuda.managed_array, cuda.mapped_array])
def test_what_the_device_can_reach_is_never_copied(make):
    x = make(2)
    x[:] = 0

    @cuda.jit
    def captured():
        x[1] += 1

    for reach in (cuda.to_device, cuda.as_cuda_array, cuda.In, cuda.Out):
        increment[1, 2](reach(x))
    captured[1, 1]()
    increment[1, 2](cuda.to_device(x + 0))
    assert x.tolist() == [4, 5] and not cuda.is_cuda_array(x.copy())
    assert kinds(lambda: reverse[1, 2](x, x)) == {"race"}


def test_the_cuda_array_interface_gives_views():
    class Wrapper:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    x = cuda.to_device(np.zeros(5))
    wrapper = Wrapper(x[1::2])
    for each in (wrapper, cuda.to_device(wrapper), cuda.as_cuda_array(wrapper)):
        increment[1, 2](each)
    assert x.copy_to_host().tolist() == [0, 3, 0, 3, 0]


def test_only_versioned_dlpack_can_say_read_only():
    class Tensor:
        def __init__(self, export):
            self.export = export

        def __dlpack__(self, **options):
            return self.export(**options)

    x = np.zeros(1)
    increment[1, 1](Tensor(lambda stream=None: x.__dlpack__()))
    assert x[0] == 1
    x.flags.writeable = False
    with pytest.raises(simwarp.LaunchError, match="read-only"):
        increment[1, 1](Tensor(x.__dlpack__))


def test_hints_say_which_way_an_array_is_copied():
    x = np.zeros(2)
    increment[1, 2](cuda.In(x))
    increment[1, 2](cuda.InOut(x))
    assert x.tolist() == [1, 1]
    assert kinds(lambda: increment[1, 2](cuda.Out(x))) == {"uninitialized"}
    assert kinds(lambda: simwarp.launch(increment, 1, 2, (cuda.Out(x),))) == {"uninitialized"}
    x[:] = 0
    first_is_one[1, 1](cuda.Out(x))
    assert x[0] == 1 and np.isnan(x[1])


def test_in_takes_the_values_at_the_launch():
    x, out = np.zeros(2), np.zeros(2)
    hinted = cuda.In(x)
    x[:] = 1, 2
    reverse[1, 2](hinted, out)
    assert out.tolist() == [2, 1]


def test_host_arrays_that_overlap_are_copied_apart_and_back_in_order():
    @cuda.jit
    def paired(pair):
        reverse(pair.x, pair.out)

    x = np.arange(64)
    reverse[2, 32](x, x)
    assert x.tolist() == list(range(63, -1, -1))
    paired[2, 32](collections.namedtuple("Pair", "x out")(x, x))
    assert x.tolist() == list(range(64))
    assert kinds(lambda: simwarp.launch(reverse, 2, 32, (x, x))) == {"race"}


def test_a_write_that_a_later_copy_undoes_is_pointed_out():
    @cuda.jit
    def out_first(out, x):
        out[0] = x[0] + 1

    x = np.zeros(1)
    with pytest.warns(UserWarning, match="were lost"):
        out_first[1, 1](x, x)
    assert x[0] == 0
    out_first[1, 1](x, cuda.In(x))
    assert x[0] == 1


@pytest.mark.parametrize(
    "like", [cuda.device_array_like, cuda.pinned_array_like, cuda.mapped_array_like]
)
def test_like_keeps_the_order_of_axes(like):
    cube = np.zeros((2, 3, 4))
    for x in (cube, cube.T, cube.transpose(1, 0, 2), cube[:, ::2], cube.T[::2]):
        assert like(x).strides == np.empty_like(x).strides


def test_a_broadcast_array_stays_broadcast():
    x = cuda.to_device(np.broadcast_to(np.arange(3), (2, 3)))
    x[0, 1] = 7
    assert x.strides == (0, 8) and x.copy_to_host().tolist() == [[0, 7, 2]] * 2


def test_reshape_lays_a_shape_over_the_bytes():
    x = cuda.to_device(np.asfortranarray([[0, 1, 2], [3, 4, 5]]))
    for flat in (x.reshape(-1), x.ravel("F"), x.ravel("A")):
        assert flat.copy_to_host().tolist() == [0, 3, 1, 4, 2, 5]
    assert x.transpose((0, 1)) is x


def test_assignment_converts_as_a_kernel_does():
    x = cuda.device_array(2, np.int8)
    x[0], x[1] = 300, 2.9
    assert x.copy_to_host().tolist() == [44, 2]


@pytest.mark.parametrize(
    ("error", "use"),
    [
        (NotImplementedError, lambda x: x.ravel("F")),
        (NotImplementedError, lambda x: x[:, 0].reshape(2, 2)),
        (NotImplementedError, lambda x: x[0].T),
        (NotImplementedError, lambda x: x[::-1].copy_to_host()),
        (ValueError, lambda x: x[::2].view(np.float32)),
        (ValueError, lambda x: list(x.split(2))),
        (ValueError, lambda x: x[:, 0].copy_to_device(np.zeros(4))),
        (ValueError, lambda x: x[0].copy_to_device(x[:, 0])),
        (ValueError, lambda x: x.copy_to_host(np.zeros((4, 4), order="F"))),
        (ValueError, lambda x: x.setitem(0, np.zeros((1, 4)))),
    ],
)
def test_what_numba_refuses(error, use):
    with pytest.raises(error):
        use(cuda.to_device(np.zeros((4, 4))))


def test_forall_takes_the_drivers_block():
    def width(out):
        if cuda.grid(1) == 0:
            out[0] = cuda.blockDim.x

    out = np.zeros(1)
    for bound, want in ((None, 1024), (128, 128)):
        cuda.jit(launch_bounds=bound)(width).forall(5)(out)
        assert out[0] == want


def test_an_array_can_be_laid_over_anothers_bytes():
    x = cuda.to_device(np.zeros(5))
    odd = devicearray.DeviceNDArray((2,), (16,), x.dtype, gpu_data=x[1:].gpu_data)
    increment[1, 2](odd)
    assert isinstance(odd, devicearray.DeviceNDArray)
    assert x.copy_to_host().tolist() == [0, 1, 0, 1, 0]


def test_numba_can_type_a_device_array():
    import numba

    assert numba.typeof(cuda.device_array((2, 2), order="F")) == numba.float64[::1, :]
