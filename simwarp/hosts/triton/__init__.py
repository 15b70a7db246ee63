"""Triton's `kernel[grid](...)`, for a whole program."""


def install() -> None:
    """Makes simwarp Triton's driver, in every thread and for good."""
    import triton  # noqa: F401  # first, since its import may itself call this

    from simwarp.hosts.triton import benchmarks, driver

    driver.install()
    benchmarks.install()
