"""Recovers the special function unit's coefficients from a real GPU's results.

    python benchmarks/fit_special_functions.py record RESULTS.zip    # needs only a GPU and CuPy
    python -m benchmarks.fit_special_functions fit RESULTS.zip       # rewrites ops/coefficients.py

The fit stops unless its coefficients give every recorded bit.
"""

import argparse
import itertools
import lzma
import textwrap
import zipfile
from pathlib import Path

import numpy as np

BINADE, ONE, STEPS = 1 << 23, 127 << 23, 1 << 17
# The number of segments in each binade of tanh, by its exponent.
TANH_SEGMENTS = dict(zip(range(-8, 3), [1, 1, 1, 2, 2, 4, 4, 4, 8, 16, 8]))
KERNEL = """extern "C" __global__ void apply(float* values) {
  asm("%s %%0, %%0;" : "+f"(values[blockIdx.x * 256 + threadIdx.x]));
}"""
HEADING = '''"""Quadratics of the special function unit: c0, c1 and c2, in units of 2**-40.

Written by benchmarks/fit_special_functions.py, from the results of an H100.
"""

'''


def sweeps():
    """A name, an instruction, and inputs that visit every step of every segment."""
    for name, binades in {"rcp": 1, "rsqrt": 2, "sqrt": 2, "lg2": 1, "ex2": 1}.items():
        yield name, f"{name}.approx.ftz.f32", np.arange(ONE, ONE + binades * BINADE, dtype="u4")
    radians = (np.arange(BINADE) + 0.5) * 2.0**-25 / float(np.float32(0.5 / np.pi))
    yield "sin", "sin.approx.ftz.f32", radians.astype("f4")
    for exponent, segments in TANH_SEGMENTS.items():
        steps = np.arange(0, BINADE, BINADE // (segments * STEPS), dtype="u4")
        yield f"tanh{exponent}", "tanh.approx.f32", steps + (ONE + exponent * BINADE)


def record(path):
    import cupy

    with zipfile.ZipFile(path, "w") as archive:
        for name, instruction, inputs in sweeps():
            values = cupy.asarray(inputs)
            cupy.RawKernel(KERNEL % instruction, "apply")((len(inputs) // 256,), (256,), (values,))
            steps = np.diff(values.get().view("u4"), prepend=np.uint32(0))
            archive.writestr(
                name, lzma.compress(steps.view("u1").reshape(-1, 4).T.tobytes(), preset=1)
            )


def results(archive, name):
    planes = np.frombuffer(lzma.decompress(archive.read(name)), "u1").reshape(4, -1)
    return np.cumsum(planes.T.copy().view("u4"), dtype="u4")


def fit_segment(bits, scale, stride):
    """The least c0, with c1 and c2, whose sum is cut to these results."""
    x = np.arange(0, STEPS, stride)
    square = sum((x >> n & 1) * (x >> 18 - n) for n in range(17)) >> 1
    low, high = (b.view("f4").astype(float) * 2.0**40 / scale for b in (bits, bits + 1))
    if bits[0] & (BINADE - 1) == 0:  # an exact power of two, or zero, may bypass the table
        x, square, low, high = x[1:], square[1:], low[1:], high[1:]
    terms = np.stack([np.ones(len(x)), x, square], axis=1)
    _, *guess = np.rint(np.linalg.lstsq(terms, (low + high) / 2, rcond=None)[0]).astype(int)
    for c1, c2 in itertools.product(*(c + np.array([0, 1, -1, 2, -2, 3, -3]) for c in guess)):
        variable = c1 * x + c2 * square
        c0 = int(np.ceil((low - variable).max()))
        if (c0 + variable < high).all():
            return c0, c1, c2
    raise SystemExit("no quadratic gives these results")


def fit(path):
    def segments(bits, scale=1, stride=1):
        return [fit_segment(row, scale, stride) for row in bits.reshape(-1, STEPS // stride)]

    archive = zipfile.ZipFile(path)
    tables = {name: segments(results(archive, name)) for name in ("rsqrt", "sqrt", "lg2", "sin")}
    tables["rcp"] = segments(results(archive, "rcp"), stride=2)
    tables["ex2"] = segments(results(archive, "ex2"), scale=2)
    # Negative logarithms show more of c0 than the sweep does. All segments share its lowest bits.
    bias = max(c0 & 0x3FFF for c0, _, _ in tables["lg2"])
    tables["lg2"] = [(c0 & ~0x3FFF | bias, c1, c2) for c0, c1, c2 in tables["lg2"]]
    tables["tanh"] = []
    for exponent, count in TANH_SEGMENTS.items():
        bits = results(archive, f"tanh{exponent}")
        tables["tanh"] += segments(bits[:: len(bits) // (count * STEPS)])
    text = HEADING + "TABLES = {\n"
    for name, rows in tables.items():
        lines = textwrap.wrap(
            " ".join(",".join(map(str, row)) for row in rows), 92, break_on_hyphens=False
        )
        text += (
            f'    "{name}": """\n' + "".join(f"        {line}\n" for line in lines) + '    """,\n'
        )
    (Path(__file__).parents[1] / "simwarp/ops/coefficients.py").write_text(text + "}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["record", "fit"])
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    {"record": record, "fit": fit}[arguments.step](arguments.results)
