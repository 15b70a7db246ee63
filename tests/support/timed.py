"""Small PTX kernels for the timing model's tests."""

import attrs
import numpy as np

import simwarp
from simwarp import passes
from simwarp.timing import machine_pass

H100 = simwarp.get_target("h100")


def kernel(body, shared="", architecture="sm_90"):
    """`%a` and `%b` point at the two arrays, `%t` is the thread's number and `%i` the same over
    the grid. `%r0`, `%d0`, `%f0` and `%p0` begin runs of 40 registers."""
    text = f""".version 8.0
.target {architecture}
.address_size 64
.visible .entry k(.param .u64 first, .param .u64 second) {{
.reg .b32 %r<40>, %t, %i; .reg .b64 %d<40>, %a, %b; .reg .f32 %f<40>; .reg .pred %p<40>;
{shared}
ld.param.u64 %a, [first]; ld.param.u64 %b, [second];
mov.u32 %t, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.u32 %i, %r0, %r1, %t;
{body}
ret;
}}
"""
    return simwarp.load_source(text, "ptx")["k"]


def timed(code, grid=1, block=32, a=None, b=None, **options):
    a, b = (np.zeros(4096, np.uint32) if array is None else array for array in (a, b))
    return simwarp.launch(code, grid, block, (a, b), **{"timing": True, "check": False, **options})


def clocked(step, count=32, set_up="", shared="", block=32, a=None):
    """Cycles that the kernel's own clock sees for each further `step`. `%r2` must carry a chain."""

    def cycles(count):
        out = np.zeros(4096, np.uint32)
        body = f"""mov.u32 %r2, %t; {set_up}
            mov.u64 %d38, %clock64; {step * count}
            st.global.u32 [%b+16], %r2; mov.u64 %d39, %clock64;
            sub.u64 %d39, %d39, %d38; st.global.u64 [%b], %d39;"""
        timed(kernel(body, shared), 1, block, a, out)
        return int(out[0])

    return (cycles(2 * count) - cycles(count)) / count


def changed(part, **figures):
    """The h100, with other figures in one part of `[timing]`."""
    table = attrs.evolve(getattr(H100.timing, part), **figures)
    return attrs.evolve(H100, timing=attrs.evolve(H100.timing, **{part: table}))


def estimated_registers(code):
    """The model's own count, which stands in where there is no ptxas."""
    flat = passes.prepare(code._program((), H100), passes.Recipe(machine=machine_pass(H100)))
    return max(i.marks.entry.registers for i in flat.instructions if i.marks.entry)
