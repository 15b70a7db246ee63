"""A checked launch judges C++ as it is written, and takes its results from the optimised form."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.checks.formats import to_json, to_sarif
from simwarp.device.second_run import UncheckedSourceWarning
from tests.support.findings import findings_of

pytest.importorskip("cuda.bindings.nvrtc")
pytestmark = pytest.mark.filterwarnings("ignore::simwarp.toolchains.messages.CompileWarning")
PATH = Path(__file__).with_name("as_written.cu")
TEXT = PATH.read_text()
CASES = list(re.finditer(r"^// ?([a-z-]*)\nKERNEL\((\w+)\) \{\n(?:.+\n)*?\}\n", TEXT, re.M))

FORMS = r"""#ifdef __CUDACC_DEBUG__
#define FORM 1
#else
#define FORM 2
#endif
__device__ void put(int* p, int v) { *p = v; }
__device__ __forceinline__ int get(const int* p) { return *p; }
__device__ int get_last(const int* p) { return get(p + 63 - threadIdx.x); }
__global__ void helpers(int* a, int* b) {
  put(a + threadIdx.x, 1);
  put(b + threadIdx.x, get_last(a));
}
__global__ void tell(int* out, int fail) {
  printf("form %d\n", FORM);
  out[0] += FORM;
  out[fail] += 10;
}
__device__ int twice(int v) { return 2 * v; }
namespace { __device__ int thrice(int v) { return 3 * v; } }
__device__ int (*chosen)(int);
__device__ int* block;
static __device__ bool __ready;
__device__ int count() { static int calls = 5; return ++calls; }
__global__ void prepare(int which) {
  chosen = which ? twice : thrice;
  *(block = (int*)malloc(4)) = 7;
  __ready = count();
}
template <int N> __global__ void use(int* out) {
  int calls = count();
  assert(__ready && calls == N);
  *out = chosen(*block) + calls;
}
static __device__ int stage;
__global__ void advance(int expected) { assert(stage == expected); stage = 4; }
__global__ void closed_form(unsigned* out, unsigned n) {
  unsigned sum = 0, unset;
  for (unsigned i = 0; i < n; i++) sum += 3;
  if (n % 2) unset = 0;
  *out = sum + unset;
}
__global__ void endless(int* out) { printf("once\n"); for (;;) atomicAdd(out, 1); }
__global__ void large(int* out) {
  __shared__ int unused[12000], used[12000];
  unused[threadIdx.x] = used[threadIdx.x] = 3;
  __syncthreads();
  *out = used[0];
}
__global__ void write_either(int* slots) { slots[FORM - 1] = 0x7F; }
__global__ void read_one(const int* slots, int* out) { *out = slots[*out] + 1; }
__device__ int down(int n, int sum) { return n ? down(n - 1, sum + n) : sum; }
__global__ void deep(int* out) { *out = down(*out, 0); }
__global__ void shift(const int* __restrict__ in, int* __restrict__ out, int n, int by) {
  for (int i = 0; i < n; i++) out[i + by] = in[i] + 1;
}
"""


@cache
def planted():
    return simwarp.load(PATH)


@cache
def forms():
    return simwarp.load_source(FORMS)


def run(name):
    return findings_of(planted()[name], 1, 64, np.arange(256, dtype="i4"), np.zeros(64, "i4"), 4)


def test_every_kernel_is_tried():
    assert len(CASES) == TEXT.count("\nKERNEL(")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[2])
def test_a_fault_is_found_on_its_line_and_a_look_alike_is_not(case):
    found = run(case[2])
    assert {finding.kind for finding in found} == {case[1]} - {""}
    lines = enumerate(case[0].split("\n"), TEXT.count("\n", 0, case.start()) + 1)
    marked = {number for number, line in lines if "FAULT" in line}
    assert marked <= {site.line for finding in found for site in finding.sites}


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        ("sum_never_set", "`sum`"),
        ("accumulators_never_set", "`sums`"),
        ("one_too_far", "held[4]"),
        ("loop_past_a_row", "index 8 of a row of tile"),
    ],
)
def test_a_finding_names_the_variable(kernel, name):
    assert name in run(kernel)[0].message


@pytest.mark.parametrize("check", [True, "compiled"])
def test_results_and_output_are_the_optimised_forms_and_come_once(check, capsys):
    out = np.zeros(1, "i4")
    report = simwarp.launch(forms()["tell"], 1, 1, (out, 0), check=check)
    assert (out[0], report.output, capsys.readouterr().out) == (12, "form 2\n", "form 2\n")


def test_a_launch_that_a_finding_stops_is_left_as_it_was_then(capsys):
    out = np.zeros(1, "i4")
    with pytest.raises(simwarp.KernelError, match="out-of-bounds") as caught:
        simwarp.launch(forms()["tell"], 1, 1, (out, 1))
    assert (out[0], capsys.readouterr().out, caught.value.report.stopped) == (1, "form 1\n", True)


def test_the_compiled_form_alone_hides_what_the_optimiser_erased():
    args = np.arange(256, dtype="i4"), np.zeros(64, "i4"), 4
    assert not findings_of(planted()["one_too_far"], 1, 64, *args, check="compiled")


def test_the_forms_share_variables_the_heap_and_function_pointers():
    module, out = forms(), np.zeros(1, "i4")
    for which, calls, product in ((1, 7, 14), (0, 9, 21)):
        simwarp.launch(module["prepare"], 1, 1, (which,))
        simwarp.launch(module[f"use<{calls}>"], 1, 1, (out,))
        assert out[0] == product + calls


def test_a_variable_that_the_optimiser_shrinks_lasts_from_launch_to_launch():
    for expected in (0, 4):
        assert not findings_of(forms()["advance"], 1, 1, expected)


def test_what_only_the_optimised_form_writes_counts_as_written():
    slots, out = cuda.device_array(3, "i4"), np.ones(1, "i4")
    simwarp.launch(forms()["write_either"], 1, 1, (slots,))
    simwarp.launch(forms()["read_one"], 1, 1, (slots, out))
    assert out[0] == 0x80
    (finding,) = findings_of(forms()["read_one"], 1, 1, slots, np.full(1, 2, "i4"))
    assert finding.kind == "uninitialized"


def test_max_steps_counts_the_optimised_form():
    out = np.zeros(1, "u4")
    simwarp.launch(forms()["closed_form"], 1, 1, (out, 1001), max_steps=1200)
    assert out[0] == 3003
    (finding,) = findings_of(forms()["closed_form"], 1, 1, out, 1000, max_steps=1200)
    assert finding.kind == "uninitialized"


def test_an_endless_kernel_ends(capsys):
    (finding,) = findings_of(forms()["endless"], 1, 1, np.zeros(1, "i4"), max_steps=1000)
    assert "max_steps=1000 " in finding.message
    assert capsys.readouterr().out == "once\n"


def test_what_only_the_source_as_written_needs_refuses_no_launch():
    out = np.zeros(1, "i4")
    simwarp.launch(forms()["large"], 1, 1, (out,))
    assert out[0] == 3
    out[0] = 2000
    with pytest.warns(UncheckedSourceWarning, match="overflows the stack"):
        simwarp.launch(forms()["deep"], 1, 1, (out,))
    assert out[0] == 1000 * 2001


def test_a_source_that_needs_the_optimiser_is_checked_as_compiled():
    source = "#ifdef __CUDACC_DEBUG__\n#error no\n#endif\n"
    source += "__global__ void k(int* x) { *x = threadIdx.x; }"
    kernel, out = simwarp.load_source(source)["k"], np.zeros(1, "i4")
    with pytest.warns(UncheckedSourceWarning, match="#error"):
        simwarp.launch(kernel, 1, 1, (out,))
    assert findings_of(kernel, 1, 2, out)[0].kind == "race"


def test_a_source_too_long_as_written_is_checked_as_compiled(monkeypatch):
    monkeypatch.setattr("simwarp.frontend.ptx.kernel.MAX_STATEMENTS_AS_WRITTEN", 2)
    kernel = simwarp.load_source("__global__ void k(int* x) { *x = 7; }")["k"]
    out = np.zeros(1, "i4")
    with pytest.warns(UncheckedSourceWarning, match="statements, and the limit is 2"):
        simwarp.launch(kernel, 1, 1, (out,))
    assert out[0] == 7


def test_restricted_pointers_may_share_an_array_but_no_written_element():
    kernel, x = forms()["shift"], np.zeros(16, "i4")
    assert not findings_of(kernel, 1, 1, x, x, 8, 8)
    (finding,) = findings_of(kernel, 1, 1, x, x, 8, 3)
    assert [site.action for site in finding.sites] == [
        "reads in[3] through in",
        "writes in[3] through out",
    ]
    assert finding.count == 5
    assert not findings_of(kernel, 1, 1, x, x, 8, 3, allow="race")


@pytest.mark.parametrize("check", [True, "compiled"])
def test_a_site_names_its_callers(check):
    arrays = np.zeros(64, "i4"), np.zeros(64, "i4")
    (race,) = findings_of(forms()["helpers"], 1, 64, *arrays, check=check)
    chains = [[site.line, *(call.line for call in site.callers)] for site in race.sites]
    assert sorted(chains) == [[6, 10], [7, 8, 11]]
    assert ":10:3: put(a + threadIdx.x, 1);" in str(race)
    sites = json.loads(to_json([race]))["findings"][0]["sites"]
    assert [[place["line"] for place in (site, *site["callers"])] for site in sites] == chains
    stacks = json.loads(to_sarif([race]))["runs"][0]["results"][0]["stacks"]
    regions = [[f["location"]["physicalLocation"]["region"] for f in s["frames"]] for s in stacks]
    assert [[region["startLine"] for region in stack] for stack in regions] == chains
