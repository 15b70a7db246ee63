"""Loads, stores and fences. With no space the address is generic."""

from simwarp.ir import Effect, Type, Unit
from simwarp.ops.table import op

VALUES = "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64"
VECTORS = "v2 v4 v8"
SCOPES = "cta cluster gpu sys"


def vector_length(vector: str | None) -> int:
    return int(vector[1:]) if vector else 1


def _fits(type: Type, vector: str | None) -> bool:
    return type.size * vector_length(vector) <= 32


@op(
    "ld[.order][.scope][.space][.cache][.nc][.vector].type",
    lambda vector: f"type*{vector_length(vector)} <- u64",
    order="volatile relaxed acquire",
    scope=SCOPES,
    space="global shared local const param",
    cache="ca cg cs lu cv",
    vector=VECTORS,
    type=VALUES,
    valid=_fits,
    polls=lambda order, cache: order is not None or cache == "cv",
    unit=Unit.MEMORY,
    effect=Effect.LOAD,
)
def load() -> None:
    """Reads memory. The address must be aligned to the whole access."""


@op(
    "st[.order][.scope][.space][.cache][.vector].type",
    lambda vector: f"<- u64 type*{vector_length(vector)}",
    order="volatile relaxed release",
    scope=SCOPES,
    space="global shared local",
    cache="wb cg cs wt",
    vector=VECTORS,
    type=VALUES,
    valid=_fits,
    unit=Unit.MEMORY,
    effect=Effect.STORE,
)
def store() -> None:
    """Writes memory. Where lanes write the same bytes, the highest lane wins."""


@op(
    "fence[.order].scope",
    "<-",
    order="sc acq_rel acquire release",
    scope=SCOPES,
    unit=Unit.MEMORY,
    effect=Effect.FENCE,
)
def fence() -> None:
    """Orders this thread's accesses, as the threads in the scope see them."""


@op(
    "fence.proxy.proxy_kind",
    "<-",
    proxy_kind="async alias tensormap",
    unit=Unit.MEMORY,
    effect=Effect.FENCE,
)
def fence_proxy() -> None:
    """Orders ordinary accesses against those of bulk copies."""
