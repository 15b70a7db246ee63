"""How trtllm-gen's batched GEMM gathers an expert's tokens while it loads a tile."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple, NoReturn

import attrs

from simwarp import cuda
from simwarp.device.tensor_map import PlacedTensorMap, TensorMap
from simwarp.frontend.python.extending import Context, Tuple, Value, intrinsic, to_host, types
from simwarp.frontend.python.values import NONE
from simwarp.lib import nvidia
from simwarp.lib._checks import INVALID, OUTSIDE, WrongArgument, expect, positive
from simwarp.lib._indices import may_be_negative, signed
from simwarp.lib._runs import load_run, run_of, store_run

_CHUNK = 16
"""Bytes that a thread moves at once."""


class RouteImpl(enum.IntEnum):
    """How `TokenLoad` gathers tokens into shared memory, by trtllm-gen's names."""

    NO_ROUTE = 0
    LDGSTS = 1
    TMA = 2
    LDG_PLUS_STS = 3

    def __str__(self) -> str:
        return self.name

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        listed = ", ".join(f"{each.name}={each.value}" for each in cls)
        raise WrongArgument(f"{value!r} is not a RouteImpl: use {listed}")

    @property
    def uses_no_route(self) -> bool:
        """Whether the input is already in order, so that tiles are loaded whole."""
        return self is RouteImpl.NO_ROUTE

    @property
    def uses_ldgsts(self) -> bool:
        """Whether tokens are loaded with `cp.async`."""
        return self is RouteImpl.LDGSTS

    @property
    def uses_tma(self) -> bool:
        """Whether tokens are loaded with the tensor copy `gather4`."""
        return self is RouteImpl.TMA

    @property
    def uses_ldg_plus_sts(self) -> bool:
        """Whether tokens are loaded into registers, and then stored to shared memory."""
        return self is RouteImpl.LDG_PLUS_STS


class TokenStorage(NamedTuple):
    tile: Any
    mbarrier: Any


def _side(extent: Any) -> int:
    return positive(extent, "a tile's rows or columns")


def _thread() -> Any:
    return cuda.threadIdx.x


@attrs.frozen
class TokenLoad:
    """Loads `rows` tokens by `columns` features into shared memory, by one `RouteImpl`.

    On the host, `source(tokens)` makes the kernel's argument. In the kernel, every thread of a
    one-dimensional block calls `storage()` once, and then `start` and `wait` for each tile. The
    block needs a barrier between reading a tile and starting the next.
    """

    impl: RouteImpl = attrs.field(converter=RouteImpl)
    dtype: types.DType = attrs.field(converter=types.as_dtype)
    rows: int = attrs.field(converter=_side)
    columns: int = attrs.field(converter=_side)

    def __attrs_post_init__(self) -> None:
        if _CHUNK % self.dtype.itemsize:
            raise WrongArgument(f"a feature has 1, 2, 4, 8 or 16 bytes, not {self.dtype.itemsize}")
        width = self.columns * self.dtype.itemsize
        if width % _CHUNK:
            raise WrongArgument(f"a row of the tile is a multiple of 16 bytes, not {width}")
        if self.impl.uses_tma and (self.rows % 4 or width % 32):
            raise WrongArgument(
                "gather4 needs a multiple of 4 rows, each a multiple of 32 bytes, "
                f"not {self.rows} rows of {width}"
            )

    @property
    def _uses_map(self) -> bool:
        return self.impl.uses_tma or self.impl.uses_no_route

    @property
    def _run(self) -> int:
        return _CHUNK // self.dtype.itemsize

    @property
    def _size(self) -> int:
        return self.rows * self.columns * self.dtype.itemsize

    @property
    def _box(self) -> tuple[int, int]:
        return 1 if self.impl.uses_tma else self.rows, self.columns

    def source(self, tokens: Any) -> Any:
        """The array or its tensor map. For `NO_ROUTE` the tokens are already in padded order."""
        return TensorMap(tokens, self._box) if self._uses_map else tokens

    def storage(self) -> Any:
        """The shared `tile`, with its mbarrier. Each call of it in a kernel has its own."""
        return _allocate(self)

    def start(
        self, storage: Any, source: Any, route_map: Any, first: Any, limit: Any, column: Any
    ) -> None:
        """Row r of the tile is token `route_map[first + r]`, from this column on. Rows from `limit`
        on, whose entries are never read, are zeros; so are columns past the last. `NO_ROUTE` takes
        rows `first + r` as they are."""
        first, column = signed(first, "the first row"), signed(column, "the column")
        self._check(storage, source, first, column)
        if not self._uses_map:
            self._start_thread_copies(storage.tile, source, route_map, first, limit, column)
        elif _thread() == 0:
            self._start_tensor_copies(storage, source, route_map, first, limit, column)

    def _check(self, storage: Any, source: Any, first: Any, column: Any) -> None:
        expect(cuda.blockDim.y * cuda.blockDim.z == 1, INVALID, "the block must be one-dimensional")
        is_own = (
            storage.tile.shape == (self.rows, self.columns) and storage.tile.dtype == self.dtype
        )
        expect(is_own, INVALID, "the storage must come from this TokenLoad's storage()")
        message = "the tokens must be the argument that this TokenLoad's source() makes"
        expect(isinstance(source, PlacedTensorMap) == self._uses_map, INVALID, message)
        expect(source.dtype == self.dtype, INVALID, "the tokens must have the tile's type")
        if self._uses_map:
            expect(source.box == self._box and source.swizzle == 0, INVALID, message)
        else:
            expect(source.ndim == 2, INVALID, "the tokens must have two axes")
            expect(source.size > 0, INVALID, "the tokens must not be empty")
            adjacent = (source.strides[1] == source.itemsize) | (source.shape[1] == 1)
            message = "a token's features must be adjacent: pass np.ascontiguousarray(x)"
            expect(adjacent, INVALID, message)
            message = "the column {0} is negative, and not a multiple of 16 bytes"
            expect((column >= 0) | (column % self._run == 0), INVALID, message, column)
        if not self.impl.uses_no_route:
            expect(first >= 0, OUTSIDE, "the first row, {0}, is before the route map", first)

    def _start_thread_copies(
        self, tile: Any, tokens: Any, route_map: Any, first: Any, limit: Any, column: Any
    ) -> None:
        run = self._run
        for element in range(_thread() * run, self.rows * self.columns, cuda.blockDim.x * run):
            row, place = element // self.columns, element % self.columns
            is_real = first + row < limit
            route = signed(route_map[first + row], "a route") if is_real else 0
            token = tokens[route]
            message = "the route {0} is not one of the tokens, which count from 0"
            expect(route >= 0, OUTSIDE, message, route)
            if may_be_negative(column):
                is_real &= column + place >= 0
            count = min(max(len(token) - column - place, 0), run) if is_real else 0
            if self.impl.uses_ldgsts:
                size = count * self.dtype.itemsize
                nvidia.cp_async(
                    tile[row, place:], token[column + place :], _CHUNK, size, cache="cg"
                )
            else:
                store_run(tile, (row, place), _masked_run(token, column + place, count, run))

    def _start_tensor_copies(
        self, storage: Any, source: Any, route_map: Any, first: Any, limit: Any, column: Any
    ) -> None:
        tile, mbarrier = storage
        nvidia.fence_proxy_async()
        nvidia.mbarrier_arrive_expect_tx(mbarrier, self._size)
        if self.impl.uses_no_route:
            nvidia.tensor_load(tile, source, (column, first), mbarrier)
        else:
            for row in range(0, self.rows, 4):
                rows = _four_routes(route_map, first + row, limit)
                nvidia.gather4(tile[row:], source, column, rows, mbarrier)

    def wait(self, storage: Any, step: Any) -> None:
        """After this every thread may read the tile. `step` counts this storage's loads from 0."""
        if self._uses_map:
            nvidia.mbarrier_wait_parity(storage.mbarrier, step & 1)
            return
        if self.impl.uses_ldgsts:
            nvidia.cp_async_wait_all()
        cuda.syncthreads()


def _four_routes(route_map: Any, first: Any, limit: Any) -> Any:
    """Row -1 is out of bounds, and so is filled with zeros."""
    return run_of(4, lambda n: signed(route_map[first + n], "a route") if first + n < limit else -1)


def _masked_run(token: Any, start: Any, count: Any, run: Any) -> Any:
    if count == run:
        return load_run(token, start, run)
    return run_of(run, lambda n: token[start + n] if n < count else token.dtype.type(0))


@intrinsic
def _allocate(ctx: Context, owner: Value) -> Value:
    """A shared array belongs to its call site, which here must be the kernel's."""
    load: TokenLoad = to_host(owner)
    ctx.site, ctx.naming = (ctx.path, "tile"), "the token tile"
    tile = ctx.call(cuda.shared.array, (load.rows, load.columns), load.dtype, alignment=128)
    if not load._uses_map:
        return Tuple((tile, NONE), TokenStorage)
    ctx.site, ctx.naming = (ctx.path, "mbarrier"), "the token tile's mbarrier"
    mbarrier = ctx.call(cuda.shared.array, 1, types.uint64)
    ctx.call(_prepare, mbarrier)
    return Tuple((tile, mbarrier), TokenStorage)


def _prepare(mbarrier: Any) -> None:
    if _thread() == 0:
        nvidia.mbarrier_init(mbarrier, 1)
    cuda.syncthreads()


_SCALE_MODES = {
    RouteImpl.NO_ROUTE: (RouteImpl.NO_ROUTE,),
    RouteImpl.LDGSTS: (RouteImpl.LDGSTS,),
    RouteImpl.TMA: (RouteImpl.TMA, RouteImpl.LDGSTS, RouteImpl.LDG_PLUS_STS),
}


def upstream_refusals(
    tokens: RouteImpl,
    scale_factors: RouteImpl | None = None,
    *,
    k: int,
    tile_k: int,
    batch_along_m: bool = False,
    cluster_x: int = 1,
    block_scaled: bool = False,
    linear_scale_factors: bool = True,
    elements_per_scale_factor: int = 16,
    uniform_tokens: bool = False,
    mx_e2m1_tokens_in_mixed_mma: bool = False,
    k_major: bool = True,
    tma_store: bool = True,
    unbatched: tuple[int, int] | None = None,
) -> list[str]:
    """Each reason why trtllm-gen would refuse these modes for tokens and for their scale factors,
    which by default are the same. `block_scaled` leaves DeepSeek FP8 aside, and `unbatched` is that
    dimension's size and its tile's."""
    tokens = RouteImpl(tokens)
    scales = tokens if scale_factors is None else RouteImpl(scale_factors)
    ragged = positive(k, "k") % positive(tile_k, "tile_k") != 0
    routed, allowed = not tokens.uses_no_route, _SCALE_MODES.get(tokens, ())
    granule = 16 * positive(elements_per_scale_factor, "elements_per_scale_factor")
    choices = " or ".join(map(str, allowed))
    size, tile = unbatched or (1, 1)
    rules = {
        "tokens cannot be loaded by LDG_PLUS_STS": tokens.uses_ldg_plus_sts,
        f"tokens by {tokens} need scale factors by {choices}, not {scales}": (
            allowed and scales not in allowed
        ),
        f"{scales} needs K ({k}) to be a multiple of the tile's ({tile_k})": (
            ragged and (scales.uses_ldgsts or scales.uses_ldg_plus_sts)
        ),
        f"scale factors by LDG_PLUS_STS need a tile K from 128 to 512, not {tile_k}": (
            scales.uses_ldg_plus_sts and not 128 <= tile_k <= 512
        ),
        "routed scale factors must have the linear layout": (
            block_scaled and routed and not linear_scale_factors
        ),
        "scale factors by TMA need batching along N": (
            block_scaled and scales.uses_tma and batch_along_m
        ),
        f"scale factors by TMA need a tile K that is a multiple of {granule}, not {tile_k}": (
            block_scaled and scales.uses_tma and tile_k % granule
        ),
        "batching along M with a cluster X size above 1 forbids scale factors by TMA": (
            scales.uses_tma and batch_along_m and cluster_x > 1
        ),
        "routing excludes uniform tokens per batch": routed and uniform_tokens,
        "routing excludes MxE2m1 tokens with the MxFp8Fp6Fp4 MMA kind": (
            routed and mx_e2m1_tokens_in_mixed_mma
        ),
        "activations must be K-major": not k_major,
        "the output must be stored by TMA": not tma_store,
        f"the unbatched dimension ({size}) must be a positive multiple of its tile ({tile})": (
            size <= 0 or size % positive(tile, "the unbatched tile")
        ),
    }
    return [reason for reason, is_broken in rules.items() if is_broken]
