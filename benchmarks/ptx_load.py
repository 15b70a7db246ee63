"""How the time to load PTX grows with its size: `python benchmarks/ptx_load.py`."""

import time

import simwarp

HEADER = ".version 8.7\n.target sm_90\n.address_size 64\n"
START = """.visible .entry k{n}(.param .u64 x) {{
.reg .pred %p; .reg .b32 %r<{count}>; .reg .b64 %rd; ld.param.u64 %rd, [x];
"""
STEP = """\tld.global.u32 \t%r{n}, [%rd+{offset}];
\tsetp.eq.u32 \t%p, %r{n}, 0;
\t@%p bra \t$L__{n};
\tmad.lo.s32 \t%r{n}, %r{n}, %r{n}, {n};
\tst.global.u32 \t[%rd+{offset}], %r{n};
$L__{n}:
"""


def module_text(kernels, steps):
    body = "".join(STEP.format(n=n, offset=4 * n) for n in range(steps))
    return HEADER + "".join(f"{START.format(n=n, count=steps)}{body}}}\n" for n in range(kernels))


def measure(text):
    """CPU seconds to load, and then to lower, optimise and encode every kernel."""
    start = time.process_time()
    module = simwarp.load_source(text, "ptx")
    loaded = time.process_time()
    for kernel in module.values():
        kernel.listing()
    return loaded - start, time.process_time() - loaded


def main():
    measure(module_text(1, 10))
    print(f"{'kernels':>8}{'megabytes':>11}{'load, s':>10}{'compile, s':>12}")
    for kernels, steps in [(1, 600), (1, 6000), (30, 20), (300, 20)]:
        text = module_text(kernels, steps)
        load, compile = measure(text)
        print(f"{kernels:8}{len(text) / 1e6:11.2f}{load:10.3f}{compile:12.2f}")


if __name__ == "__main__":
    main()
