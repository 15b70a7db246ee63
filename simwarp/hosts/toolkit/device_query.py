"""`__nvcc_device_query`, which prints the numbers of the machine's architectures."""

from simwarp.hosts.toolkit.tool import machine


def main(root: str, arguments: list[str]) -> None:
    print(machine().removeprefix("sm_"), end="")
