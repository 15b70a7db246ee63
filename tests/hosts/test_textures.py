"""Textures in a whole program. The calls' statuses are among the recorded programs."""

from pathlib import Path

import pytest

from tests.support.programs import build, needs_nvcc, simwarp

pytestmark = [needs_nvcc, pytest.mark.slow]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = Path(__file__).parent / "programs" / "textures.cu"
    return build(source, tmp_path_factory.mktemp("textures"), "-lcuda")


def test_a_volume_and_mipmaps_show_what_was_copied(program):
    ran = simwarp("exec", program, "correct")
    assert (ran.status, ran.output) == (0, "20 23\n1 6.5 12\n"), ran.errors


@pytest.mark.parametrize(
    ("task", "kind", "words"),
    [
        ("unwritten", "uninitialized", "a CUDA array"),
        ("destroyed", "use-after-free", "a texture object"),
        ("freed", "use-after-free", "a CUDA array"),
        ("unordered", "race", "a CUDA array"),
    ],
)
def test_a_fault_names_what_it_is_in(program, task, kind, words):
    first = simwarp("exec", program, task).findings[0]
    assert first["kind"] == kind and words in first["message"]


@pytest.mark.parametrize("task", ["compressed", "anisotropic"])
def test_what_is_left_out_is_named(program, task):
    ran = simwarp("exec", program, task)
    assert ran.status == 2 and task in ran.errors.lower()
