"""What checking the source as written costs, against checking the compiled form alone."""

import time
from pathlib import Path

from workloads import NAMES, SIZES, workload

import simwarp


def cpu_seconds(kernel, work, check) -> float:
    args = work.fresh_args()
    start = time.process_time()
    simwarp.launch(kernel, work.grid, work.block, args, check=check)
    seconds = time.process_time() - start
    work.verify(args[work.output])
    return seconds


def main() -> None:
    module = simwarp.load(Path(__file__).with_name("kernels.cu"))
    print("| Kernel | Compiled, ms | As written, ms | Ratio |\n|---|---|---|---|")
    for name in NAMES:
        work = workload(name, 4 * SIZES["medium"][name])
        rounds = [
            [cpu_seconds(module[name], work, c) for c in ("compiled", True)] for _ in range(8)
        ]
        compiled, written = (1e3 * min(column) for column in zip(*rounds[1:]))
        print(f"| {name} | {compiled:.1f} | {written:.1f} | {written / compiled:.2f} |")


if __name__ == "__main__":
    with simwarp.options(workers=1):
        main()
