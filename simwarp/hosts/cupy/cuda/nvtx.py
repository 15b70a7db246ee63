"""`cupy.cuda.nvtx`. No profiler listens."""


def Mark(message: str = "", id_color: int = -1) -> None:
    pass


RangePush = RangePop = Mark
