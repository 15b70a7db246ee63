"""Generated functions give the same values here as under `numba.njit`."""

import itertools
import runpy

import numba
import numpy as np
import pytest

import simwarp
from simwarp import cuda, passes
from simwarp.frontend.python import promotion, types
from tests.support.generated_python import RESULTS, function_source, inputs
from tests.support.marks import slow_if

THREADS = 48


def on_the_cpu(function, columns):
    compiled = numba.njit(error_model="numpy")(function)
    words, reals = np.zeros((THREADS, RESULTS), np.int64), np.zeros((THREADS, RESULTS))
    for lane, row in enumerate(zip(*columns)):
        compiled(words[lane], reals[lane], np.int32(lane), *row)
    return words, reals


def on_simwarp(function, columns, optimise, **options):
    device = cuda.jit(function, device=True)

    @cuda.jit(fmad=False)
    def kernel(words, reals, a, b, c, d, e, f, g, h, i, j, k):
        t = cuda.threadIdx.x
        device(
            words[t], reals[t], t, a[t], b[t], c[t], d[t], e[t], f[t], g[t], h[t], i[t], j[t], k[t]
        )

    words, reals = np.zeros((THREADS, RESULTS), np.int64), np.zeros((THREADS, RESULTS))
    token = passes.enabled.set(optimise)
    try:
        simwarp.launch(kernel, 1, THREADS, (words, reals, *columns), max_steps=10**6, **options)
    finally:
        passes.enabled.reset(token)
    return words, reals


@pytest.mark.parametrize("seed", [slow_if(seed > 3, seed) for seed in range(8)])
def test_generated_function(seed, tmp_path):
    source, columns = function_source(seed), inputs(seed, THREADS)
    (tmp_path / "generated.py").write_text(source)
    from_file = runpy.run_path(str(tmp_path / "generated.py"))["generated"]
    without_source = {}
    exec(source, without_source)
    expected = on_the_cpu(from_file, columns)
    for function, optimise, options in (
        (from_file, True, {"check": False}),
        (from_file, True, {"target": "mi300x"}),
        (from_file, False, {}),
        (without_source["generated"], True, {}),
    ):
        for have, want in zip(on_simwarp(function, columns, optimise, **options), expected):
            np.testing.assert_array_equal(have, want, source)


def test_conversions_and_unification_are_numbas():
    context = numba.core.registry.cpu_target.typing_context
    numbers = (types.boolean, *types.INTEGERS, *types.REALS, *types.COMPLEXES)
    theirs = {ours: numba.from_dtype(ours.dtype) for ours in numbers}
    for first, second in itertools.product(numbers, repeat=2):
        want = context.can_convert(theirs[first], theirs[second])
        have = promotion.conversion(first, second)
        assert (want and want.name) == (None if have is None else have.name.lower()), (
            first,
            second,
        )
        unified = context.unify_pairs(theirs[first], theirs[second])
        assert theirs[promotion.unify(first, second)] == unified, (first, second)
