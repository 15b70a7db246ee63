import numpy as np
import pytest

import simwarp
from simwarp.frontend import ptx_support
from tests.support.ptx import ADD, assert_adds, line_of, results, wrap


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - 4", 3),
        ("0x10 | 0b11 << 8 | 010", 0x318),
        ("-7 / 2", -3),
        ("-8 >> 1", -4),
        ("(.u64)-8 >> 61", 7),
        ("-1 < 0U", 0),
        ("(14 % 3 - 7) >> 62", 3),
        ("2 > 1 && !0 ? WARP_SZ : 0", 32),
        ("0xFFFFFFFFFFFFFFFF", -1),
        ("1.5", 0x3FF8 << 48),
        ("-0d4000000000000000", -(1 << 62)),
    ],
)
def test_constant_expressions_follow_the_manual(expression, value):
    assert results(f"mov.b64 result, {expression};") == [value]


def test_a_hexadecimal_float_keeps_its_nan_payload():
    assert results("mov.f32 r1, 0f7F800001; cvt.u64.u32 result, r1;") == [0x7F800001]


@pytest.mark.parametrize(("type", "value"), [("s8", -2), ("u8", 254), ("s32", -2), ("u16", 65534)])
def test_a_load_into_a_wider_register_extends_by_the_type(type, value):
    assert results(f"ld.global.{type} result, [v];", ".global .s32 v = -2;") == [value]
    body = f"ld.param.{type} result, [v];"
    assert results(body, parameters=", .param .s32 v", args=[-2]) == [value]


def test_names_and_labels_are_local_to_their_braces():
    loop = "{ .reg .b32 t; mov.b32 t, 3; top: add.u64 result, result, 1;"
    loop += "sub.u32 t, t, 1; setp.ne.u32 p, t, 0; @p bra top; }"
    assert results(loop * 2, threads=2) == [6, 6]


def test_an_instruction_that_writes_its_own_guard_is_completed():
    body = "mov.pred p, 1; mov.pred q, 0; @p setp.gt.u32 p|q, t, 5; selp.b64 result, 1, 0, q;"
    assert results(body) == [1]


def test_guarded_calls_returns_and_exits_take_only_their_lanes():
    function = """.func (.reg .b64 y) f(.reg .b32 x) {
        .reg .pred p; mov.b64 y, 10; setp.eq.u32 p, x, 1; @p ret;
        setp.eq.u32 p, x, 2; @p exit; mov.b64 y, 20; }"""
    body = "mov.b64 result, 5; setp.eq.u32 p, t, 0; @!p call (result), f, (t);"
    assert results(body, function, 4) == [5, 10, 0, 20]


def test_a_function_may_index_its_own_parameter():
    function = """.func (.param .b32 y) f(.param .align 4 .b8 s[12], .param .b32 i) {
        .reg .b32 r; .reg .b64 d; ld.param.b32 r, [i]; mov.u64 d, s;
        mad.wide.u32 d, r, 4, d; ld.param.b32 r, [d]; st.param.b32 [y], r; }"""
    body = """{ .param .align 4 .b8 s[12]; .param .b32 i, y;
        st.param.b32 [s], 7; st.param.b32 [s+4], 8; st.param.b8 [s+9], 1; st.param.b32 [i], t;
        call (y), f, (s, i); ld.param.u32 result, [y]; }"""
    assert results(body, function, 3) == [7, 8, 256]


def test_a_generic_access_may_name_a_shared_variable():
    body = (
        "st.u64 [s+8], 9; cvta.shared.u64 d1, s; isspacep.shared p, d1; @p ld.u64 result, [d1+8];"
    )
    assert results(body, ".shared .b64 s[2];") == [9]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("trap;", "trap"),
        ("to: .branchtargets a, b; add.u32 r1, t, 2; brx.idx r1, to; a: b:", "invalid-operand"),
        ("alloca.u64 d1, 5000;", "stack-overflow"),
        ("mov.b64 d1, 24; call free, (d1);", "invalid-operand"),
    ],
)
def test_what_would_stop_a_gpu_is_a_finding(body, kind):
    with pytest.raises(simwarp.KernelError) as caught:
        results(body, ".extern .func free(.param .b64 p);")
    assert [finding.kind for finding in caught.value.findings] == [kind]


def test_the_heap_runs_out_and_is_reused():
    externs = (
        ".extern .func free(.param .b64 p); .extern .func (.param .b64 p) malloc(.param .b64 n);"
    )
    body = """call (d1), malloc, (6000000); call (d2), malloc, (6000000);
        call free, (d1); call (d3), malloc, (6000000);
        setp.ne.u64 p, d1, 0; setp.eq.and.u64 p, d2, 0, p; setp.ne.and.u64 p, d3, 0, p;
        selp.b64 result, 1, 0, p;"""
    assert results(body, externs) == [1]


def test_all_that_a_kernel_lacks_is_listed_with_lines():
    lacking = {
        "multimem.st.b32 [d1], r1;": "multimem",
        "tcgen05.fence::before_thread_sync;": "tcgen05",
        "mov.u32 r1, %pm0;": "%pm0",
        "tex.2dms.v4.f32.s32 {r1, r2, r3, r4}, [d1, {r1, r1, r1, r1}];": "multisample",
        "frobnicate.b32 r1;": "frobnicate.b32",
        "call elsewhere;": "elsewhere",
    }
    text = wrap("\n".join(lacking), ".extern .func elsewhere();")
    module, out = simwarp.load_source(text, "ptx"), np.ones(1, np.int64)
    with pytest.raises(simwarp.CompileError) as caught:
        module["k"][1, 1](out)
    listed = str(caught.value).splitlines()
    for statement, word in lacking.items():
        assert any(f":{line_of(text, statement)}: " in line and word in line for line in listed)
    assert out[0] == 1


def test_the_other_kernels_of_a_module_run():
    text = wrap("mov.u32 r1, %pm0; call elsewhere;", ".extern .func elsewhere();")
    assert_adds(simwarp.load_source(text + ADD[ADD.index(".visible") :], "ptx"))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("add.s32 r1, r2;", "wrong number of operands"),
        ("add.s32 r1, r2, d1;", "d1 is a .b64"),
        ("add.s32 r1, r2, h1;", "h1 is a .b16"),
        ("add.s32 r9, r1, r1;", "r9 is not a declared register"),
        ("add.s32 1, r1, r1;", "must be a .s32 register"),
        ("add.s32 r1, r1, 1.5;", "float constant"),
        ("@r1 ret;", "r1 is a .b32"),
        ("bra nowhere;", "nowhere is not a label"),
        ("a: a:", "a is defined twice"),
        ("ld.param.u64 d1, [out+8];", "does not fit out"),
        ("st.param.u64 [out], d1;", "st.param"),
        ("bar.sync 16;", "no barrier 16"),
        (".shared .b32 s; ld.global.b32 r1, [s];", "s is in .shared memory"),
        ("redux.sync.min.f32 r1, r1, -1;", "b200"),
    ],
)
def test_a_wrong_statement_is_refused(body, words):
    with pytest.raises(simwarp.CompileError, match=words):
        results(body)


def test_a_kernel_may_demand_clusters():
    text = ADD.replace("k)\n", "k) .explicitcluster\n")
    with pytest.raises(simwarp.LaunchError, match="needs clusters"):
        assert_adds(simwarp.load_source(text, "ptx"))


def test_ptx_is_refused_on_another_vendors_target():
    with pytest.raises(simwarp.CompileError, match="mi300x"), simwarp.options(target="mi300x"):
        results("")


@pytest.mark.parametrize(("fmad", "error"), [(True, 2.0**-24), (False, 0)])
def test_a_multiply_and_an_add_fuse_unless_fmad_is_off(fmad, error):
    x, y = np.float32([1 + 2**-12]), np.float32([-1 - 2**-11])
    simwarp.load_source(ADD, "ptx", fmad=fmad)["add"][1, 1](x, y, x[0])
    assert y[0] == error


def test_the_page_of_supported_instructions_is_current():
    """To mend: python -m simwarp.frontend.ptx_support"""
    assert ptx_support.PAGE.read_text(encoding="utf-8") == ptx_support.page()


def test_a_constant_of_32_bits_does_not_pass_for_an_f64():
    with pytest.raises(simwarp.CompileError, match="0f constant has 32 bits"):
        results("mov.f64 result, 0f3F800000;")


def test_modifiers_may_follow_a_type_of_128_bits():
    body = ".reg .b128 w; ld.b128.global w, [v]; mov.b128 {d1, result}, w;"
    assert results(body, ".global .align 16 .u64 v[2] = {3, 4};") == [4]


def test_a_directive_of_a_kernel_is_known_or_refused():
    newer = ADD.replace(".version 8.7", ".version 9.3")

    def with_directive(text):
        return simwarp.load_source(newer.replace("k)\n", f"k) {text}\n"), "ptx")

    assert_adds(with_directive('.language "cuda c++", 7 .maxnreg 32'))
    with pytest.raises(simwarp.CompileError, match=r"\.reqntids is not supported"):
        with_directive(".reqntids 32")


def test_an_array_with_no_dimensions_gives_a_number():
    body = "ld.param.s32 result, [v];"
    assert results(body, parameters=", .param .s32 v", args=[np.array(-2)]) == [-2]


@pytest.mark.parametrize(
    ("operation", "left"),
    [
        ("exch.b128 w, [v], n", 8),
        ("cas.b128 w, [v], same, n", 8),
        ("cas.b128 w, [v], half, n", 4),
    ],
)
def test_an_atomic_of_128_bits_compares_and_swaps_them_all(operation, left):
    body = f""".reg .b128 w, n, same, half; mov.b64 d3, 3; mov.b64 d4, 4; mov.b64 d8, 8;
        mov.b128 n, {{d8, d8}}; mov.b128 same, {{d3, d4}}; mov.b128 half, {{d8, d4}};
        atom.global.{operation}; mov.b128 {{d1, d2}}, w; ld.global.u64 d5, [v + 8];
        mad.lo.u64 d1, d1, 10, d2; mad.lo.u64 result, d1, 10, d5;"""
    assert results(body, ".global .align 16 .u64 v[2] = {3, 4};") == [340 + left]
