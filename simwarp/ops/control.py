"""Barriers, calls, branches and what runs on the host."""

from simwarp.ir import Unit
from simwarp.ir.effects import Annotation, Barrier, Call, Clock, Control, OnHost, Sleep, Spin, Tally
from simwarp.ir.operations import Op
from simwarp.ops.table import VARIADIC, Routine, op

_BAD_BARRIER = (
    "there is no barrier {}: they are numbered 0 to 15",
    "a barrier counts whole warps, and {} threads are not a whole number of them",
)


@op(
    "bar.sync[.aligned]",
    "<- u32 u32",
    unit=Unit.CONTROL,
    complaints=_BAD_BARRIER,
    does=lambda aligned: Barrier(waits=True, aligned=aligned, tally=None),
)
def barrier() -> None:
    """Waits at the numbered barrier for so many threads; 0 threads means the whole block.

    `.aligned`, as in `__syncthreads`, promises that they all come to this same instruction.
    """


@op(
    "bar.arrive[.aligned]",
    "<- u32 u32",
    unit=Unit.CONTROL,
    complaints=_BAD_BARRIER,
    does=lambda aligned: Barrier(waits=False, aligned=aligned, tally=None),
)
def barrier_arrive() -> None:
    """Counts towards the numbered barrier, without waiting."""


@op(
    "bar.red[.aligned].mode.type",
    "type <- u32 u32 pred",
    mode="popc and or",
    type="u32 pred",
    valid=lambda mode, type: (mode == "popc") == (type.name == "u32"),
    unit=Unit.CONTROL,
    complaints=_BAD_BARRIER,
    does=lambda aligned, mode: Barrier(waits=True, aligned=aligned, tally=Tally[mode.upper()]),
)
def barrier_reduce() -> None:
    """A barrier that also counts or combines a predicate over the threads."""


@op(
    "call[.indirect]",
    VARIADIC,
    unit=Unit.CONTROL,
    does=lambda indirect: Call(op=Op.CALL_INDIRECT if indirect else Op.CALL),
)
def call() -> None:
    """Calls a function. With `.indirect` the first input is the function's address."""


@op("exit", "<-", unit=Unit.CONTROL, does=Control(op=Op.EXIT))
def exit_thread() -> None:
    """Ends the thread, from any function."""


@op("bra", "<-", unit=Unit.CONTROL, does=Control(op=Op.BRANCH))
def branch() -> None:
    """Jumps. Lanes that part here meet again at the branch's `join`."""


@op("join", "<-", unit=Unit.NONE, does=Control(op=Op.JOIN))
def join() -> None:
    """Lanes that parted at a branch wait here for each other."""


@op("jsr", "u32 <-", unit=Unit.CONTROL, does=Control(op=Op.JSR))
def jump_to_subroutine() -> None:
    """Saves the return address and jumps: what is left of a `call` once its operands are moved."""


@op("ret", "<- u32", unit=Unit.CONTROL, does=Control(op=Op.RETURN))
def ret() -> None:
    """Jumps to the return address."""


@op("printf", VARIADIC, unit=Unit.CONTROL, does=OnHost(op=Op.PRINT))
def printf() -> None:
    """Prints, lane by lane."""


@op("trap", VARIADIC, unit=Unit.CONTROL, does=OnHost(op=Op.TRAP))
def trap() -> None:
    """Ends the launch with a finding: a trap, a failed assertion or a raised exception."""


@op("check", VARIADIC, unit=Unit.NONE, does=OnHost(op=Op.CHECK))
def check() -> None:
    """A `trap` that is left out, with all that computes its guard, when checks are off."""


@op("note", VARIADIC, unit=Unit.NONE, does=Annotation(op=Op.NOTE))
def note() -> None:
    """Tells a trace the new value of a source variable. It is left out unless tracing."""


@op("nanosleep.u32", "<- u32", unit=Unit.CONTROL, does=Sleep())
def nanosleep() -> None:
    """Lets other threads run."""


@op("clock[.nanoseconds]", "u64 <-", unit=Unit.CONTROL, does=Clock())
def clock(*, nanoseconds: bool) -> Routine:
    """Cycles, or nanoseconds, since the launch began. Without timing, a step is a cycle."""
    return Routine("simwarp.engine.routines.clock", ("read_clock",), "read_clock", nanoseconds)


@op(
    "spin.enter[.outermost]",
    "<-",
    unit=Unit.NONE,
    does=lambda outermost: Spin(op=Op.SPIN_ENTER, waits=outermost),
)
def spin_enter() -> None:
    """Starts a loop that may be waiting for another thread."""


@op("spin[.polls]", VARIADIC, unit=Unit.NONE, does=lambda polls: Spin(op=Op.SPIN, waits=polls))
def spin() -> None:
    """Goes round such a loop. The inputs are the registers that decide when it ends."""
