"""Addresses, bounds and what is said about a bad access."""

import numpy as np
import pytest

import simwarp
from tests.support.snippets import cuda_kernel, failure, kinds, ptx_kernel

BOTH_MODES = pytest.mark.parametrize("check", [False, True])


@BOTH_MODES
def test_a_write_past_a_view_is_named_and_not_performed(check):
    kernel = cuda_kernel("int* values", "values[t] = 7;")
    whole = np.zeros(64, np.int32)
    (finding,) = failure(kernel, 1, 32, (whole[8:28],), check=check).findings
    assert finding.kind == "out-of-bounds"
    assert "values[20]" in finding.message and "elements 0 to 19" in finding.message
    assert (finding.sites[0].thread, finding.sites[0].line) == ((20, 0, 0), 4)
    assert not whole[:8].any() and not whole[28:].any()


@BOTH_MODES
@pytest.mark.parametrize(
    ("access", "kind", "words"),
    [
        ("ld.global.u32 %r0, [%mine+2];", "misaligned", "multiple of 4"),
        ("st.global.v4.u32 [%mine], {1, 2, 3, 4};", "misaligned", "multiple of 16"),
        ("ld.u32 %r0, [%mine+-4];", "out-of-bounds", "[-1]"),
        ("mov.u64 %d0, 8; atom.add.u32 %r0, [%d0], 1;", "out-of-bounds", "null"),
        ("mov.u64 %d0, -64; st.u8 [%d0], 1;", "out-of-bounds", "nothing is allocated"),
        ("ld.shared.u32 %r0, [first+16];", "out-of-bounds", "first (shared memory)"),
        (
            "cvta.shared.u64 %d0, first; ld.global.u32 %r0, [%d0];",
            "out-of-bounds",
            "not for shared",
        ),
        ("cvta.const.u64 %d0, table; st.u32 [%d0], 1;", "read-only", "table"),
    ],
)
def test_each_bad_access_is_explained(access, kind, words, check):
    variables = (
        ".shared .align 4 .b8 first[16]; .shared .align 4 .b8 second[16]; .const .u32 table;"
    )
    kernel = ptx_kernel(f"ld.shared.u32 %r1, [second]; {access}", variables)
    error = failure(kernel, 1, 32, (np.zeros(64, np.int32),), check=check)
    assert kind in kinds(error) and words in str(error)


def test_slices_keep_their_distance_and_their_offset_from_an_aligned_start():
    kernel = cuda_kernel(
        "int* a, int* b, char* c, long long* out",
        "out[0] = b - a; out[1] = (size_t)a % 256; out[2] = (size_t)c % 256; b[0] = a[3] + 1;",
    )
    whole, out = np.arange(16, dtype=np.int32), np.zeros(3, np.int64)
    simwarp.launch(kernel, 1, 1, (whole[1:9], whole[6:], np.zeros(9, np.int8)[3:], out))
    assert out.tolist() == [5, 1 * 4, 3] and whole[6] == 5


def test_endless_recursion_overflows_the_simulated_stack():
    forever = "__device__ __noinline__ int down(int n) { return n ? down(n + 2) % 7 + n : 1; }"
    kernel = cuda_kernel("int* out", "out[t] = down(1);", forever)
    assert kinds(failure(kernel, 1, 32, (np.zeros(32, np.int32),))) == ["stack-overflow"]


def test_each_level_of_a_recursion_has_its_own_local_array():
    walk = """
        __device__ __noinline__ int walk(const int* above, int depth) {
          int mine[4];
          for (int k = 0; k < 4; k++) mine[(k + depth) % 4] = above[k] + depth;
          return (depth ? walk(mine, depth - 1) : 0) * 3 + mine[depth % 4] + above[1];
        }"""

    def reference(above, depth):
        mine = [above[(k - depth) % 4] + depth for k in range(4)]
        return (reference(mine, depth - 1) if depth else 0) * 3 + mine[depth % 4] + above[1]

    kernel = cuda_kernel("int* out", "int top[] = {t, 1, 2, 3}; out[t] = walk(top, t % 7);", walk)
    out = np.zeros(64, np.int32)
    simwarp.launch(kernel, 1, 64, (out,))
    assert out.tolist() == [reference([t, 1, 2, 3], t % 7) for t in range(64)]


@pytest.mark.parametrize("vector", [1, 2, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_every_access_pattern_moves_the_right_elements(dtype, vector):
    """Runs and broadcasts, by half warps, take other code than scattered lanes do."""
    bits, size = 8 * np.dtype(dtype).itemsize, np.dtype(dtype).itemsize * vector
    values = "{" + ", ".join(f"%r{4 + n}" for n in range(vector)) + "}"
    form = f"global{f'.v{vector}' * (vector > 1)}.u{bits}"
    kernel = ptx_kernel(f"""
        ld.s32 %r0, [%mine]; ld.s32 %r1, [%mine+128]; setp.ge.s32 %p0, %r0, 0;
        mad.wide.s32 %d0, %r0, {size}, %out; mad.wide.s32 %d1, %r1, {size}, %out;
        @%p0 ld.{form} {values}, [%d0+256]; @%p0 st.{form} [%d1+{256 + 64 * size}], {values};""")
    random, lane = np.random.default_rng(0), np.arange(32)
    reads = [
        lane,
        lane * 0 + 5,
        lane % 16 + 3,
        lane // 16,
        63 - lane,
        np.where(lane == 20, -1, lane),
    ]
    reads += [np.where(lane < 16, lane, random.integers(0, 64, 32)), random.integers(-1, 64, 32)]
    for read in reads:
        for write in (lane, lane ^ 16, random.permutation(32)):
            memory = random.integers(0, 256, 256 + 96 * size, np.uint8)
            memory[:256].view(np.int32)[:] = [*read, *write]
            expected = memory.copy()
            cells = expected[256:].reshape(96, size)
            cells[64 + write[read >= 0]] = cells[read[read >= 0]]
            simwarp.launch(kernel, 1, 32, (memory,))
            assert (memory == expected).all()
