"""The CUDA runtime that simwarp behaves as."""


def get_version() -> tuple[int, int]:
    return 13, 0
