"""Small kernels written in PTX."""

import numpy as np

import simwarp

HEADER = ".version 8.7\n.target sm_90\n.address_size 64\n"
ADD = f"""{HEADER}
// y[i] += k * x[i]
.visible .entry add(.param .u64 x, .param .u64 y, .param .f32 k)
{{
    .reg .b32 %r<2>;
    .reg .f32 %f<4>;
    .reg .b64 %rd<4>;
    mov.u32 %r1, %tid.x;
    ld.param.u64 %rd1, [x];
    ld.param.u64 %rd2, [y];
    ld.param.f32 %f3, [k];
    mad.wide.u32 %rd1, %r1, 4, %rd1;
    mad.wide.u32 %rd2, %r1, 4, %rd2;
    ld.global.f32 %f1, [%rd1];
    ld.global.f32 %f2, [%rd2];
    mul.f32 %f1, %f1, %f3;
    add.f32 %f2, %f2, %f1;
    st.global.f32 [%rd2], %f2;
    ret;
}}
"""


def wrap(body, before="", parameters=""):
    """A kernel `k(out, ...)` that stores register `result` in `out[t]`, for thread `t`."""
    return f"""{HEADER}{before}
.visible .entry k(.param .u64 out{parameters}) {{
.reg .pred p, q; .reg .b16 h<4>; .reg .b32 t, r<9>; .reg .b64 result, d<9>;
mov.u32 t, %tid.x; mov.b64 result, 0;
{body}
ld.param.u64 d0, [out]; mad.wide.u32 d0, t, 8, d0; st.global.b64 [d0], result;
}}
"""


def results(body, before="", threads=1, parameters="", args=()):
    out = np.zeros(threads, np.int64)
    simwarp.load_source(wrap(body, before, parameters), "ptx")["k"][1, threads](out, *args)
    return out.tolist()


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def assert_adds(module):
    x, y = np.arange(8, dtype=np.float32), np.ones(8, np.float32)
    module["add"][1, 8](x, y, 2)
    np.testing.assert_array_equal(y, 1 + 2 * x)
