import simwarp


def findings_of(kernel, grid, block, *args, **options):
    """What a launch finds, which may be nothing."""
    try:
        simwarp.launch(kernel, grid, block, args, **options)
    except simwarp.KernelError as error:
        return list(error.findings)
    return []


def kinds_of(*launch, **options):
    return [str(finding.kind) for finding in findings_of(*launch, **options)]
