"""Heat flow with a grid-wide barrier, a struct argument and a __constant__ array."""

from pathlib import Path

import numpy as np

import simwarp

CELLS, STEPS, WEIGHTS = 512, 200, [0.25, 0.5, 0.25]


def plot(temperatures):
    levels = temperatures.reshape(64, -1).mean(axis=1)
    return "".join(" .:-=+*#%@"[round(9 * level)] for level in levels)


def main():
    module = simwarp.load(Path(__file__).with_suffix(".cu"))
    module.symbol("weights", np.float32)[:] = WEIGHTS
    now = np.zeros(CELLS, np.float32)
    now[96:160] = now[320:336] = 1
    expected = now.astype(np.float64)
    for _ in range(STEPS):
        expected[1:-1] = np.convolve(expected, WEIGHTS, "valid")

    print(f"{'before':>16} |{plot(now)}|")
    module["diffuse"][4, 64]((now, now.copy(), np.int32(CELLS)), STEPS)
    np.testing.assert_allclose(now, expected, atol=1e-5)
    print(f"{f'after {STEPS} steps':>16} |{plot(now)}|")


if __name__ == "__main__":
    main()
