"""Loads, stores and fences. With no space the address is generic."""

from typing import Any

from simwarp.ir import Space, Type, Unit
from simwarp.ir.effects import Cached, Fence, Load, Order, ProxyFence, Route, Scope, Store
from simwarp.ops.table import op

VALUES = "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64"
VECTORS = "v2 v4 v8"
SCOPES = "cta cluster gpu sys"
_CACHED: dict[str | None, Cached] = {"cg": Cached.IN_L2, "cv": Cached.NOWHERE}


def vector_length(vector: str | None) -> int:
    return int(vector[1:]) if vector else 1


def space_of(space: str | None) -> Space:
    return Space[(space or "generic").partition("::")[0].upper()]


def reaches_peers(space: str | None) -> bool:
    return space in (None, "shared::cluster")


def order_of(order: str | None) -> Order:
    return Order[(order or "none").upper()]


def scope_of(scope: str | None) -> Scope:
    return Scope[(scope or "gpu").upper()]


def cached_by(cache: str | None) -> Cached:
    return _CACHED.get(cache, Cached.ANYWHERE)


def access(
    space: str | None,
    vector: str | None,
    order: str | None = None,
    scope: str | None = None,
    cache: str | None = None,
) -> dict[str, Any]:
    """The facts of an `Access` that PTX's words give."""
    return {
        "space": space_of(space),
        "reaches_peers": reaches_peers(space),
        "elements": vector_length(vector),
        "order": order_of(order),
        "scope": scope_of(scope),
        "cached": cached_by(cache),
    }


def _loads(space: str, vector: str, order: str, scope: str, cache: str, nc: bool) -> Load:
    return Load(**access(space, vector, order, scope, cache), route=Route.PLAIN, read_only=nc)


def _stores(space: str, vector: str, order: str, scope: str, cache: str) -> Store:
    return Store(**access(space, vector, order, scope, cache), route=Route.PLAIN)


def _fits(type: Type, vector: str | None) -> bool:
    return type.size * vector_length(vector) <= 32


@op(
    "ld[.order][.scope][.space][.cache][.nc][.vector].type",
    lambda vector: f"type*{vector_length(vector)} <- u64",
    order="volatile relaxed acquire",
    scope=SCOPES,
    space="global shared shared::cluster local const param",
    cache="ca cg cs lu cv",
    vector=VECTORS,
    type=VALUES,
    valid=_fits,
    unit=Unit.MEMORY,
    does=_loads,
)
def load() -> None:
    """Reads memory. The address must be aligned to the whole access."""


@op(
    "st[.order][.scope][.space][.cache][.vector].type",
    lambda vector: f"<- u64 type*{vector_length(vector)}",
    order="volatile relaxed release",
    scope=SCOPES,
    space="global shared shared::cluster local",
    cache="wb cg cs wt",
    vector=VECTORS,
    type=VALUES,
    valid=_fits,
    unit=Unit.MEMORY,
    does=_stores,
)
def store() -> None:
    """Writes memory. Where lanes write the same bytes, the highest lane wins."""


@op(
    "fence[.order].scope",
    "<-",
    order="sc acq_rel acquire release",
    scope=SCOPES,
    unit=Unit.MEMORY,
    does=lambda order, scope: Fence(order=order_of(order or "acq_rel"), scope=scope_of(scope)),
)
def fence() -> None:
    """Orders this thread's accesses, as the threads in the scope see them."""


@op(
    "fence.proxy.proxy_kind",
    "<-",
    proxy_kind="async alias tensormap",
    unit=Unit.MEMORY,
    does=lambda proxy_kind: ProxyFence(orders_bulk_copies=proxy_kind == "async"),
)
def fence_proxy() -> None:
    """Orders ordinary accesses against those of bulk copies."""
