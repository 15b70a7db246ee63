"""Teaches Numba the structures and arrays of `structs`. A pointer is a bare 64-bit address, so
passing one counts no references."""

from __future__ import annotations

import ctypes
import operator
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from llvmlite import ir as llvm
from numba.core import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin, lower_cast, models, register_model, typeof_impl

from simwarp.native.structs import PointerClass, StructClass

I64 = llvm.IntType(64)


class Pointer(types.Type):  # type: ignore[misc]
    def __init__(self, pointee: Any) -> None:
        self.pointee = pointee
        super().__init__(f"{pointee.__module__}.{pointee.__name__}*")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        from numba.core.typeconv import Conversion

        return Conversion.unsafe if other == types.boolean else None


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        super().__init__(manager, pointer, I64)


@typeof_impl.register(PointerClass)  # type: ignore[untyped-decorator]
@typeof_impl.register(StructClass)  # type: ignore[untyped-decorator]
def _type_of_class(pointee: Any, context: Any) -> Any:
    return types.TypeRef(Pointer(pointee))


def numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    plain = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}
    return plain.get(annotation) or Pointer(annotation)


def _llvm_pointer(builder: Any, address: Any, ctype: Any) -> Any:
    element = (
        llvm.DoubleType() if ctype is ctypes.c_double else llvm.IntType(8 * ctypes.sizeof(ctype))
    )
    return builder.inttoptr(address, element.as_pointer())


def load(builder: Any, address: Any, ctype: Any) -> Any:
    value = builder.load(_llvm_pointer(builder, address, ctype), align=1)
    if ctype is ctypes.c_double:
        return value
    return (builder.sext if ctype(-1).value < 0 else builder.zext)(value, I64)


def store(builder: Any, address: Any, ctype: Any, value: Any) -> None:
    pointer = _llvm_pointer(builder, address, ctype)
    if ctype is not ctypes.c_double:
        value = builder.trunc(value, llvm.IntType(8 * ctypes.sizeof(ctype)))
    builder.store(value, pointer, align=1)


@cache
def _fields(struct: Any) -> dict[str, tuple[Any, Any, int]]:
    """Numba type, C type and offset by name."""
    hints = get_type_hints(struct, include_extras=True)
    return {
        name: (numba_type(hints[name]), ctype, getattr(struct, name).offset)
        for name, ctype in getattr(struct, "_fields_", ())
    }


def _element(pointer: Pointer) -> tuple[Any, Any]:
    """Numba type and C type of what indexing gives."""
    if isinstance(pointer.pointee, StructClass):
        return pointer, pointer.pointee
    ctype = pointer.pointee.element
    return types.float64 if ctype is ctypes.c_double else types.int64, ctype


def _register() -> None:
    @infer_getattr
    class Fields(AttributeTemplate):  # type: ignore[misc]
        key = Pointer

        def generic_resolve(self, pointer: Pointer, name: str) -> Any:
            return _fields(pointer.pointee).get(name, (None,))[0]

    def typed(operation: Any, signature_of: Any) -> None:
        @infer_global(operation)
        class Template(AbstractTemplate):  # type: ignore[misc]
            def generic(self, args: Any, keywords: Any) -> Any:
                return signature_of(args[0]) if args and isinstance(args[0], Pointer) else None

    def get_field(context: Any, builder: Any, pointer: Pointer, address: Any, name: str) -> Any:
        _, ctype, offset = _fields(pointer.pointee)[name]
        address = builder.add(address, I64(offset))
        return address if issubclass(ctype, ctypes.Array) else load(builder, address, ctype)

    def set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
        _, ctype, offset = _fields(signature.args[0].pointee)[name]
        store(builder, builder.add(args[0], I64(offset)), ctype, args[1])

    def index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element, ctype = _element(signature.args[0])
        address = builder.add(args[0], builder.mul(args[1], I64(ctypes.sizeof(ctype))))
        if len(args) == 3:
            store(builder, address, ctype, args[2])
            return context.get_dummy_value()
        return address if isinstance(element, Pointer) else load(builder, address, ctype)

    def is_set(context: Any, builder: Any, *rest: Any) -> Any:
        address = rest[-1][0] if isinstance(rest[-1], list | tuple) else rest[-1]
        return builder.icmp_unsigned("!=", address, I64(0))

    def compare_by(relation: str) -> Any:
        return lambda context, builder, signature, args: builder.icmp_unsigned(relation, *args)

    # Without these, Numba would take any two pointers for different, silently.
    for operation, relation in ((operator.eq, "=="), (operator.ne, "!=")):
        lower_builtin(operation, Pointer, Pointer)(compare_by(relation))
        typed(operation, lambda p: types.boolean(p, p))
    lower_getattr_generic(Pointer)(get_field)
    lower_setattr_generic(Pointer)(set_field)
    typed(operator.getitem, lambda p: _element(p)[0](p, types.int64))
    typed(operator.setitem, lambda p: types.none(p, types.int64, _element(p)[0]))
    typed(bool, lambda p: types.boolean(p))
    lower_builtin(operator.getitem, Pointer, types.int64)(index)
    lower_builtin(operator.setitem, Pointer, types.int64, types.Number)(index)
    lower_builtin(bool, Pointer)(is_set)
    lower_cast(Pointer, types.Boolean)(is_set)


_register()
