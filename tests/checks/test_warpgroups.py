"""Each fault of `wgmma` is found, and its repaired twin is silent and right."""

from pathlib import Path

import numpy as np
import pytest

import simwarp
from tests.support.warpgroup_cases import THREADS, Warpgroup

SOURCE = Path(__file__).with_name("warpgroups.cu").read_text()
LINES = {
    line.rpartition("// ")[2]: number
    for number, line in enumerate(SOURCE.splitlines(), 1)
    if ";" in line.rpartition("// ")[0]
}
"""By the comment at the end."""
STEPS = 4
UNMASKED = "return __cvta_generic_to_shared(tile) >> 4 | 8 << 16 | 16ull << 32;"
slow = pytest.mark.slow


def run(kernel, edits=None, threads=128, **options):
    lines = SOURCE.splitlines()
    for comment, code in (edits or {}).items():
        lines[LINES[comment] - 1] = code.replace("$", lines[LINES[comment] - 1].partition("//")[0])
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, (STEPS, n, 16)).astype(np.float16) for n in (64, 8))
    out = np.zeros((64, 8), np.float32)
    module = simwarp.load_source("\n".join(lines), "cuda", architecture="sm_90a")
    simwarp.launch(module[kernel], 1, threads, (a, b, out, STEPS), **options)
    return out, np.einsum("smk,snk->smn", a.astype(np.float32), b.astype(np.float32))


def findings_of(launch, *args, **options):
    with pytest.raises(simwarp.KernelError) as caught:
        launch(*args, **options)
    return caught.value.findings


@pytest.mark.parametrize(
    "options",
    [
        {},
        *(
            pytest.param(o, marks=slow)
            for o in ({"check": "compiled"}, {"seed": 3}, {"timing": True})
        ),
    ],
)
@pytest.mark.parametrize(
    ("kernel", "threads"),
    [("staged", 128), ("in_registers", 128), ("specialised", 160), ("specialised", 288)],
)
def test_a_correct_kernel_is_silent(kernel, threads, options):
    out, products = run(kernel, threads=threads, **options)
    assert np.array_equal(out, products.sum(0))


@pytest.mark.parametrize("kernel", ["in_registers", pytest.param("staged", marks=slow)])
def test_a_descriptor_needs_no_mask_on_its_address(kernel):
    out, products = run(kernel, {"describes": UNMASKED})
    assert np.array_equal(out, products.sum(0))


@slow
@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    "edits",
    [
        {
            "describes": "union { uint64_t whole; uint32_t halves[2]; } both; both.halves[1] = 16;"
            "both.halves[0] = (uint32_t)__cvta_generic_to_shared(tile) >> 4 | 8 << 16;"
            "return both.whole;"
        },
        {
            "describes": UNMASKED,
            "product": "half* table[] = {sa, sb};"
            "FROM_SHARED(table[blockIdx.x], table[blockIdx.x + 1], 1);",
        },
        {
            "describes": UNMASKED + "} __device__ uint64_t describe(uint64_t made) { return made;",
            "product": "uint64_t table[] = {describe(sa), describe(sb)};"
            "FROM_SHARED(table[blockIdx.x], table[blockIdx.x + 1], 1);",
        },
    ],
)
def test_a_descriptor_with_no_mask_may_pass_through_memory(edits, check):
    out, products = run("staged", edits, check=check)
    assert np.array_equal(out, products.sum(0))


@slow
def test_an_address_that_is_scaled_back_keeps_its_variable():
    kept = "half* table[2]; table[blockIdx.x] = (half*)(((uint64_t)sb + 15) / 16 * 16);"
    store = "table[blockIdx.y][place(threadIdx.x)] = b[step * 128 + threadIdx.x];"
    out, products = run("staged", {"fills B": kept + store})
    assert np.array_equal(out, products.sum(0))


@slow
@pytest.mark.parametrize(
    ("kernel", "edits", "born"),
    [
        ("staged", {"fills B": "$ sb[place(threadIdx.x)] *= half(60000);"}, "fills B"),
        ("in_registers", {"loads A": "$ ((half2*)held)[3] *= half2(60000, 1);"}, "loads A"),
        ("staged", {"fence": "d[1] = exp2f(200 + step); $"}, "fence"),
    ],
)
def test_an_infinity_is_followed_through_a_product(kernel, edits, born):
    findings = findings_of(run, kernel, edits, nans=True)
    assert LINES[born] in {finding.sites[0].line for finding in findings}
    run(kernel, nans=True)


@slow
@pytest.mark.parametrize("sparse", [False, True])
def test_an_infinity_may_be_born_in_a_product(sparse):
    case = Warpgroup("f16", "e5m2", "e5m2", sparse=sparse, trials=1)
    _, (a, b, *rest) = case.launch()
    kernel = simwarp.load_source(case.ptx(), "ptx")["run"]
    args = np.full_like(a, 0x6C6C6C6C), np.full_like(b, 0x40404040), *rest
    [finding] = findings_of(simwarp.launch, kernel, 1, THREADS, args, nans=True)
    assert "the row (4096.0, " in str(finding) and "the column (2.0, " in str(finding)


def test_undefined_rows_spoil_only_their_own_results():
    out, products = run("short_tile")
    assert np.array_equal(out[:40], products[0, :40])


def test_a_product_sees_the_copies_that_any_of_its_warps_has_waited_for():
    out, products = run("copied")
    assert np.array_equal(out, products[0])


FAULTS = {
    "copies in flight": (
        *("copied", {"lands": ""}),
        *("race", "copy still writes", ["copies B", "reads copies"]),
    ),
    "no proxy fence": ("staged", {"proxy": ""}, "race", "no proxy fence", ["fills B", "product"]),
    "no barrier": ("staged", {"filled": ""}, "race", "between warps", ["fills B", "product"]),
    "no fence": ("staged", {"fence": ""}, "race", "no wgmma.fence comes", ["product"]),
    "no commit": ("staged", {"commit": ""}, "race", "wgmma still reads", ["product", "fills A"]),
    "no wait": ("staged", {"wait": ""}, "race", "accumulator is read", ["product"]),
    "a short wait": ("staged", {"wait": "WAIT(1);"}, "race", "still reads", ["fills B"]),
    "an early read": (
        *("staged", {"commit": "$ out[threadIdx.x] = d[1];"}),
        *("race", "accumulator is read", ["product", "commit"]),
    ),
    "an early write": (
        *("staged", {"commit": "$ d[2] = 0;"}),
        *("race", "register is overwritten", ["product", "commit"]),
    ),
    "scaled after the fence": (
        *("staged", {"fence": "$ d[0] *= steps;"}),
        *("race", "no wgmma.fence since", ["fence", "product"]),
    ),
    "loaded with no fence": (
        *("in_registers", {"refence": ""}),
        *("race", "no wgmma.fence since", ["loads A", "uses A"]),
    ),
    "a factor reloaded early": (
        *("in_registers", {"frees A": ""}),
        *("race", "register is overwritten", ["uses A", "loads A"]),
    ),
    "a stage given back early": (
        *("specialised", {"trails": "WAIT(2);"}),
        *("race", "wgmma", ["starts", "refills A"]),
    ),
    "a stage that one warp awaits": (
        *("specialised", {"awaits": "if (threadIdx.x < 32) $"}),
        *("race", "between warps", ["refills A", "starts"]),
    ),
    "no last wait": ("specialised", {"drains": ""}, "race", "accumulator is read", []),
    "unset totals": (
        *("specialised", {"starts": "if (step == 0) FROM_SHARED(sa[0], sb[0], 1);"}),
        *("uninitialized", "d", []),
    ),
    "an undefined row": (
        *("short_tile", {"stores": "store(out, d, 41);"}),
        *("uninitialized", "sa", ["reads all"]),
    ),
    "three warps": (
        *("staged", {"product": "if (threadIdx.x < 96) $"}),
        *("barrier-divergence", "not converged", ["product", "commit"]),
    ),
    "half of each warp": (
        *("staged", {"wait": "if (threadIdx.x % 2) $"}),
        *("barrier-divergence", "not converged", ["wait"]),
    ),
    "a tile past its array": (
        *("staged", {"product": "FROM_SHARED(sa + 64, sb, 1);"}),
        *("out-of-bounds", "sa", ["product"]),
    ),
    "a tile past shared memory": (
        *("staged", {"product": "FROM_SHARED(sa, sb + 60000, 1);"}),
        *("out-of-bounds", "shared memory", ["product"]),
    ),
    "a scale for each thread": (
        "staged",
        {
            "product": 'asm volatile("{ .reg .pred p; setp.ne.b32 p, %6, 5;" PRODUCT '
            '"%4, %5, p, 1, 1, 0, 0; }" : TOTALS '
            ': "l"(describe(sa)), "l"(describe(sb)), "r"(threadIdx.x));'
        },
        *("invalid-operand", "scale-d differs", ["product"]),
    ),
    "a tile for each warp": (
        *("staged", {"product": "FROM_SHARED(sa + threadIdx.x / 32 * 256, sb, 1);"}),
        *("invalid-operand", "descriptor differs", ["product"]),
    ),
}
QUICK = ("no proxy fence", "no wait", "a factor reloaded early", "three warps", "an undefined row")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else slow) for n in FAULTS]
)
def test_a_fault_is_found_at_its_lines(name):
    kernel, edits, kind, words, comments = FAULTS[name]
    findings = findings_of(run, kernel, edits, 160 if kernel == "specialised" else 128)
    assert any(
        (finding.kind, True) == (kind, words in finding.message)
        and {LINES[comment] for comment in comments} <= {site.line for site in finding.sites}
        for finding in findings
    ), findings


BY_COPIES = {
    "refills A": "for (int i = threadIdx.x % 32 * 8; i < 1024; i += 256)"
    'asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::'
    '"r"(shared(sa[step % 2] + place(i))), "l"(a + step * 1024 + i) : "memory");'
}


@slow
@pytest.mark.parametrize("edits", [{}, BY_COPIES])
def test_each_of_three_warpgroups_must_have_finished_with_a_stage(edits):
    for seed in range(3):
        out, products = run("specialised", edits, 416, seed=seed)
        assert np.array_equal(out, products.sum(0))
        for hasty in range(2):
            early = edits | {"trails": f"if (threadIdx.x / 128 != {hasty}) $"}
            findings = findings_of(run, "specialised", early, 416, seed=seed)
            assert any(site.line == LINES["refills A"] for f in findings for site in f.sites)


@slow
def test_a_block_needs_a_whole_warpgroup():
    [finding] = findings_of(run, "staged", threads=96, check=False)
    assert "not converged" in finding.message


IN_PTX = Warpgroup("f32", "f16", "f16", registers=True, trials=1)
_COMMIT, _FENCE = "wgmma.commit_group.sync.aligned;", "wgmma.fence.sync.aligned;"


def run_ptx(after, code, header=""):
    ptx = header + IN_PTX.ptx().replace(after, after + code)
    simwarp.launch(simwarp.load_source(ptx, "ptx")["run"], 1, THREADS, IN_PTX.launch()[1])


@pytest.mark.parametrize(
    ("after", "code", "words"),
    [
        (_COMMIT, "mov.b32 %a2, 0;", "register is overwritten"),
        (_COMMIT, "mov.b32 %d3, 0;", "register is overwritten"),
        (_COMMIT, "add.f32 %d3, %d3, %d4;", "accumulator is read"),
        (_FENCE, "add.f32 %d3, %d3, %d4;", "no wgmma.fence since"),
    ],
)
def test_ptx_is_held_to_its_registers(after, code, words):
    assert any(words in finding.message for finding in findings_of(run_ptx, after, code))
    run_ptx("wgmma.wait_group.sync.aligned 0;", code)


def test_a_compiler_may_move_arithmetic_past_a_fence():
    run_ptx(_FENCE, "add.f32 %d3, %d3, %d4;", "// Generated by LLVM NVPTX Back-End\n")
