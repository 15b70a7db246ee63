"""Functions that the compiler implements, by running Python that writes instructions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn, TypeVar

from simwarp.diagnostics.errors import CompileError, SimwarpError
from simwarp.frontend.python.context import Context

Lowering = Callable[..., Any]
F = TypeVar("F", bound=Lowering)


class Intrinsic:
    """Callable in a kernel. `lower` gets the `Context`, and then a `Value` for each argument.

    It returns a `Value`, or any Python object as a constant, and may raise `CompileError`.
    """

    def __init__(self, lower: Lowering, name: str = "") -> None:
        self.lower = lower
        self.__name__ = name or lower.__name__
        self.__doc__ = getattr(lower, "func", lower).__doc__
        _by_name[self._key] = self

    @property
    def _key(self) -> tuple[str, str]:
        return getattr(self.lower, "func", self.lower).__module__, self.__name__

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.lower)

    def __repr__(self) -> str:
        return f"<device function {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, self._key

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        raise SimwarpError(f"{self.__name__} can be used only inside a kernel")

    def apply(self, ctx: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            self._signature.bind(ctx, *args, **kwargs)
        except TypeError as error:
            raise CompileError(f"{self.__name__}(): {error}") from None
        return self.lower(ctx, *args, **kwargs)


class IntrinsicValue(Intrinsic):
    """Stands for what `lower(ctx)` gives, wherever a kernel names it."""

    def __repr__(self) -> str:
        return f"<device value {self.__name__}>"

    def __bool__(self) -> bool:
        self._refuse()


_by_name: dict[tuple[str, str], Intrinsic] = {}
_implementations: dict[Any, Any] = {}


def _find(module: str, name: str) -> Intrinsic:
    __import__(module)
    return _by_name[module, name]


def intrinsic(lower: Lowering) -> Intrinsic:
    return Intrinsic(lower)


def intrinsic_value(lower: Lowering) -> Any:
    return IntrinsicValue(lower)


def implement(foreign: Any, replacement: Any) -> None:
    """Makes kernels call an intrinsic, or a function of this package, in place of `foreign`."""
    _implementations[foreign] = replacement


def implements(*foreign: Any) -> Callable[[F], F]:
    """Registers a lowering for functions from elsewhere, such as `len`."""

    def register(lower: F) -> F:
        for function in foreign:
            implement(function, Intrinsic(lower, function.__name__))
        return lower

    return register


def implementation(function: Any) -> Any:
    try:
        return _implementations.get(function)
    except TypeError:  # it cannot be hashed
        return None
