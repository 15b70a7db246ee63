"""Records what a real GPU gives for every lane-wise instruction, and compares simwarp with it.

    python -m benchmarks.record_instructions prepare FOLDER    # needs ptxas
    python benchmarks/record_instructions.py run FOLDER        # needs only a GPU and CuPy
    python -m benchmarks.record_instructions compare FOLDER    # shows each difference
    python -m benchmarks.record_instructions save FOLDER       # rewrites the tests' recording
    python -m benchmarks.record_instructions check             # all of it; the tests take a sample

The cases are all the forms in the op table that ptxas accepts for sm_90.
"""

import argparse
import itertools
import json
import lzma
import random
import re
import subprocess
from pathlib import Path

import numpy as np

HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"
NOT_PTX = ("libm", "pack", "unpack", "lane")


def forms():
    from simwarp.ir import Effect
    from simwarp.ops import UnknownOpcode, definitions, opcode

    found = {}
    for definition in definitions():
        if next(definition.forms()).effect not in (Effect.PURE, Effect.ATOMIC):
            continue
        parts = [part for part in definition.parts if part.name not in ("order", "scope")]
        for words in itertools.product(*(p.choices + ("",) * p.optional for p in parts)):
            try:
                form = opcode(".".join(filter(None, words)))
            except UnknownOpcode:
                continue
            found[form.name] = form
    return [form for name, form in found.items() if name.split(".")[0] not in NOT_PTX]


def video_suffixes(form, rng):
    """Random selectors for d, a and b, and the signs of the product and of c."""
    mnemonic = form.name.split(".")[0]
    if mnemonic[-1] in "24":
        count = int(mnemonic[-1])
        letter = "h" if count == 2 else "b"
        kept = sorted(rng.sample(range(count), rng.randint(1, count)), reverse=True)
        chosen = [kept, *(rng.choices(range(2 * count), k=count) for _ in "ab")]
        return [letter + "".join(map(str, digits)) for digits in chosen], [False, False]
    d, a, b = rng.choices([None, None, None, None, "h0", "h1", "b0", "b1", "b2", "b3"], k=3)
    if mnemonic != "vmad":
        return [None if form.modifiers["secondary"] else d, a, b], [False, False]
    negated = 0 if form.modifiers["po"] else rng.randrange(3)
    return [None, a, b], [negated == 1, negated == 2]


def statement(form, outputs, inputs, rng):
    """PTX for the form on these registers, and the value of an operand that must be constant."""
    from simwarp.ops.video import selectors

    name, mnemonic, constant = form.name, form.name.split(".")[0], None
    before = after = ""
    if mnemonic in ("addc", "subc", "madc"):
        before = f"selp.u32 t, 1, 0, {inputs.pop()}; add.cc.u32 t, t, 0xffffffff;"
    if ".cc" in name:
        after = f"addc.u32 t, 0, 0; setp.ne.u32 {outputs.pop()}, t, 0;"
    if mnemonic in ("min3", "max3"):
        name = name.replace("3", "", 1)
    if mnemonic == "lop3":
        inputs[3] = constant = rng.randrange(256)
    if form.definition.body.__module__.endswith("video"):
        suffixes, (product, addend) = video_suffixes(form, rng)
        constant = selectors(mnemonic, *suffixes, negate_product=product, negate_addend=addend)
        d, a, b = (r + f".{s}" * bool(s) for r, s in zip([*outputs, *inputs], suffixes))
        takes_c = suffixes[0] or mnemonic == "vmad" or form.modifiers.get("secondary")
        outputs, inputs = [d], ["-" * product + a, b] + ["-" * addend + inputs[2]] * bool(takes_c)
    listed = ", ".join(["|".join(outputs), *map(str, inputs)])
    return f"{before} {name} {listed}; {after}", constant


def atomic_statement(form, result, old, inputs):
    """Updates a cell that holds `old`, in every element, and reads the first element back."""
    space, bits = form.modifiers["space"], form.modifiers["type"].bits
    count = form.access_size * 8 // bits
    cell = "mov.u64 cell, cells; mad.wide.u32 cell, tid, 16, cell;"
    if space == "global":
        cell = "mad.wide.u32 cell, id, 16, scratch;"
    fill = "".join(f"st.{space}.b{bits} [cell+{n * bits // 8}], {old};" for n in range(count))
    listed = ["[cell]", "{" + ", ".join(inputs * count) + "}"] if count > 1 else ["[cell]", *inputs]
    if form.outputs:
        listed.insert(0, "{" + ", ".join([result] * count) + "}" if count > 1 else result)
    update = f"{form.name} {', '.join(listed)};"
    return f"{cell} {fill} {update} ld.volatile.{space}.b{bits} {result}, [cell];"


def kernel(number, form):
    """One line of PTX, and the constant operand if there is one."""
    from tests.support.instructions import lane_wise
    from tests.support.operands import COUNT

    output_types, input_types = lane_wise(form.name).outputs, lane_wise(form.name).inputs
    outputs = [f"d{place}" for place in range(len(output_types))]
    inputs = [f"a{place}" for place in range(len(input_types))]
    declare = load = store = ""
    for place, (name, type) in [
        *enumerate(zip(inputs, input_types)),
        *enumerate(zip(outputs, output_types)),
    ]:
        bits, offset = max(type.bits, 16), 8 * COUNT * place
        declare += f".reg .{'pred' if type.bits == 1 else f'b{bits}'} {name};"
        if type.bits == 1 and name in inputs:
            load += f"ld.global.u32 t, [in+{offset}]; setp.ne.u32 {name}, t, 0;"
        elif type.bits == 1:
            store += f"selp.u32 t, 1, 0, {name}; st.global.u32 [out+{offset}], t;"
        elif name in inputs:
            load += f"ld.global.b{bits} {name}, [in+{offset}];"
        else:
            store += f"st.global.b{type.bits} [out+{offset}], {name};"
    if "space" in form.modifiers:
        text, constant = atomic_statement(form, outputs[0], inputs[0], inputs[1:]), None
    else:
        text, constant = statement(form, outputs, inputs, random.Random(form.name))
    return (
        f".entry k{number}(.param .u64 p0, .param .u64 p1, .param .u64 p2) {{ {declare}"
        ".reg .u32 t, tid, id; .reg .u64 in, out, scratch, cell; .shared .align 16 .b8 cells[4096];"
        "ld.param.u64 in, [p0]; ld.param.u64 out, [p1]; ld.param.u64 scratch, [p2];"
        "mov.u32 tid, %tid.x; mov.u32 id, %ctaid.x; mad.lo.u32 id, id, 256, tid;"
        "mad.wide.u32 in, id, 8, in; mad.wide.u32 out, id, 8, out;"
        f"{load} {text} {store} ret; }}\n"
    ), constant


def assemble(lines, stem):
    """Runs ptxas, and returns the indices of the lines that it refuses."""
    stem.with_suffix(".ptx").write_text(HEADER + "".join(lines))
    command = ["ptxas", "-arch=sm_90", stem.with_suffix(".ptx"), "-o", stem.with_suffix(".cubin")]
    result = subprocess.run(command, capture_output=True, text=True)
    refused = re.findall(r"line (\d+); (?:error|fatal)", result.stderr)
    if result.returncode and not refused:
        raise SystemExit(result.stderr)
    return {int(line) - HEADER.count("\n") - 1 for line in refused}


def prepare(folder):
    from tests.support.instructions import lane_wise
    from tests.support.operands import operands

    folder.mkdir(parents=True, exist_ok=True)
    candidates = [form for form in forms() if form.modifiers.get("space", True)]
    cases, inputs = [], {}
    for start in range(0, len(candidates), 500):
        batch = [
            (n, f, *kernel(n, f)) for n, f in enumerate(candidates[start : start + 500], start)
        ]
        while refused := assemble([line for _, _, line, _ in batch], folder / f"m{start}"):
            batch = [entry for index, entry in enumerate(batch) if index not in refused]
        for number, form, _, constant in batch:
            output_types, input_types = lane_wise(form.name).outputs, lane_wise(form.name).inputs
            key = "_".join(map(str, input_types))
            if key not in inputs:
                inputs[key] = np.array(operands(input_types))
            place = {"module": f"m{start}.cubin", "kernel": f"k{number}", "inputs": key}
            cases.append(
                {"name": form.name, "constant": constant, "outputs": len(output_types), **place}
            )
    (folder / "cases.json").write_text(json.dumps(cases))
    np.savez_compressed(folder / "inputs.npz", **inputs)
    print(f"ptxas accepts {len(cases)} of {len(candidates)} forms")


def run(folder):
    import cupy

    inputs = {key: cupy.asarray(value) for key, value in np.load(folder / "inputs.npz").items()}
    modules = {path.name: cupy.RawModule(path=str(path)) for path in folder.glob("*.cubin")}
    with lzma.open(folder / "results.xz", "wb", preset=2) as results:
        for case in json.loads((folder / "cases.json").read_text()):
            values = inputs[case["inputs"]]
            count = values.shape[1]
            out, scratch = (cupy.zeros((rows, count), "u8") for rows in (case["outputs"], 2))
            launch = modules[case["module"]].get_function(case["kernel"])
            launch((count // 256,), (256,), (values, out, scratch))
            results.write(out.get().tobytes())


def recorded(folder):
    from tests.support.operands import COUNT

    with lzma.open(folder / "results.xz") as results:
        for case in json.loads((folder / "cases.json").read_text()):
            data = results.read(8 * COUNT * case["outputs"])
            yield case["name"], case["constant"], np.frombuffer(data, "<u8").reshape(-1, COUNT)


def compare(folder, pattern):
    from tests.support.instructions import simulate

    agreeing = total = 0
    for name, constant, expected in recorded(folder):
        if not re.search(pattern, name):
            continue
        inputs, found = simulate(name, constant)
        wrong = np.flatnonzero((found != expected).any(axis=0))
        agreeing, total = agreeing + (len(wrong) == 0), total + 1
        for lane in wrong[:1]:
            a, ours, theirs = (
                " ".join(f"{v[lane]:x}" for v in x) for x in (inputs, found, expected)
            )
            print(f"{name}: {len(wrong)} differ; {a} gives {ours}, on the GPU {theirs}")
    print(f"{agreeing} of {total} forms agree in every bit")


def save(folder):
    from tests.support.instructions import RECORDING, digest

    cases = {name: [constant, digest(values)] for name, constant, values in recorded(folder)}
    RECORDING.write_bytes(lzma.compress(json.dumps({"version": 1, "forms": cases}).encode()))


def check():
    from tests.support.instructions import digest, recording, simulate

    cases = recording()
    wrong = [
        n for n, (constant, hashed) in cases.items() if digest(simulate(n, constant)[1]) != hashed
    ]
    print(*wrong, f"{len(cases) - len(wrong)} of {len(cases)} forms agree in every bit", sep="\n")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    steps = parser.add_subparsers(required=True)
    for step in (prepare, run, compare, save, check):
        command = steps.add_parser(step.__name__)
        command.set_defaults(step=step)
        if step is not check:
            command.add_argument("folder", type=Path)
        if step is compare:
            command.add_argument("pattern", nargs="?", default="", help="picks forms by name")
    arguments = vars(parser.parse_args())
    arguments.pop("step")(**arguments)
