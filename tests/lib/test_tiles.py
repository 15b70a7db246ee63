import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import LoadPath, MemoryType, StorePath, TileLoad, TileStore
from tests.support.lanes import finding
from tests.support.marks import slow_if

LOADS = [path for path in LoadPath if path is not LoadPath.TDMToLDS]


@pytest.mark.parametrize(
    ("memory", "store", "load"),
    [
        ("WAVE", "WithBuffer", "BufferToVGPR"),
        ("WAVE_FROM_GLOBAL", "WithGlobal", "GlobalToVGPR"),
        ("WAVE_LDS", "ViaLDSWithBuffer", "BufferToLDSViaVGPR"),
        ("WAVE_LDS_FROM_GLOBAL", "ViaLDSWithGlobal", "GlobalToLDSViaVGPR"),
        ("WAVE_Direct2LDS", None, "BufferToLDS"),
        ("WAVE_TDMToLDS", None, "TDMToLDS"),
    ],
)
def test_names_and_memory_types(memory, store, load):
    assert str(LoadPath(load)) == load
    assert LoadPath(load).memory_type is MemoryType(memory)
    assert LoadPath(load).is_path_to_lds == ("ViaVGPR" in load or load == "BufferToLDS")
    if store:
        path = StorePath(f"VGPRToGlobalMemory{store}")
        assert str(path) == f"VGPRToGlobalMemory{store}"
        assert path.memory_type is MemoryType(memory)
        assert path.is_lds_store == store.startswith("ViaLDS")


@pytest.mark.parametrize("name", ["Count", "Invalid", "WithBuffer", 4])
def test_another_name_is_refused_with_the_right_ones(name):
    with pytest.raises(ValueError, match="use VGPRToGlobalMemoryWithBuffer, ") as caught:
        StorePath(name)
    assert isinstance(caught.value, simwarp.SimwarpError)


def test_tdm_is_refused_by_name():
    with pytest.raises(simwarp.CompileError, match="TDMToLDS is not supported"):
        TileLoad("TDMToLDS", np.float32)


@cuda.jit
def storing(store, registers, matrix):
    down, across = cuda.blockIdx.x, cuda.blockIdx.y
    accumulators = cuda.local.array(store.registers, np.float32)
    accumulators[:] = registers[down, across, cuda.threadIdx.x]
    store(matrix, down * store.shape[0], across * store.shape[1], accumulators)


@cuda.jit
def loading(load, registers, matrix):
    down, across = cuda.blockIdx.x, cuda.blockIdx.y
    accumulators = cuda.local.array(load.registers, np.float32)
    load(matrix, down * load.shape[0], across * load.shape[1], accumulators)
    registers[down, across, cuda.threadIdx.x] = accumulators


def positions(tile, grid):
    """The row and column of each block's, thread's and register's element."""
    down, across, thread, v = np.indices((*grid, tile.threads, tile.registers))
    wave, lane = divmod(thread, 64)
    if tile.wave_tile == 16:
        row, column = 4 * (lane // 16) + v, lane % 16
    else:
        row, column = 8 * (v // 4) + 4 * (lane // 32) + v % 4, lane % 32
    row = row + (down * tile.waves[0] + wave % tile.waves[0]) * tile.wave_tile
    return row, column + (across * tile.waves[1] + wave // tile.waves[0]) * tile.wave_tile


def ragged(tile, shape, leading):
    """A matrix inside a larger array of -1, the grid that covers it, and a value for each place."""
    grid = tuple(-(-extent // side) for extent, side in zip(shape, tile.shape))
    memory = np.full((leading, shape[1] + 2), -1, tile.dtype, order="F")
    values = np.random.default_rng(0).integers(1, 2000, np.multiply(grid, tile.shape))
    return memory, memory[: shape[0], : shape[1]], grid, values


CASES = [
    (np.float32, 32, (2, 1), (70, 45), 72),
    (np.float32, 16, (1, 2), (17, 33), 17),
    (np.float16, 32, (1, 2), (43, 70), 46),
]


@pytest.mark.parametrize(("dtype", "side", "waves", "shape", "leading"), CASES)
@pytest.mark.parametrize("path", StorePath)
def test_every_path_stores_the_same_ragged_matrix(path, dtype, side, waves, shape, leading):
    store = TileStore(path, dtype, wave_tile=side, waves=waves)
    memory, matrix, grid, values = ragged(store, shape, leading)
    expected = memory.copy()
    expected[: shape[0], : shape[1]] = values[: shape[0], : shape[1]]
    arguments = store, values[positions(store, grid)].astype(np.float32), matrix
    report = simwarp.launch(storing, grid, store.threads, arguments, target="mi300x")
    np.testing.assert_array_equal(memory, expected)
    used = {name.partition(".")[0] for name in report.opcodes} & {"buffer_store", "global_store"}
    assert used == {"buffer_store" if "Buffer" in str(path) else "global_store"}
    assert any("shared" in name for name in report.opcodes) == path.is_lds_store


@pytest.mark.parametrize(("dtype", "side", "waves", "shape", "leading"), CASES)
@pytest.mark.parametrize("path", LOADS)
def test_every_path_loads_the_same_ragged_matrix(path, dtype, side, waves, shape, leading):
    if path is LoadPath.BufferToLDS and dtype is np.float16:
        with pytest.raises(simwarp.CompileError, match="one dword a lane"):
            TileLoad(path, dtype)
        return
    load = TileLoad(path, dtype, wave_tile=side, waves=waves)
    _, matrix, grid, values = ragged(load, shape, leading)
    values[shape[0] :] = values[:, shape[1] :] = 0
    matrix[:] = values[: shape[0], : shape[1]]
    registers = np.full((*grid, load.threads, load.registers), -2, np.float32)
    report = simwarp.launch(loading, grid, load.threads, (load, registers, matrix), target="mi300x")
    np.testing.assert_array_equal(registers, values[positions(load, grid)])
    assert ("buffer_load_lds" in report.opcodes) == (path is LoadPath.BufferToLDS)


def one_tile(path, target="mi300x", threads=64, order="F", padded=True, **options):
    store, matrix = TileStore(path, "f4", padded=padded), np.zeros((1024, 32), "f4", order=order)
    arguments = store, np.ones((1, 1, threads, 16), np.float32), matrix
    report = simwarp.launch(storing, 1, threads, arguments, target=target, **options)
    assert matrix.sum() == matrix[:32].sum() == 1024
    return report


def test_staging_turns_quarter_lines_into_whole_ones():
    direct = one_tile("VGPRToGlobalMemoryWithBuffer", timing=True).counters
    staged = one_tile("VGPRToGlobalMemoryViaLDSWithBuffer", timing=True).counters
    assert direct.global_store_requests == staged.global_store_requests == 4
    # A line has two sectors: a quarter of a line touches one, and a whole line both.
    assert (direct.global_store_sectors, staged.global_store_sectors) == (4 * 32, 4 * 8 * 2)


def test_padding_takes_an_lds_write_from_64_cycles_to_8():
    for padded, cycles in ((False, 64), (True, 8)):
        report = one_tile("VGPRToGlobalMemoryViaLDSWithBuffer", padded=padded, timing=True)
        assert report.counters.shared_store_wavefronts == 4 * cycles


@pytest.mark.parametrize("target", ["h100", "ascend950"])
def test_other_targets_have_only_the_global_paths(target):
    one_tile("VGPRToGlobalMemoryViaLDSWithGlobal", target)
    with pytest.raises(simwarp.CompileError, match="buffer_instructions"):
        one_tile("VGPRToGlobalMemoryWithBuffer", target)


def test_misuse_is_named():
    with finding("invalid-operand", "column-major"):
        one_tile("VGPRToGlobalMemoryWithBuffer", order="C")
    with finding("invalid-operand", "64 threads"):
        one_tile("VGPRToGlobalMemoryWithBuffer", threads=128)


TYPES = [np.float16, np.float32, ml_dtypes.bfloat16, np.int32, np.int16, np.uint32, np.uint16]
FAR = [2**26, 2**29, 2**30, 2**31 - 1, 2**32, 2**62, 2**63 - 1, -(2**26), -(2**32), -(2**63)]


@cuda.jit
def at_corner(tile, registers, matrix, row, column):
    accumulators = cuda.local.array(tile.registers, np.float32)
    accumulators[:] = registers[cuda.threadIdx.x]
    tile(matrix, row, column, accumulators)
    registers[cuda.threadIdx.x] = accumulators


def move_and_compare(tile, memory, view, row, column, check=True):
    """The whole of memory, and every register, after a tile is moved at a corner of a view."""
    random = np.random.default_rng(0)
    memory[...] = random.integers(1, 128, memory.shape)
    registers = random.integers(128, 256, (tile.threads, tile.registers)).astype(np.float32)
    expected, loaded, matrix = memory.copy("K"), np.zeros_like(registers), view(memory)
    down, across = (each[0, 0].astype(object) for each in positions(tile, (1, 1)))
    down, across = down + int(row), across + int(column)
    inside = (down >= 0) & (down < matrix.shape[0]) & (across >= 0) & (across < matrix.shape[1])
    places = down[inside].astype(int), across[inside].astype(int)
    if isinstance(tile, TileStore):
        view(expected)[places], loaded = registers[inside], registers.copy()
    else:
        loaded[inside] = matrix[places]
    # The view is made of device memory, since a host array gets an aligned address of its own.
    device = cuda.to_device(memory)
    arguments = tile, registers, view(device), row, column
    simwarp.launch(at_corner, 1, tile.threads, arguments, target="mi300x", check=check)
    case = f"{tile} at {row}, {column} of {matrix.shape}"
    np.testing.assert_array_equal(device.copy_to_host(), expected, case)
    np.testing.assert_array_equal(registers, loaded, case)


def tile_of(path, dtype, **shape):
    return (TileStore if isinstance(path, StorePath) else TileLoad)(path, dtype, **shape)


@pytest.mark.parametrize(
    ("seed", "path"), [slow_if(n > 8, n, p) for n, p in enumerate([*StorePath, *LOADS] * 2)]
)
def test_any_corner_of_any_view_is_as_in_numpy(seed, path):
    random, dtype = np.random.default_rng(seed), TYPES[seed % len(TYPES)]
    if path is LoadPath.BufferToLDS and np.dtype(dtype).itemsize == 2:
        dtype = np.float32
    waves = [(1, 1), (2, 1), (1, 3)][seed % 3]
    tile = tile_of(path, dtype, wave_tile=32 if seed % 4 == 0 else 16, waves=waves, padded=seed % 5)
    for trial in range(40):
        rows, columns, top, left = random.integers((2, 2, 0, 0), (70, 40, 4, 3)).tolist()
        memory = np.empty((top + rows + 1 + trial % 2, 2 * columns + 4), dtype, order="F")
        window = np.s_[top : top + rows, left : left + 2 * columns : 1 + trial % 3]
        corner = [int(random.integers(-side - 1, 72)) for side in tile.shape]
        if trial % 4 == 0:
            corner[trial // 4 % 2] = int(random.choice(FAR))
        move_and_compare(tile, memory, lambda x, w=window: x[w], *map(np.int64, corner), seed < 9)


@pytest.mark.parametrize(
    "path", [StorePath.VGPRToGlobalMemoryWithBuffer, LoadPath.BufferToLDS, LoadPath.GlobalToVGPR]
)
def test_thin_and_empty_matrices_and_corners_that_cannot_be_negative(path):
    tile = tile_of(path, np.float32, wave_tile=16)
    for window in (np.s_[:, 3:4], np.s_[3:4, :], np.s_[:0, :], np.s_[:, :0], np.s_[1:, :]):
        for corner in ((0, 0), (1, 0), (0, 2**29), (2**30 - 1, 1)):
            move_and_compare(tile, np.empty((9, 7), "f4", "F"), lambda x, w=window: x[w], *corner)
    for corner in np.uint64([[1, 2], [2**64 - 1, 2]]):
        move_and_compare(tile, np.empty((9, 7), "f4", "F"), lambda x: x, *corner)


def test_a_matrix_that_a_buffer_cannot_describe_is_reported():
    def run(path, matrix):
        arguments = TileLoad(path, "f4", wave_tile=16), np.zeros((64, 4), "f4"), matrix, 0, 0
        simwarp.launch(at_corner, 1, 64, arguments, target="mi300x")
        return arguments[1][:4, 0].tolist()

    matrix = np.arange(16, dtype="f4").reshape(4, 4).T
    for view in (matrix[:, ::-1], np.broadcast_to(matrix[:, 1:2], (4, 4))):
        assert run("GlobalToVGPR", view) == view[0].tolist()
        with finding("invalid-operand", "after the one before"):
            run("BufferToVGPR", view)
    with finding("invalid-operand", "32 bits"):
        run("BufferToVGPR", np.zeros((2**26, 2), "f4", "F")[:4])
    with finding("invalid-operand", "aligned"):
        run("BufferToVGPR", np.zeros((4, 18), "u1")[:, :16].view("f4").T)
