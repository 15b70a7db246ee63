"""HIP's wave functions, and CDNA's cross-lane, buffer and global instructions."""

from simwarp.lib._buffers import (
    buffer_atomic_add,
    buffer_load,
    buffer_load_lds,
    buffer_store,
    global_load,
    global_store,
    make_buffer,
    s_waitcnt,
)
from simwarp.lib._wave import (
    ballot,
    ds_bpermute,
    ds_permute,
    ds_swizzle,
    mov_dpp,
    readfirstlane,
    readlane,
    shfl,
    shfl_down,
    shfl_up,
    shfl_xor,
    wave_barrier,
)

__all__ = [
    "ballot",
    "buffer_atomic_add",
    "buffer_load",
    "buffer_load_lds",
    "buffer_store",
    "ds_bpermute",
    "ds_permute",
    "ds_swizzle",
    "global_load",
    "global_store",
    "make_buffer",
    "mov_dpp",
    "readfirstlane",
    "readlane",
    "s_waitcnt",
    "shfl",
    "shfl_down",
    "shfl_up",
    "shfl_xor",
    "wave_barrier",
]
