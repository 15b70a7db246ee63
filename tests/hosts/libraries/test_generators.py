"""cuRAND's host API."""

import numpy as np
import pytest

from simwarp.hosts.standin.declarations import constant
from tests.support.programs import needs_nvcc

pytestmark = needs_nvcc


def generator(program, kind, where=""):
    return program.made(f"curandCreateGenerator{where}", constant(f"CURAND_RNG_{kind}"))


def drawn(program, made, distribution, element, count, *parameters):
    address = program.made("cudaMalloc", (like := np.empty(count, element)).nbytes)
    program(f"curandGenerate{distribution}", made, address, count, *parameters)
    return program.download(address, like)


def test_philox_starts_with_the_known_answer_of_its_authors(program):
    made = generator(program, "PSEUDO_PHILOX4_32_10")
    program("curandSetGeneratorOrdering", made, constant("CURAND_ORDERING_PSEUDO_DYNAMIC"))
    assert drawn(program, made, "", "u4", 4)[0] == 0x6627E8D5


def test_sobol_halves_the_gaps_in_each_dimension(program):
    made = generator(program, "QUASI_SOBOL64", "Host")
    program("curandSetQuasiRandomGeneratorDimensions", made, 2)
    program("curandSetGeneratorOffset", made, 1)
    program("curandGenerateLongLong", made, numbers := np.zeros(6, "u8"), 6)
    assert (numbers / 2.0**62).tolist() == [2, 3, 1, 2, 1, 3]
    assert program.status("curandGenerateLongLong", made, numbers, 5) == 105


@pytest.mark.parametrize(
    ("distribution", "element", "parameters", "mean", "deviation"),
    [
        ("Uniform", "f4", (), 0.5, 12**-0.5),
        ("Normal", "f4", np.array([5, 2], "f4"), 5, 2),
        ("NormalDouble", "f8", np.array([-3.0, 0.5]), -3, 0.5),
        ("LogNormalDouble", "f8", np.array([0, 0.25]), 1.0317, 0.2620),
        ("Poisson", "u4", np.array([9.0]), 9, 3),
    ],
)
def test_a_distribution_has_its_moments(
    distribution, element, parameters, mean, deviation, program
):
    made = generator(program, "PSEUDO_PHILOX4_32_10")
    numbers = drawn(program, made, distribution, element, 10000, *parameters)
    assert (numbers.mean(), numbers.std()) == pytest.approx((mean, deviation), rel=0.04)
