"""Fused stretches give what the interpreter gives: bits, findings and counts of steps."""

import random
from functools import partial

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import cuda, passes
from simwarp.device.run import Launch
from simwarp.engine import drive
from simwarp.engine.stretches import fused, heat
from simwarp.ir import Effect
from simwarp.ops import opcode
from simwarp.ops.handlers import evaluate
from tests.support import random_streams
from tests.support.instructions import recording
from tests.support.operands import operands
from tests.support.ptx import HEADER
from tests.support.snippets import ptx_kernel


@pytest.fixture
def hot(monkeypatch):
    """Calls a function twice with everything hot, and gives its results and the last plans."""
    plans, fuse = {}, fused.fuse

    def noting(planner, *args):
        plans[planner.encoded, planner.watched] = fuse(planner, *args)
        return plans[planner.encoded, planner.watched]

    def run(function, first_slice=256):
        with monkeypatch.context() as patch:
            patch.setattr(heat, "HOT_COUNT", 1)
            patch.setattr(drive, "_FIRST_SLICE", first_slice)
            patch.setattr(fused, "fuse", noting)
            return [function(), function()], list(plans.values())

    return run


def outcome(kernel, grid, block, arrays, *scalars, **options):
    arrays, findings = [array.copy() for array in arrays], []
    try:
        report = simwarp.launch(kernel, grid, block, (*arrays, *scalars), **options)
    except simwarp.KernelError as error:
        report, findings = error.report, [str(finding) for finding in error.findings]
    return [array.tobytes() for array in arrays], findings, dict(report.opcodes), report.stopped


def covered(plans):
    return {step.opcode.name for plan in plans for each in plan.stretches for step in each.steps}


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 120))]
)
def test_a_random_kernel_is_as_when_interpreted(seed, hot):
    case = random_streams.generate(random.Random(seed))
    kernel = simwarp.load_source(case.text, "ptx")["k"]

    def launch():
        return outcome(kernel, case.grid, case.block, case.arrays, case.n, **case.options)

    plain = launch()
    results, plans = hot(launch)
    assert results == [plain, plain]
    assert covered(plans) or sum(plain[2].values()) < 1000


@pytest.mark.parametrize(
    "seed", [1000, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1001, 1030))]
)
def test_so_is_one_on_64_lanes_in_lockstep(seed, hot):
    case, wide = random_streams.generate(random.Random(seed)), simwarp.get_target("mi300x")
    kernel = simwarp.load_source(case.text, "ptx")["k"]
    target = attrs.evolve(wide, features=wide.features | {"ptx"})
    options = case.options | {"target": target, "check": False}

    def launch():
        return outcome(kernel, case.grid, case.block, case.arrays, case.n, **options)

    plain = launch()
    assert hot(launch)[0] == [plain, plain]


def hold_branching_kernels(seeds, hot, monkeypatch):
    steps, execute, followed = [], Launch.execute, 0

    def counting(*args):
        done = execute(*args)
        steps.append(done.steps)
        return done

    monkeypatch.setattr(Launch, "execute", counting)
    for seed in seeds:
        case = random_streams.generate(random.Random(seed), branching=True)
        kernel, target = simwarp.load_source(case.text, "ptx")["k"], simwarp.get_target("h100")
        if seed % 5 == 4:
            target = attrs.evolve(simwarp.get_target("mi300x"), features=target.features)

        def launch(case=case, kernel=kernel, target=target, **options):
            args = case.grid, case.block, case.arrays, case.n
            return outcome(kernel, *args, check=False, target=target, **options), steps[-1]

        plain, short = launch(), launch(max_steps=steps[-1] * 3 // 4)
        results, plans = hot(launch)
        assert results == [plain, plain], case.text
        assert hot(lambda: launch(max_steps=plain[1] * 3 // 4))[0] == [short, short], case.text  # noqa: B023
        followed += any(
            s.joins for each in plans[-1].stretches if each.is_whole for s in each.steps
        )
    assert followed > len(seeds) / 4


def test_both_sides_of_branches_are_as_when_interpreted(hot, monkeypatch):
    hold_branching_kernels(range(6), hot, monkeypatch)


@pytest.mark.slow
def test_so_are_those_of_many_more_kernels(hot, monkeypatch):
    hold_branching_kernels(range(6, 90), hot, monkeypatch)


INDEX = "mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mad.lo.u32 %r1, %r1, %r2, %t;"
SCALE = (
    INDEX
    + """
setp.ge.u32 %p1, %r1, {n}; @%p1 ret;
mad.wide.u32 %d1, %r1, 4, %out; ld.global.u32 %r2, [%d1]; mad.lo.u32 %r2, %r2, 3, %r1;
st.global.u32 [%d1], %r2;
"""
)


def scaled(n, size):
    values = np.arange(size, dtype=np.uint32)
    return np.where(values < n, 4 * values, values).tobytes()


def test_a_long_launch_is_fused_by_itself():
    n = 32 * (heat.HOT_COUNT + 1000) + 5
    kernel, before = ptx_kernel(SCALE.format(n=n)), set(heat._histories)
    data = np.arange(n + 9, dtype=np.uint32)
    for workers in (1, 2):
        arrays, _, counts, _ = outcome(
            kernel, n // 96 + 1, 96, [data], check=False, workers=workers
        )
        assert arrays == [scaled(n, n + 9)]
        assert counts["st.global.u32"] == n // 32 + 1
    first = next(each for encoded, each in heat._histories.items() if encoded not in before)
    assert [history.fused.sweeps for history in first.values()] == [True]


def test_a_short_launch_is_not_even_counted():
    kernel, before = ptx_kernel(SCALE.format(n=1000)), set(heat._histories)
    outcome(kernel, 8, 128, [np.arange(1000, dtype=np.uint32)], check=False)
    assert set(heat._histories) <= before


@pytest.mark.parametrize("check", [False, True])
def test_a_lane_past_the_end_is_reported_and_not_served(check, hot):
    kernel, whole = ptx_kernel(SCALE.format(n=4096)), np.arange(4096, dtype=np.uint32)

    def launch():
        data = whole.copy()
        with pytest.raises(simwarp.KernelError, match="out-of-bounds") as caught:
            simwarp.launch(kernel, 32, 128, (data[:4001],), check=check)
        return caught.value.findings[0].sites[0].thread, data.tobytes()

    results, plans = hot(launch)
    assert "st.global.u32" in covered(plans)
    assert results == [((33, 0, 0), scaled(4000, 4096))] * 2


@pytest.mark.parametrize("max_steps", [700, 701, 1023, 1024])
def test_max_steps_ends_a_launch_at_the_same_warp(max_steps, hot):
    kernel, data = ptx_kernel(SCALE.format(n=4096)), np.arange(4096, dtype=np.uint32)

    def launch():
        return outcome(kernel, 32, 128, [data], check=False, max_steps=max_steps)

    plain = launch()
    assert hot(launch)[0] == [plain, plain]


def test_an_index_that_wraps_within_a_warp_is_not_taken_for_a_run(hot):
    """Only the lanes below the wrap would be in bounds if the index were widened first."""
    kernel = ptx_kernel(f"""{INDEX} add.u32 %r2, %r1, -3000;
        mad.wide.u32 %d1, %r2, 4, %out; sub.u64 %d1, %d1, 4 * (0x100000000 - 3000);
        st.global.u32 [%d1], %r1;""")

    def launch():
        return outcome(kernel, 128, 32, [np.zeros(4096, np.uint32)], check=False)

    results, plans = hot(launch)
    assert "st.global.u32" in covered(plans)
    for arrays, findings, _, _ in results:
        assert "out-of-bounds" in findings[0]
        assert not np.frombuffer(arrays[0], np.uint32)[3000:].any()


def test_a_wrong_guess_at_a_stride_is_dropped(hot):
    kernel = ptx_kernel(f"""{INDEX} mov.u32 %r2, %nctaid.y; rem.u32 %r2, %r1, %r2;
        mad.wide.u32 %d1, %r2, 4, %out; ld.global.u32 %r3, [%d1];
        mad.wide.u32 %d1, %r1, 4, %out; st.global.u32 [%d1+4], %r3;""")
    data = np.arange(7, 7 + 8193, dtype=np.uint32)
    results, plans = hot(lambda: outcome(kernel, 256, 32, [data], check=False)[0])
    assert results == [[np.full_like(data, 7).tobytes()]] * 2
    assert covered(plans) >= {"st.global.u32"}
    assert "ld.global.u32" not in covered(plans)


def test_the_highest_lane_wins_also_if_only_its_half_of_the_warp_is_a_run(hot):
    kernel = ptx_kernel("""mov.u32 %r1, %ctaid.x; mov.u32 %r2, %tid.x; mov.u32 %r3, %tid.y;
        mad.lo.u32 %r1, %r1, 16, %r2; mad.wide.u32 %d1, %r1, 4, %out;
        add.u32 %r2, %r2, %r3; setp.ne.u32 %p1, %r2, 0; @%p1 st.global.u32 [%d1], %r3;""")

    def launch():
        return outcome(kernel, 256, (16, 2), [np.zeros(4096, np.uint32)], check=False)[0]

    plain = launch()
    results, plans = hot(launch)
    assert "st.global.u32" in covered(plans)
    assert [plain, *results] == [[np.ones(4096, np.uint32).tobytes()]] * 3


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(("target", "block"), [("h100", (16, 4)), ("mi300x", (64, 2))])
def test_a_stencil_in_python_leaves_its_edges_alone(target, block, check, hot):
    @cuda.jit
    def blur(x, y):
        column, row = cuda.grid(2)
        if 0 < row < x.shape[0] - 1 and 0 < column < x.shape[1] - 1:
            y[row, column] = x[row - 1, column] + x[row + 1, column] - x[row, column - 1]

    x = np.random.default_rng(0).random((61, 250))
    expected, grid = np.zeros_like(x), (256 // block[0], 64 // block[1])
    expected[1:-1, 1:-1] = x[:-2, 1:-1] + x[2:, 1:-1] - x[1:-1, :-2]
    options = {"target": target, "check": check}
    results, plans = hot(lambda: outcome(blur, grid, block, [x, 0 * x], **options)[0][1], 4096)
    assert results == [expected.tobytes()] * 2
    assert "st.global.f64" in covered(plans)


def test_a_test_of_one_bit_of_an_address_does_not_abort_llvm(hot, request):
    """With AVX-512, the alignment of this store is tested in a mask register."""
    request.addfinalizer(partial(passes.enabled.reset, passes.enabled.set(False)))
    text = f"""{HEADER}.entry k(.param .u64 px, .param .u64 py, .param .u32 pn) {{
        {random_streams.START}
        and.b32 j, v0, 248; setp.ne.u32 p, j, 0; @!p bra other;
        mad.wide.s32 at, g, 8, x; bra end;
        other: setp.lt.u32 p, g, 6000; @p ret;
        mad.wide.s32 at, g, 8, y; @!p st.s16 [at+1310720], v0;
        end: @p ret; setp.ne.u32 p, g, 4099; }}"""
    kernel, data = simwarp.load_source(text, "ptx")["k"], np.zeros(1 << 21, np.uint8)
    wide = attrs.evolve(simwarp.get_target("mi300x"), features=simwarp.get_target("h100").features)

    def launch():
        return outcome(kernel, (13, 5), (24, 3), [data, data], 9000, check=False, target=wide)

    plain = launch()
    results, plans = hot(launch)
    assert results == [plain, plain]
    assert covered(plans)


def chain(first, second):
    """A kernel in which `second` takes the result of `first`, and the types of its inputs."""
    types = [*first.inputs, *second.inputs[1:]]
    names = [f"a{n}" for n in range(len(types))]
    lines = [f".reg .b{type.bits} {name};" for name, type in zip(names, types)]
    lines += [f".reg .b{first.outputs[0].bits} b; .reg .b{second.outputs[0].bits} c;"]
    lines += [
        f"ld.global.b{type.bits} {name}, [at+{8 * n}*COUNT];"
        for n, (name, type) in enumerate(zip(names, types))
    ]
    lines += [
        f"{first} b, {', '.join(names[: len(first.inputs)])};",
        f"{second} c, {', '.join(['b', *names[len(first.inputs) :]])};",
        f"st.global.b{second.outputs[0].bits} [at], c;",
    ]
    return "\n".join(lines), types


def float_pairs(seed):
    """Of forms that an H100 ran, where the second can take the result of the first."""
    rng, forms = random.Random(seed), map(opcode, sorted(recording()))
    forms = [
        form
        for form in forms
        if form.effect is Effect.PURE
        and len(form.outputs) == 1
        and form.inputs[0].is_native_float
        and all(type.bits >= 16 for type in (*form.inputs, *form.outputs))
    ]
    first = rng.choice([form for form in forms if form.outputs[0].is_native_float])
    return first, rng.choice([form for form in forms if form.inputs[0] == first.outputs[0]])


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 150))]
)
def test_two_float_instructions_give_together_the_bits_that_they_give_apart(seed, hot):
    first, second = float_pairs(seed)
    body, types = chain(first, second)
    inputs = operands(types, seed)
    count = len(inputs[0])
    text = f"""{HEADER}.entry k(.param .u64 data) {{ .reg .b64 at; .reg .b32 i, t;
        ld.param.u64 at, [data]; mov.u32 i, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, 32, t;
        mad.wide.u32 at, i, 8, at;
        {body.replace("COUNT", str(count))} }}"""
    kernel = simwarp.load_source(text, "ptx", fmad=False)["k"]
    between = evaluate(first, *inputs[: len(first.inputs)])
    (expected,) = evaluate(second, *between, *inputs[len(first.inputs) :])
    results, _ = hot(lambda: outcome(kernel, count // 32, 32, [np.array(inputs)], check=False), 16)
    for arrays, *_ in results:
        got = np.frombuffer(arrays[0], expected.dtype)[:: 8 // expected.itemsize][:count]
        np.testing.assert_array_equal(got, expected)
