"""Tells the user's files from those of toolkits and libraries."""

import re
from functools import lru_cache

_LIBRARY = re.compile(
    r"""/targets/[^/]+/include/ | ^/(usr/local|opt)/cuda[^/]*/(bin/\.\./+)?include/
      | /CUDA/v[\d.]+/ | /nvidia/[^/]+/(bin/\.\./+)?include/ | ^/usr/(include|lib)/ | /lib/clang/
      | /include/(cccl|cub|thrust|crt|cooperative_groups|c\+\+|cutlass|cute)/
      | /triton/language/ | /simwarp/(toolchains|hosts)/include/ | /toolkits/\w+-[0-9a-f]{32}/
      | /ziglang/lib/ | ^/opt/rocm[^/]*/ | /include/(rocprim|hipcub)/
      | /cupy/_core/include/ | __nv_nvrtc_builtin_header""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def is_library(file: str) -> bool:
    """Whether the file belongs to a toolkit or a well-known library, not to the user."""
    return _LIBRARY.search(file.replace("\\", "/")) is not None
