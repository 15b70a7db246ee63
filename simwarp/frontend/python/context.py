"""The state of one compilation, and how instructions are written into it."""

from __future__ import annotations

import abc
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.types import Number
from simwarp.frontend.python.values import Scalar, Value, width_of
from simwarp.ir import Failure, Function, Imm, Operand, Reg, Variable, Width
from simwarp.ir.builder import Builder
from simwarp.ops import UnknownOpcode, opcode
from simwarp.targets import Target

MAX_STEPS = 200_000
"""Instructions and statements that one compilation may go through, inlining and unrolling."""

T = TypeVar("T")
Input = Scalar | Operand | float


class Unreachable(Exception):
    """Control never gets past the code being compiled."""


class Context(abc.ABC):
    def __init__(self, name: str, target: Target, debug: bool, frozen: dict[Hashable, Any]) -> None:
        self.target = target
        self.debug = debug
        self.builder = Builder(Function(name))
        self.variables: dict[str, Value] = {}
        """Those of the function being compiled, at the place being compiled."""
        self.cooperative = False
        self.grid_counter: Operand = Imm(0)
        """The address of a uint64 that is 0 at the launch, if `cooperative` has been set."""
        self.naming = ""
        """The variable that the current statement assigns to, which names a new array."""
        self.site: Hashable = None
        """Identifies the call being compiled. It is the same wherever its function is inlined."""
        self.path: tuple[Hashable, ...] = ()
        """The calls and unrolled iterations that lead here."""
        self.scopes: list[dict[Variable, None]] = [{}]
        """The local arrays of the kernel, and of each call that leads here and is a function to
        Numba too."""
        self.loop_depth = 0
        self.deferred: CompileError | None = None
        """An error in a loop, which may go away once the types of its variables are known."""
        self.array_assignment: CompileError | None = None
        """The refusal of the first, which is waived if the kernel `uses_library`."""
        self.uses_library = False
        self.frozen = frozen
        """Globals, as they were when these argument types were first compiled."""
        self._made: dict[Hashable, Any] = {}
        self._steps = 0

    @abc.abstractmethod
    def call(self, callee: Any, /, *args: Any, **kwargs: Any) -> Value:
        """Compiles a call of anything that a kernel can call. Python objects become constants."""

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave the first time that this kernel asked with this key."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise OverflowError

    def operand(self, value: Scalar, width: Width | None = None) -> Operand:
        """The value in a register of this width (by default its type's), extended or cut."""
        width = width or value.type.ir.width
        if isinstance(value.operand, Imm):
            return Imm(value.operand.bits & ((1 << width) - 1))
        if value.width is width:
            return value.operand
        assert value.type.is_integer, (value, width)
        if width is Width.WORD:
            return self.emit("cvt.u32.u64", value.operand)[0]
        return self.emit("cvt.s64.s32" if value.low < 0 else "cvt.u64.u32", value.operand)[0]

    def emit(self, spelling: str, *inputs: Input, **fields: Any) -> tuple[Reg, ...]:
        """Adds an instruction. Integer scalars are brought to the width that it takes."""
        self.step()
        try:
            form = opcode(spelling)
        except UnknownOpcode:
            raise CompileError(f"the instruction {spelling} is not implemented") from None
        operands = [
            self.operand(given, None if form.variadic else form.inputs[place].width)
            if isinstance(given, Scalar)
            else given
            for place, given in enumerate(inputs)
        ]
        return self.builder.emit(form, *operands, **fields)

    def compute(
        self,
        type: Number,
        spelling: str,
        *inputs: Input,
        bounds: tuple[int, int] | None = None,
        **fields: Any,
    ) -> Scalar:
        """`emit`, with the first output as a scalar. `bounds` is a promise about an integer."""
        result = self.emit(spelling, *inputs, **fields)[0]
        low, high = bounds or (type.low, type.high)
        if result.width is not width_of(type, low, high):
            extension = "cvt.s64.s32" if low < 0 else "cvt.u64.u32"
            result = self.emit(extension if result.width is Width.WORD else "cvt.u32.u64", result)[
                0
            ]
        return Scalar(type, result, low, high)

    def emit_if(self, condition: Scalar, spelling: str, *inputs: Input, **fields: Any) -> None:
        """An instruction for just the lanes where the condition holds."""
        if condition.constant is not False:
            guard = None if condition.constant else condition.operand
            self.emit(spelling, *inputs, guard=guard, **fields)

    def check(self, broken: Scalar, failure: Failure, *shown: Scalar) -> None:
        """With checks on, fails where `broken` holds. The message formats `shown`."""
        if broken.constant is not False:
            inputs = [self.operand(x, Width.DOUBLE if x.low < 0 else x.width) for x in shown]
            self.emit_if(broken, "trap" if self.debug else "check", *inputs, detail=failure)

    def raise_if(self, broken: Scalar, failure: Failure, *shown: Scalar) -> None:
        """A Python exception. Without `debug` or checks the thread ends quietly, as on a GPU."""
        self.check(broken, failure, *shown)
        self.emit_if(broken, "exit")

    def locate(self, error: CompileError) -> CompileError:
        error.span = error.span or self.builder.span
        return error

    def reaches_end(self, compile_path: Callable[[], object]) -> bool:
        """Compiles one side of a branch, and says whether control comes out of it."""
        try:
            compile_path()
        except Unreachable:
            return False
        except CompileError as error:
            if not self.loop_depth:
                raise
            self.deferred = self.deferred or self.locate(error)
            return False
        return True

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes back all that is compiled from here on."""
        builder, block, span = self.builder, self.builder.block, self.builder.span
        blocks, instructions = len(builder.function.blocks), len(block.instructions)
        variables, deferred = dict(self.variables), self.deferred

        def restore() -> None:
            del builder.function.blocks[blocks:], block.instructions[instructions:]
            block.successors, block.selector = (), None
            builder.block, builder.span = block, span
            self.variables, self.deferred = dict(variables), deferred

        return restore
