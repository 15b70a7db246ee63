"""The vendors' warp and memory primitives, for Python kernels."""

from simwarp.device.tensor_map import TensorMap
from simwarp.lib import amd, ascend, nvidia
from simwarp.lib._exchange import ExchangeOp, WarpExchange
from simwarp.lib._paths import LoadPath, MemoryType, StorePath
from simwarp.lib._routing import RouteImpl, TokenLoad, upstream_refusals
from simwarp.lib._tiles import TileLoad, TileStore

__all__ = [
    "ExchangeOp",
    "LoadPath",
    "MemoryType",
    "RouteImpl",
    "StorePath",
    "TensorMap",
    "TileLoad",
    "TileStore",
    "TokenLoad",
    "WarpExchange",
    "amd",
    "ascend",
    "nvidia",
    "upstream_refusals",
]
