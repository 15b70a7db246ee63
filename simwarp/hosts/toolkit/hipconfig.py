"""hipconfig, which builds ask where HIP is."""

from __future__ import annotations

import argparse

VERSION = "6.4.0"
"""As in `hip_version.h`."""


def main(root: str, arguments: list[str]) -> None:
    answers = {
        ("--path", "-p"): root,
        ("--rocmpath", "-R"): root,
        ("--hipclangpath", "-l"): f"{root}/llvm/bin",
        ("--cpp_config", "-C"): f"-D__HIP_PLATFORM_AMD__= -I{root}/include",
        ("--compiler", "-c"): "clang",
        ("--platform", "-P"): "amd",
        ("--runtime", "-r"): "rocclr",
        ("--version", "-v"): VERSION,
    }
    parser = argparse.ArgumentParser("hipconfig", description="HIP, as simwarp serves it")
    for names, answer in answers.items():
        parser.add_argument(*names, action="append_const", const=answer, dest="asked")
    parser.add_argument("--full", "-f", "--check", action="store_true")
    parser.add_argument("--newline", "-n", action="store_true")
    given = parser.parse_args(arguments)
    lines = given.asked or (f"{names[0][2:]}: {answer}" for names, answer in answers.items())
    print(*lines, sep="\n", end="\n" * (given.newline or not given.asked))  # CMake strips nothing
