"""Random kernels of loads, stores, atomics and synchronizations, most of them nearly right.

Threads own cells of a global and of a shared array, by some pattern. They touch their own, or after
a synchronization a neighbour's. A faulty kernel has one step of that left out or changed.
"""

import random

import attrs

WORDS = 4
"""The most that a thread owns."""
_TYPES = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "unsigned long long"}
_FAULTS = (
    "no sync",
    "weak sync",
    "stray",
    "next block",
    "unset",
    "skip",
    "narrow",
    "mixed",
    "outside",
)


@attrs.frozen
class Kernel:
    source: str
    blocks: int
    threads: int
    fault: str | None

    @property
    def words(self):
        return self.blocks * self.threads * WORDS + 16


def _cell(rng, array, threads):
    """Gives a function from a thread of the block to an lvalue that only it names."""
    size, skew = rng.choice([1, 2, 4, 4, 4, 8]), rng.choice([0, 0, 1, 3])
    index = rng.choice(
        [
            "{t}",
            "{t}",
            f"{threads - 1} - {{t}}",
            "2 * {t}",
            f"{{t}} % 8 * {threads // 8} + {{t}} / 8",
            f"{{t}} * 7 % {threads}",
        ]
    )
    first = f"{{b}} * {threads * WORDS} + " if array == "g" else ""
    pointer = f"(({_TYPES[size]}*)({array} + {first}0))"
    return lambda t, b="b": f"{pointer}[{index} + {skew}]".format(t=f"({t})", b=f"({b})")


def _phase(rng, threads, fault):
    """It starts and ends with all threads in order."""
    cell = _cell(rng, "g" if fault == "next block" else rng.choice("gs"), threads)
    guard = rng.choice(["", "", "if (t % 3) ", "if (t < 40) "])
    lines = [f"{guard}{cell('t')} {rng.choice(['=', '+='])} sum + t;"]
    if rng.random() < 0.3:
        lines.append(f"sum += {cell('t')};")
    in_warp = rng.random() < 0.4 and fault != "weak sync"
    others = ["t ^ 1", "t & ~3", "t ^ 16"] if in_warp else [f"(t + 33) % {threads}", "0", "t / 2"]
    sync = "__syncwarp();" if in_warp or fault == "weak sync" else "__syncthreads();"
    for _ in range(rng.randint(1, 2)):
        other = rng.choice([each for each in others if threads % 32 == 0 or each != "t ^ 16"])
        block = "(b + 1) % gridDim.x" if fault == "next block" else "b"
        step = [sync, f"sum += {cell(other, block)};", sync, f"{cell('t')} = sum;"]
        if fault == "no sync":
            del step[rng.choice([0, 2])]
        lines += step
    if fault == "stray":
        victim = cell(rng.randrange(threads))
        stray = rng.choice([f"{victim} = 5;", f"sum += {victim};"])
        lines.append(f"if (b == gridDim.x - 1 && t == {rng.randrange(threads)}) {stray}")
    return [*lines, "if (t % 40 != 9) __syncthreads();" if fault == "skip" else "__syncthreads();"]


def _counting(rng, fault):
    update = "atomicAdd_block" if fault == "narrow" else "atomicAdd"
    lines = [f"{update}(counts + t % {rng.choice([1, 5, 64])}, 1);", "atomicAdd(s + t % 9, 2);"]
    if fault == "mixed":
        lines.append(
            f"if (t == 2) atomicAdd((unsigned long long*){rng.choice(['counts', 's'])}, 1);"
        )
    if fault == "stray":
        lines.append(f"if (t == 2) {rng.choice(['counts[0] = 1;', 'sum += s[1];'])}")
    return [*lines, "__syncthreads();"]


def random_kernel(seed):
    rng = random.Random(seed)
    blocks, threads = rng.choice([2, 3, 7]), rng.choice([32, 64, 72, 96])
    fault = rng.choice(_FAULTS) if rng.random() < 0.6 else None
    shared = threads * WORDS + 16
    lines = [
        f"__shared__ __align__(8) unsigned s[{shared}];",
        "unsigned t = threadIdx.x, b = blockIdx.x, sum = in[t / 2];",
        f"for (int i = t; i < {threads if fault == 'unset' else shared}; i += {threads}) s[i] = i;",
        "__syncthreads();",
        "sum += s[t / 16];",
        "__syncthreads();",
    ]
    phases = rng.randint(1, 4)
    faulty = rng.randrange(phases)
    for number in range(phases):
        its = fault if number == faulty else None
        counts = its in ("narrow", "mixed") or (its in (None, "stray") and rng.random() < 0.25)
        lines += _counting(rng, its) if counts else _phase(rng, threads, its)
    lines.append(f"out[b * {threads} + t + {int(fault == 'outside')}] = sum;")
    head = "__global__ void play(const unsigned* in, unsigned* g, unsigned* counts, unsigned* out)"
    return Kernel("\n  ".join([f'extern "C" {head} {{', *lines]) + "\n}", blocks, threads, fault)
