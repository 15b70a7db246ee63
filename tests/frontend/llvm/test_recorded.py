"""The CUDA kernels that an H100 ran give its results, and their findings, when built as HIP."""

import re
from functools import cache

import attrs
import numpy as np
import pytest

from tests.checks import test_as_written as as_written
from tests.support import recorded
from tests.support.findings import findings_of
from tests.support.hip import RUNTIME, from_text

pytestmark = pytest.mark.slow
LEFT_OUT = {
    "inline PTX": (
        "named_barriers f32_select_and_flush float_to_integer float_to_narrower approximate "
        "multiply_32 shifts bit_fields bit_counts carry_chains packed_integers narrow_integers "
        "dynamic_shared geometry_3d shfl_clamp_and_predicate clean_cp_async_own_slot "
        "deadlock_crossed_barriers race_cp_async_before_wait shifts_that_are_defined"
    ),
    "functions that only CUDA has": (
        "block_flag_chain f32_rounded f64_rounded sixteen_bit f16_arithmetic bf16_arithmetic "
        "atomics_returned vector_access bump generic_pointers votes"
    ),
    "a shuffle's distance that CUDA takes modulo 32, and HIP does not": "shfl_up_down shfl_xor",
    "lanes that wait for each other, which those of a wave cannot": (
        "shfl_both_sides syncwarp_in_branches spin_lock_in_warp clean_global_lock "
        "barrier_in_both_branches"
    ),
    "found a line later: for CUDA, only the compiler's warning tells of it": (
        "float_that_the_compiler_folds"
    ),
    "no fault within a wave, which is in lockstep and reads 0 from an absent lane": (
        "race_shared_war race_warp_synchronous race_warp_exchange mask_omits_source"
    ),
}
LAST_PLACE = {"libm_trig_f32": 2.0**-22, "libm_trig_f64": 2.0**-51}
"""Tolerances where the record has the bits of NVIDIA's maths library."""
REDUCTIONS = ("add", "min", "max", "and", "or", "xor")
HALF_WAVES = r"""
// A warp of 32 lanes is one half of a wave.
__device__ inline unsigned long long half_of(unsigned mask) {
  return (unsigned long long)mask << (__lane_id() & 32);
}
#define OF_HALF(mask) unsigned((mask) >> (__lane_id() & 32))
#define WIDTH(none, width, ...) width
#define SHUFFLE(f, mask, v, n, ...) f(half_of(mask), v, n, WIDTH(, __VA_ARGS__ __VA_OPT__(,) 32))
#define __shfl_sync(...) SHUFFLE(__shfl_sync, __VA_ARGS__)
#define __shfl_up_sync(...) SHUFFLE(__shfl_up_sync, __VA_ARGS__)
#define __shfl_down_sync(...) SHUFFLE(__shfl_down_sync, __VA_ARGS__)
#define __shfl_xor_sync(...) SHUFFLE(__shfl_xor_sync, __VA_ARGS__)
#define __ballot_sync(mask, v) OF_HALF(__ballot_sync(half_of(mask), v))
#define __match_any_sync(mask, v) OF_HALF(__match_any_sync(half_of(mask), v))
#define __match_all_sync(mask, v, same) OF_HALF(__match_all_sync(half_of(mask), v, same))
#define __activemask() OF_HALF(__activemask())
""" + "".join(
    f"#define __{name}_sync(mask, v) __{name}_sync(half_of(mask), v)\n"
    for name in ("any", "all", *(f"reduce_{mode}" for mode in REDUCTIONS))
)
FUNCTION = re.compile(
    r'^(?:template.*\n)?(?:extern "C" __global__|__device__) [\w ]*?(\w+)\((?:.*\n)*?\}\n', re.M
)
NAMES_LEFT_OUT = set(" ".join(LEFT_OUT.values()).split())
CASES = [
    case
    for group in ("core", "faults", "as_written")
    for case in recorded.cases(group)
    if case.kernel not in NAMES_LEFT_OUT
]
HIDDEN = [case for case in as_written.CASES if case[2] not in NAMES_LEFT_OUT]


def ported(path):
    """With the lines where they were."""
    text = FUNCTION.sub(
        lambda match: "\n" * match[0].count("\n") if match[1] in NAMES_LEFT_OUT else match[0],
        path.read_text(),
    )
    text = re.sub(r"#include.*", "", text).replace("__nv_bfloat16", "__hip_bfloat16")
    return f'#line 1 "{path}"\n{text}'


@cache
def module(group):
    headers = RUNTIME + "#include <hip/hip_fp16.h>\n#include <hip/hip_bf16.h>\n"
    paths = dict.fromkeys(case.path for case in CASES if case.group == group)
    return from_text(headers + HALF_WAVES + "".join(map(ported, paths)))


@pytest.mark.filterwarnings("error::simwarp.device.second_run.UncheckedSourceWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.group}/{case.name}")
def test_a_kernel_does_as_it_does_in_cuda(case, monkeypatch):
    built = module(case.group)
    if case.finding is None:
        monkeypatch.setattr(recorded, "module", lambda *_: built)
        attrs.evolve(case, rtol=LAST_PLACE.get(case.name, case.rtol)).verify(target="mi300x")
        return
    lines = enumerate(case.path.read_text().splitlines(), 1)
    marked = {number for number, line in lines if "FAULT" in line}
    launch = built[case.kernel], case.grid, case.block, *case.arguments()
    found = findings_of(*launch, shared_bytes=case.shared_bytes, target="mi300x")
    assert {finding.kind for finding in found} == {case.finding}
    named = marked & {site.line for finding in found for site in finding.sites}
    assert named == marked if case.finding == "race" else named


@pytest.mark.parametrize("case", HIDDEN, ids=lambda case: case[2])
def test_a_fault_that_optimising_hides_is_found_as_in_cuda(case):
    source = f"{RUNTIME}{HALF_WAVES}#line 1\n{as_written.TEXT}"
    arguments = np.arange(256, dtype=np.int32), np.zeros(256, np.int32), 4
    kernel = from_text(source, options="-w")[case[2]]
    found = findings_of(kernel, 1, 64, *arguments, target="mi300x")
    assert {finding.kind for finding in found} == {case[1]} - {""}
    lines = enumerate(case[0].split("\n"), as_written.TEXT.count("\n", 0, case.start()) + 1)
    marked = {number for number, line in lines if "FAULT" in line}
    assert marked <= {site.line for finding in found for site in finding.sites}
