"""Small kernels for the engine's tests."""

from functools import cache

import pytest

import simwarp

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
PRELUDE = """
.reg .pred %p<8>; .reg .b32 %r<16>, %t; .reg .b64 %d<8>, %out, %mine; .reg .f32 %f<8>;
ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %mine, %t, 4, %out;
"""


def ptx_kernel(body, before="", **options):
    """Takes one array. `%out` points at it, `%mine` at the word of thread `%t`."""
    text = f"{HEADER}{before}\n.visible .entry k(.param .u64 out) {{{PRELUDE}{body}\nret;\n}}\n"
    return simwarp.load_source(text, "ptx", **options)["k"]


@cache
def cuda_kernel(parameters, body, before=""):
    pytest.importorskip("cuda.bindings")
    head = f'extern "C" __global__ void k({parameters})'
    text = f"{before}\n{head} {{\n[[maybe_unused]] int t = threadIdx.x;\n{body}\n}}\n"
    return simwarp.load_source(text, "cuda")["k"]


def failure(*args, **options):
    """The `KernelError` of a launch."""
    with pytest.raises(simwarp.KernelError) as caught:
        simwarp.launch(*args, **options)
    return caught.value


def kinds(error):
    return [str(finding.kind) for finding in error.findings]
