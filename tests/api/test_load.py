import pickle
import sys

import numpy as np
import pytest

import simwarp
from tests.support.ptx import ADD, HEADER, assert_adds, wrap
from tests.support.texts import SAVED_AS


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ptx_loads_however_it_was_saved(save, tmp_path):
    path = tmp_path / "my kernels é.PTX"
    path.write_bytes(save(ADD))
    assert_adds(simwarp.load(path))
    assert_adds(simwarp.load_source(save(ADD), "ptx"))


def test_ptx_of_an_old_toolkit_loads():
    assert_adds(simwarp.load_source(ADD.replace("8.7", "3.2").replace("sm_90", "sm_35"), "ptx"))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.ptx", None, "cannot read"),
        ("a.ptx", ADD.encode("utf-16"), "UTF-16"),
        ("a.cubin", b"\x7fELF", "neither CUDA C"),
    ],
    ids=["missing", "utf-16", "binary"],
)
def test_a_file_that_cannot_be_loaded_says_why(name, content, words, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(simwarp.CompileError, match=words):
        simwarp.load(tmp_path / name)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    monkeypatch.setattr("simwarp.toolchains.installed.find_nvcc", lambda: None)
    with pytest.raises(simwarp.CompileError, match=r"pip install '\.\[cuda\]'"):
        simwarp.load_source("__global__ void k() {}", "cuda")


def test_options_of_the_compiler_are_not_ignored_for_ptx():
    with pytest.raises(simwarp.CompileError, match="defines applies to CUDA"):
        simwarp.load_source(ADD, "ptx", defines={"N": 1})


SYMBOLS = ["plain", "_ZN2ns4onlyEv", "_Z4bothPf", "_Z4bothPi", "_Z3sumIfLj4EEvv", "_Z3sumIiLj4EEvv"]
NAMED = HEADER + "".join(f".entry {symbol}() {{ ret; }}" for symbol in SYMBOLS)


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("only", "_ZN2ns4onlyEv"),
        ("ns::only", "_ZN2ns4onlyEv"),
        ("both(int *)", "_Z4bothPi"),
        ("sum<float,4>", "_Z3sumIfLj4EEvv"),
    ],
)
def test_a_kernel_is_found_by_its_name_in_the_source(name, symbol):
    module = simwarp.load_source(NAMED, "ptx")
    assert name in module
    assert module[name] is module[symbol]


def test_a_module_lists_names_that_each_find_one_kernel():
    module = simwarp.load_source(NAMED, "ptx")
    assert list(module)[:3] == ["plain", "ns::only", "both(float*)"]
    assert list(module.values()) == [module[symbol] for symbol in SYMBOLS]


@pytest.mark.parametrize(("name", "words"), [("sum", "sum<int, 4u>"), ("plane", "has plain, ")])
def test_an_ambiguous_or_unknown_name_lists_the_choices(name, words):
    with pytest.raises(simwarp.LaunchError, match=words) as caught:
        simwarp.load_source(NAMED, "ptx")[name]
    assert isinstance(caught.value, KeyError)


COUNTER = wrap(
    "ld.const.u64 d1, [_ZN2ns4stepE]; atom.global.add.u64 result, [count], d1;",
    ".global .u64 count = 100; .const .u64 _ZN2ns4stepE;",
)


def test_variables_last_between_launches_and_the_host_reaches_them():
    module = simwarp.load_source(COUNTER, "ptx")
    module.symbol("step", np.int64)[:] = 3
    for _ in range(2):
        module["k"][1, 1](np.zeros(1, np.int64))
    assert module.symbol("count", np.int64).tolist() == [106]
    assert simwarp.load_source(COUNTER, "ptx").symbol("count", np.int64).tolist() == [100]
    with pytest.raises(simwarp.LaunchError, match="count, ns::step"):
        module.symbol("counter")


def test_a_kernel_pickles_with_what_the_host_has_set():
    module = simwarp.load_source(COUNTER, "ptx")
    module.symbol("ns::step", np.int64)[:] = 3
    kernel, out = pickle.loads(pickle.dumps(module["k"])), np.zeros(1, np.int64)
    kernel[1, 1](out)
    kernel[1, 1](out)
    assert out[0] == 103
