"""Seeded random functions of scalar expressions and control flow."""

import random

import numpy as np

ARGUMENTS = {
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "u8": np.uint8,
    "u32": np.uint32,
    "u64": np.uint64,
    "f32": np.float32,
    "g32": np.float32,
    "f64": np.float64,
    "flag": np.bool_,
}
RESULTS = 16
_LEAVES = {
    "i": ["i8", "i16", "i32", "i64", "lane", "lane", "3", "-7", "0", "1", "64", "1000003"],
    "u": ["u8", "u32", "u64", "uint8(200)", "uint32(7)"],
    "f": ["f32", "f32", "g32", "f64", "0.1", "-2.5", "float32(0.3)"],
}
_CASTS = {
    "i": ["int8", "int16", "int32", "int64"],
    "u": ["uint8", "uint16", "uint32", "uint64"],
    "f": ["float32", "float32", "float64"],
}


class _Writer:
    """Keeps signed and unsigned values apart where Numba would unify them to a float."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.variables = {kind: [f"{kind}_{n}" for n in range(2)] for kind in "iuf"}
        self.counters = []
        self.lines = []

    def number(self, kind, depth):
        if depth <= 0:
            names = self.variables[kind] + self.counters * (kind == "i")
            return self.pick(self.pick([_LEAVES[kind], names]))
        forms = [
            "({a} + {b})",
            "({a} - {b})",
            "({a} * {b})",
            "({a} if {test} else {b})",
            "min({a}, {b})",
            "max({a}, {b})",
            "abs({a})",
            "(-{a})",
            "({a} or {b})",
            self.pick(_CASTS[kind]) + self.pick(["({i})", "({u})", "({a})"]),
        ]
        if kind == "f":
            forms += ["({a} + {i})", "({u} * {a})", "({a} / (abs({b}) + float32(1)))"]
            forms += ["({i} / 3)", "({a} ** 2)", "({a} % 1.75)", "({a} // float32(-0.5))"]
        else:
            forms += ["({a} // {b})", "({a} % {b})", "({a} & {b})", "({a} | {b})", "({a} ^ {b})"]
            forms += ["(~{a})", "({a} << ({i} & 7))", "({a} >> ({i} & 63))", "({a} >> 3)"]
        if kind == "i":
            forms += ["({a} // 8)", "({a} % 16)", "({a} % -5)", "({a} // 7)", "({a} + {u})"]
            forms += ["({a} + {test})", "int(min(max({f}, -1e6), 1e6))", "(({a} % 9) ** 3)"]
        return self._filled(self.pick(forms), kind, depth)

    def _filled(self, form, kind, depth):
        kinds = {"a": kind, "b": kind, "i": "i", "u": "u", "f": "f"}
        parts = {
            name: self.number(kinds[name], depth - self.pick([1, 1, 2]))
            for name in kinds
            if f"{{{name}}}" in form
        }
        return form.format(test=self.test(depth - 1) if "{test}" in form else "", **parts)

    def test(self, depth):
        relation = self.pick(["<", "<=", ">", ">=", "==", "!="])
        if depth > 0 and self.random.random() < 0.4:
            form = self.pick(["({} and {})", "({} or {})", "(not {})", "({} ^ {})"])
            return form.format(self.test(depth - 1), self.test(depth - 1))
        left, right = (self.number(self.pick("iiiuf"), depth - 1) for _ in range(2))
        own = self.pick(self.variables["i"])
        chained = f"(-3 < {own} {relation} {right})"
        return self.pick(
            [f"({left} {relation} {right})"] * 3 + [chained, "flag", f"({own} > lane)"]
        )

    def write(self, indent, text):
        self.lines.append("    " * indent + text)

    def assignment(self, indent):
        kind = self.pick("iiuf")
        name, value = self.pick(self.variables[kind]), self.number(kind, self.pick([1, 2, 3]))
        # Signed overflow is undefined in Numba, and infinities make `min` differ on a CPU.
        bounded = {"i": f"{value} % 4001 - 2000", "u": value, "f": f"min(max({value}, -f64), f64)"}
        plain = self.number(kind, 0)
        self.write(indent, f"{name} = {self.pick([bounded[kind], bounded[kind], plain])}")

    def loop(self, indent):
        counter = f"k{indent}"
        if self.random.random() < 0.7:
            start, stop = (f"{self.number('i', 1)} % {self.pick([3, 7])}" for _ in range(2))
            step = self.pick(["1", "1", "2", "-1", "-3", "lane % 3 + 1", "(lane & 2) - 1"])
            over = self.pick([f"range({start}, {stop}, {step})"] * 3 + ["(4, -1, 2)", "range(3)"])
            self.write(indent, f"for {counter} in {over}:")
        else:
            self.write(indent, f"{counter} = {self.pick(['0', 'lane % 5', 'i8 % 4'])}")
            self.write(indent, f"while {counter} < 6:")
            self.write(indent + 1, f"{counter} += {self.pick(['1', '2', 'lane % 2 + 1'])}")
        self.counters.append(counter)
        self.block(indent + 1, 3)
        self.counters.pop()

    def block(self, indent, count):
        for _ in range(count):
            chance = self.random.random() if indent < 4 else 1
            if chance < 0.2:
                self.write(indent, f"if {self.test(2)}:")
                self.block(indent + 1, 2)
                if self.counters and self.random.random() < 0.5:
                    self.write(indent + 1, self.pick(["break", "continue"]))
                if self.random.random() < 0.5:
                    self.write(indent, "else:")
                    self.block(indent + 1, 1)
            elif chance < 0.35:
                self.loop(indent)
            elif chance < 0.42:
                first, second = self.variables[self.pick("iuf")]
                self.write(indent, f"{first}, {second} = {second}, {first}")
            else:
                self.assignment(indent)

    def function(self, name):
        self.write(0, f"def {name}(words, reals, lane, {', '.join(ARGUMENTS)}):")
        for kind, names in self.variables.items():
            for variable in names:
                self.write(1, f"{variable} = {self.pick(_LEAVES[kind])}")
        self.block(1, 6)
        for place in range(RESULTS):
            kind = "iuf"[place % 3]
            value = self.variables[kind][place // 3] if place < 6 else self.number(kind, 3)
            # A float shows the signedness of an integer, and an integer all its bits.
            self.write(1, f"reals[{place}] = value = {value}")
            if kind != "f":
                self.write(1, f"words[{place}] = value")
        return "\n".join(self.lines) + "\n"


def function_source(seed, name="generated"):
    header = "from numpy import float32, float64, int8, int16, int32, int64\n"
    header += "from numpy import uint8, uint16, uint32, uint64\n\n"
    return header + _Writer(seed).function(name)


def inputs(seed, count):
    """An array for each of `ARGUMENTS`."""
    rng = np.random.default_rng(seed)

    def column(name, dtype):
        if dtype is np.bool_:
            return rng.random(count) < 0.5
        if np.dtype(dtype).kind == "f":
            return rng.uniform(1 if name == "f64" else -50, 50, count).astype(dtype)
        bits = rng.integers(0, 2**64, count, np.uint64) >> rng.integers(0, 64, count, np.uint64)
        if np.dtype(dtype).kind == "u":
            return bits.astype(dtype)
        return ((bits % 2**19).astype(np.int64) * rng.choice([-1, 1], count)).astype(dtype)

    return [column(name, dtype) for name, dtype in ARGUMENTS.items()]
