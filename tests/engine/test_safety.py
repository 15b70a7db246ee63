"""No kernel harms the host, and no launch disturbs another."""

import _thread
import gc
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import simwarp
from tests.support.snippets import ptx_kernel

WILD = [
    "ld.{space}u32 {r}, [{d}+{offset}];",
    "ld.{space}v2.u64 {{%d6, %d7}}, [{d}+{offset}];",
    "st.{space}u8 [{d}+{offset}], {r};",
    "st.{space}v4.u32 [{d}+{offset}], {{{r}, {r}, 1, 2}};",
    "atom.add.u32 {r}, [{d}+{offset}], {r};",
    "st.shared.u32 [{r}+{offset}], {r};",
    "mad.wide.s32 {d}, {r}, {small}, {d};",
    "add.u64 {d}, {d}, {offset};",
    "mov.u32 {r}, {edge};",
    "{divide}.s32 {r}, {r}, {r};",
    "{divide}.s64 {d}, {d}, {d};",
    "shfl.sync.idx.b32 {r}, {r}, {r}, {r}, {r};",
    "match.any.sync.b32 {r}, {r}, {r};",
    "bar.warp.sync {r};",
    "bar.sync {r}, {r};",
    "bar.arrive 1, 32;",
    "bar.red.popc.u32 {r}, 0, {p};",
    "setp.lt.s32 {p}, {r}, {r};",
    "@{p} bra L{label};",
    "brx.idx {r}, TABLE;",
    "@{p} exit;",
]
START = """
    .local .align 16 .b8 own[64]; TABLE: .branchtargets L0, L1, L2, L3;
    mov.u64 %d0, %out; mov.u64 %d1, %mine; cvta.shared.u64 %d2, tile; cvta.local.u64 %d3, own;
    mov.u32 %r0, %t; mov.u32 %r1, -1; mov.u32 %r2, 0; mov.u32 %r3, tile; setp.lt.u32 %p0, %t, 9;"""
COUNT = """
    mov.u32 %r0, 0;
    L: add.u32 %r0, %r0, 1; ld.u32 %r1, [%mine]; setp.ne.u32 %p0, %r0, %r1; @%p0 bra L;
    st.u32 [%mine+128], %r0;"""


class Choices(dict):
    def __init__(self, choose):
        self.choose = choose

    def __missing__(self, key):
        options = {
            "r": [f"%r{n}" for n in range(4)],
            "d": [f"%d{n}" for n in range(4)],
            "p": ["%p0", "%p1"],
            "space": ["", "", "", "", "global.", "local."],
            "offset": [0, 0, 0, 0, 16, 48, 1, -16, 1020, 1024, 1 << 20, 2**31 - 1],
            "small": [0, 4, 16, -4, 1 << 20],
            "edge": [0, 1, -1, -(2**31), 31, 32, 64, 0xFFFF],
            "divide": ["div", "rem"],
            "label": range(4),
        }
        return self.choose(options[key])


def wild_kernel(seed):
    choose = random.Random(seed).choice
    parts = [
        f"L{n}: " + "\n".join(choose(WILD).format_map(Choices(choose)) for _ in range(3))
        for n in range(4)
    ]
    return ptx_kernel("\n".join([START, *parts]), ".shared .align 16 .b8 tile[256];")


@pytest.mark.parametrize(
    "options",
    [{"check": False}, {"check": True}, {"check": False, "timing": True}, {"trace": True}],
    ids=str,
)
def test_wild_kernels_touch_only_what_they_were_given(options):
    outcomes = set()
    for seed in range(150):
        memory = np.full(3 * 256, 0x5A5A5A5A, np.uint32)
        try:
            simwarp.launch(
                wild_kernel(seed),
                2,
                70,
                (memory[256:512],),
                max_steps=20_000,
                seed=seed % 3,
                **options,
            )
            outcomes.add("ended")
        except simwarp.KernelError as error:
            outcomes.update(finding.kind for finding in error.findings)
        assert (memory[:256] == 0x5A5A5A5A).all() and (memory[512:] == 0x5A5A5A5A).all()
    assert outcomes >= {"out-of-bounds", "misaligned", "deadlock", "invalid-operand"}


def count_to(kernel, limit, **options):
    memory = np.full(64, limit, np.uint32)
    memory[32:] = 0
    simwarp.launch(kernel, 1, 32, (memory,), **options)
    return memory[32:].tolist()


@pytest.mark.parametrize("options", [{}, {"check": False, "workers": 2}, {"timing": True}], ids=str)
def test_ctrl_c_ends_a_launch_and_the_next_is_right(options, request):
    # A process started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    kernel = ptx_kernel(COUNT)
    count_to(kernel, 1, **options)
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        timer = threading.Timer(0.2, _thread.interrupt_main)
        timer.start()
        simwarp.launch(kernel, 1000, 32, (np.zeros(64, np.uint32),), **options)
    timer.join()
    assert threading.active_count() == threads
    assert count_to(kernel, 9, **options) == [9] * 32


def test_launches_from_several_threads_do_not_disturb_each_other():
    kernel, limits = ptx_kernel(COUNT), range(1, 4000, 37)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda limit: count_to(kernel, limit, check=limit % 2 == 0), limits)
    assert list(results) == [[limit] * 32 for limit in limits]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")
def test_ten_thousand_launches_leak_nothing():
    kernel = ptx_kernel(COUNT)

    def pages_after(launches):
        for _ in range(launches):
            count_to(kernel, 3)
        gc.collect()
        with open("/proc/self/statm") as sizes:
            return int(sizes.read().split()[1])

    # A leak shows in every round. Linux may also, at any time, fill out older memory to huge pages.
    assert np.diff([pages_after(launches) for launches in (500, *[2500] * 4)]).min() < 64
