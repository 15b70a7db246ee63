"""The bank rule of `simwarp.targets.banks`, written plainly, as a reference."""

from collections import Counter


def wavefronts(target, addresses, size, store=False):
    """`addresses` maps each active lane to its byte address."""
    banks = target.banks
    phases = (banks.store if store else banks.load).of_lanes(size, target.warp_size)
    paired = any(all(addresses.get(i ^ d, a) == a for i, a in addresses.items()) for d in (1, 2))
    merged = 2 if banks.paired_loads and paired and not store else 1
    words = {
        (phases[lane] // merged, (address + byte) // banks.word_bytes)
        for lane, address in addresses.items()
        for byte in range(size)
    }
    depths = Counter((phase, word % banks.count) for phase, word in words)
    return sum(
        max(depth for (p, _), depth in depths.items() if p == phase)
        for phase in {phase for phase, _ in words}
    )
