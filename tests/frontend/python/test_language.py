"""Python's constructs mean in a kernel what they mean in Python."""

import enum
import math
import subprocess
import sys
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.extending import overload, register_jitable

import simwarp
from simwarp import cuda
from tests.support.python_kernels import agrees_with_python, finding, mapped

Point = namedtuple("Point", "x y", defaults=[7])
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29)


class Colour(enum.Enum):
    RED = 10
    GREEN = 20


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 9


def loop_else(n):
    for k in range(2, n):
        if n % k == 0:
            break
    else:
        return -1
    return k


def while_else(n):
    while n > 0:
        n -= 3
        if n == 2:
            break
        if n % 2:
            continue
        n -= 1
    else:
        n = 100 + n
    return n


def read_before_written_in_loop(n):
    total = 0
    for k in range(n):
        total += previous if k else 0  # noqa: F821
        previous = k * 0.5  # noqa: F841
    return total


def none_until_found(n):
    best = None
    for k in range(n):
        if best is None or k % 5 > best:
            best = k % 5
    return -1 if best is None else best


def rotation(n):
    a, b, c = 0, 1, 2
    for _ in range(n):
        a, b, c = b, c, a + b
    return a + 100 * b


def tuples(n):
    first, *middle, last = n, n + 1, 2.5, n * n
    both = (first, last) + (3,)
    return (
        both[n % 3] + middle[1] + len(both[1:]) + ((n, 1) < (3, 2)) + (n in both) + PRIMES[n % 10]
    )


def named_tuples(n):
    point = Point(y=n, x=2) if n > 3 else Point(n)
    return point.x * 10 + point[1]


def enums(n):
    colour = Colour.RED if n % 2 else Colour["GREEN"]
    size = Size.SMALL if n > 4 else Size.LARGE
    return colour.value + (colour is Colour.RED) + 2 * (colour != Colour.GREEN) + size * n


def inner_functions(n):
    def scaled(x, by=2):
        return x * by + n

    twice = lambda f, x: f(f(x))  # noqa: E731
    n += 1
    return twice(scaled, 3) + scaled(by=5, x=1)


def iterators(n):
    total = 0
    for place, (a, b) in enumerate(zip(PRIMES, range(n, 20, 3)), 1):
        total += place * a - b
    for k in range(n, -4, -2):
        total = total * 2 + k
    for k in reversed(range(n)):
        total = total * 3 % 1000 + k
    return total + len(range(n, 9, 2))


def walrus_and_chains(n):
    if 0 < (m := n * n) < 50 != n and not (n == 3 or n == 4):
        return m
    return (n and 7) or -m


def literals(n):
    return (((1 << 64) - 1) >> 60) + 2**-1 + n + min(n, 3, 8) + abs(n) + sum((n, 2)) + round(n / 4)


def nested_breaks(n):
    found = 0
    for a in range(n):
        for b in (1, 2, 3):
            if a * b == 6:
                break
            if b == 2:
                continue
            found += a
        else:
            continue
        if a > 2:
            return -found
    return found


FUNCTIONS = [
    loop_else,
    while_else,
    read_before_written_in_loop,
    none_until_found,
    rotation,
    named_tuples,
    enums,
    iterators,
    walrus_and_chains,
    literals,
    nested_breaks,
]


@pytest.mark.parametrize("function", [*FUNCTIONS, tuples, inner_functions])
def test_agrees_with_python(function):
    agrees_with_python(function)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_agrees_with_python_without_source(function):
    code = function.__code__.replace(co_filename="<gone>")
    agrees_with_python(type(function)(code, {**globals(), "__loader__": None, "__spec__": None}))


def test_a_long_chain_of_elifs():
    cases = "".join(f"    elif n == {k}:\n        return {k * k}\n" for k in range(300))
    namespace = {}
    exec(f"def table(n):\n    if n < 0:\n        return -1\n{cases}    return 0\n", namespace)
    agrees_with_python(namespace["table"], [-3, 0, 17, 299, 300])


def test_a_variable_has_one_type_throughout_a_loop_over_a_tuple():
    """The first product is in float64 already, because the sum is."""

    def horner(x):
        result = x
        for coefficient in (0.1, 0.2):
            result = result * x + coefficient
        return result

    x = np.float32([1.1, 2.3])
    np.testing.assert_allclose(mapped(horner, x), horner(x.astype(np.float64)), rtol=1e-15)


def test_range_ends_without_overflow():
    def count(stop):
        steps = 0
        for _ in range(stop - 10, stop, 7):
            steps += 1
        return steps

    agrees_with_python(count, [2**63 - 1, 2**31, 5, -(2**63) + 10])


def test_integer_division_by_zero_gives_zero_unless_debugging():
    assert mapped(lambda a, b: a // b + a % b, [7, -(2**63)], [0, -1]).tolist() == [0, 0]

    @cuda.jit(debug=True)
    def divide(x):
        x[0] = 1 / x[0]

    assert isinstance(finding(divide, np.zeros(1), check=False), ZeroDivisionError)


@cuda.jit(device=True)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@cuda.jit(device=True)
def is_even(n):
    return True if n == 0 else is_odd(n - 1)


@cuda.jit(device=True)
def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@cuda.jit(device=True)
def halved_sum(values):
    if len(values) == 1:
        return values[0], 1
    left, right = halved_sum(values[: len(values) // 2]), halved_sum(values[len(values) // 2 :])
    return left[0] + right[0] * 0.5, left[1] + right[1]


def test_recursion():
    assert mapped(fibonacci, range(10)).tolist() == [0, 1, 1, 2, 3, 5, 8, 13, 21, 34]
    assert mapped(is_even, range(5)).tolist() == [1, 0, 1, 0, 1]
    rows = np.arange(8).reshape(2, 4)
    weighted = rows @ [1, 0.5, 0.5, 0.25]
    assert mapped(lambda row: sum(halved_sum(row)), rows).tolist() == list(weighted + 4)


def test_signatures_convert_arguments_and_results():
    @cuda.jit(["int8(int32)", "float32(float64)"], device=True)
    def triple(x):
        return 3 * x

    assert mapped(lambda x: triple(x), np.int16([100])).tolist() == [44]
    assert mapped(lambda x: triple(x), [0.1]).tolist() == [np.float32(3 * 0.1)]


def test_numbas_own_functions():
    @numba.njit
    def compiled(x):
        return x + 1

    @register_jitable
    def jitable(x):
        return 2 * x

    def described(x):
        raise NotImplementedError

    @overload(described)
    def _(x):
        return (lambda x: 100) if isinstance(x, numba.types.Float) else (lambda x: 200)

    assert mapped(lambda x: compiled(jitable(x)) + described(x), [1.5]).tolist() == [104]
    assert mapped(lambda x: described(x) + numba.int8(x), [257]).tolist() == [201]


def test_globals_are_frozen_at_compilation():
    scale = 2

    @cuda.jit("void(float64[:])")
    def kernel(x):
        x[0] = scale

    scale, x = 3, np.zeros(4)[::2]
    kernel[1, 1](x)
    assert x[0] == 2


def test_host_objects_are_constants_and_dead_branches_are_not_checked():
    class Polynomial:
        def __init__(self, *coefficients):
            self.coefficients = list(coefficients)

        @property
        def degree(self):
            return len(self.coefficients) - 1

        def __call__(self, x):
            result = 0
            for coefficient in self.coefficients:
                result = result * x + coefficient
            return result

    polynomial = Polynomial(2, 0, 1)

    def function(x):
        if cuda.target.vendor == "amd" and cuda.target.version >= simwarp.Version.parse("9.0"):
            return polynomial(x) + polynomial.degree
        return "neither" + 1 if "dpp" in cuda.target.features else -1

    assert mapped(function, [3], target="mi300x").tolist() == [21]
    assert mapped(function, [3], target="h100").tolist() == [-1]


def test_literal_unroll_gives_each_item_its_own_type():
    def function(x):
        for place in cuda.literal_unroll(range(3)):
            x += (1, 2.5, np.int8(4))[place]
        return x

    assert mapped(function, [1]).tolist() == [8.5]


def test_print(capsys):
    @cuda.jit
    def kernel(x):
        print("thread", cuda.threadIdx, -cuda.laneid, x[0], x[0] > 1, np.uint64(2**63), "100%")

    kernel[1, 2](np.float32([1.5]))
    assert capsys.readouterr().out.splitlines() == [
        f"thread ({n}, 0, 0) {-n} 1.500000 True {2**63} 100%" for n in range(2)
    ]


@pytest.mark.parametrize("debug", [False, True])
def test_assert_and_raise(debug):
    @cuda.jit(debug=debug)
    def kernel(x):
        assert x[0] != 1, "one {is} wrong"
        if x[0] == 2:
            raise KeyError("two")
        x[0] = math.pi

    error = finding(kernel, np.ones(1))
    assert isinstance(error, AssertionError) and "one {is} wrong" in str(error)
    x = np.full(1, 2.0)
    if debug:
        assert isinstance(finding(kernel, x, check=False), KeyError)
    else:
        simwarp.launch(kernel, 1, 1, (x,), check=False)  # as on a GPU, the thread just ends
    assert x[0] == 2


SCRIPT = """\
import sys
import numpy as np
from simwarp import cuda

@cuda.jit
def kernel(x):
    for k in range(3):
        x[cuda.grid(1)] += k

x = np.zeros(2)
kernel[1, 2](x)
print(x.tolist(), "ml_dtypes" in sys.modules)
"""


@pytest.mark.parametrize("how", [["-c", SCRIPT], ["-"]], ids=["command", "stdin"])
def test_a_script_that_is_in_no_file(how):
    done = subprocess.run([sys.executable, *how], input=SCRIPT, capture_output=True, text=True)
    assert done.stdout == "[3.0, 3.0] False\n", done.stderr
