"""`cupyx`."""

from simwarp.hosts.cupy.extras import profiler as profiler


def __getattr__(name: str) -> object:
    raise AttributeError(f"simwarp does not serve cupyx.{name}")
