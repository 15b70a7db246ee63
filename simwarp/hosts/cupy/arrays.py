"""`cupy.ndarray`, and how NumPy's functions are applied to it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.device import activities
from simwarp.device.copies import extents_of
from simwarp.device.device_array import DeviceArray, allocate_array
from simwarp.device.hazards import python_caller, raise_any
from simwarp.device.options import current_device
from simwarp.device.streams import LEGACY
from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts import capsules
from simwarp.hosts.cupy.memory import MemoryPointer, counted
from simwarp.hosts.cupy.streams import Device, get_current_stream, queue_for
from simwarp.native.structs import address_of

_NO_WAIT = -1
"""As DLPack's `stream`."""


def issue(
    reads: Sequence[ndarray], writes: Sequence[ndarray], stream: Any = None, is_copy: bool = False
) -> None:
    """Puts an operation in its stream, and raises its races. A copy to or from the host is done
    when its call returns."""
    device, queue = current_device(), queue_for(stream)
    read, written = (
        [extent for each in side for extent in extents_of(*each.__simwarp_view__())]
        for side in (reads, writes)
    )
    with device.running:
        work = device.timeline.issue(queue)
        found = device.hazards.copy(work, read, written, python_caller(), is_copy)
    if activities.are_kept():
        size = sum(each.nbytes for each in writes or reads)
        sides = (Residence.HOST, Residence.DEVICE) if writes else (Residence.DEVICE, Residence.HOST)
        name, between = ("copy", sides) if is_copy else ("CuPy operation", None)
        activities.note(work, name, found, size=size, between=between)
    raise_any(found)


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]
    device = Device()

    def __init__(
        self,
        shape: Any,
        dtype: Any = float,
        memptr: MemoryPointer | None = None,
        strides: Any = None,
        order: str = "C",
    ) -> None:
        layout: Any = order.upper()
        if np.dtype(dtype).kind in "OSUMm":
            raise ValueError(f"Unsupported dtype {np.dtype(dtype)}")
        if memptr is None:
            self._memory = allocate_array(shape, dtype, strides, layout)
            counted(self._memory._allocation)
        else:
            allocation, offset = memptr.place()
            values = np.ndarray(shape, dtype, allocation.storage, offset, strides, layout)
            self._memory = DeviceArray(np.asarray(_Keeper(values, memptr)), allocation)

    @staticmethod
    def on(values: NDArray[Any], allocation: Allocation) -> ndarray:
        view = object.__new__(ndarray)
        view._memory = DeviceArray(values, allocation)
        return view

    @staticmethod
    def like(model: NDArray[Any]) -> ndarray:
        """Unwritten and packed, with its axes in the same order."""
        strides = None if model.flags.c_contiguous else np.empty_like(model).strides
        return ndarray(model.shape, model.dtype.newbyteorder("="), strides=strides)

    @staticmethod
    def holding(values: Any, order: Any = "C") -> ndarray:
        fresh = ndarray.like(values := np.asarray(values, order=order))
        fresh._values[...], fresh._memory._allocation.undefined = values, None
        return fresh

    @property
    def _values(self) -> NDArray[Any]:
        return self._memory._array

    def _unwritten(self) -> NDArray[np.bool_]:
        """For each element. It is a single False if all have been written."""
        marks = self._memory._undefined()
        return np.zeros((), bool) if marks is None else np.asarray(marks.any(axis=-1))

    def _mark(self, unwritten: Any, key: Any = ...) -> None:
        allocation = self._memory._allocation
        if allocation.undefined is None and np.any(unwritten):
            allocation.undefined = np.zeros(allocation.size, np.uint8)
        if (marks := self._memory._undefined()) is not None:
            for byte in range(self.itemsize):
                marks[..., byte][key] = np.multiply(unwritten, 0xFF, dtype=np.uint8)

    def __simwarp_is_on_device__(self) -> bool:
        return True

    def __simwarp_view__(self) -> tuple[NDArray[Any], Allocation]:
        return self._values, self._memory._allocation

    def __getattr__(self, name: str) -> Any:
        if name in _DESCRIPTIONS:
            return getattr(self._values, name)
        if name in _VIEWS:
            return apply(operator.attrgetter(name), (self,))
        if name in _METHODS:
            return lambda *args, **keywords: apply(
                getattr(np.ndarray, name), (self, *args), keywords
            )
        raise AttributeError(f"simwarp does not serve cupy.ndarray.{name}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("real", "imag"):
            getattr(self, name)[...] = value
        elif name == "shape":
            self._memory = self.reshape(value, copy=False)._memory
        else:
            super().__setattr__(name, value)

    @property
    def data(self) -> MemoryPointer:
        allocation = self._memory._allocation
        return MemoryPointer(allocation, self._memory.address - allocation.address)

    def get(
        self, stream: Any = None, order: Any = "C", out: Any = None, blocking: bool = True
    ) -> Any:
        issue([self], [], stream, is_copy=True)
        queue_for(stream).synchronize()
        if out is None:
            return np.array(self._values, order=order)
        _require_alike(out, self._values)
        out[...] = self._values
        return out

    def set(self, arr: NDArray[Any], stream: Any = None) -> None:
        _require_alike(arr, self._values)
        self._values[...] = arr
        self._mark(False)
        issue([], [self], stream, is_copy=True)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, axis: int = -1) -> None:
        self[...] = apply(np.sort, (self, axis))

    def item(self) -> Any:
        return self.get().item()

    def tolist(self) -> Any:
        return self.get().tolist()

    def tobytes(self, order: Any = "C") -> Any:
        return self.get(order="A").tobytes(order)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[ndarray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        key = _host_key(key)
        part = self._values[key]
        if _is_within(part, self):
            return ndarray.on(part, self._memory._allocation)
        result = ndarray.holding(part)
        if (marks := self._memory._undefined()) is not None:
            result._mark(marks[(*key, slice(None))].any(axis=-1))
        issue([], [result])
        if any(isinstance(each, np.ndarray) and each.dtype == bool for each in key):
            queue_for().synchronize()
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        key, sources = _host_key(key), [value] * isinstance(value, ndarray)
        if isinstance(value, np.ndarray) and value.ndim and _is_within(self._values[key], self):
            raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
        unwritten = value._unwritten() if sources else False
        with np.errstate(all="ignore"):
            self._values[key] = value._values if sources else value
        self._mark(unwritten, key)
        issue(sources, [self[key]] if _is_within(self._values[key], self) else [])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. Please use `.get()` to construct "
            "a NumPy array explicitly."
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return apply(ufunc if method == "__call__" else getattr(ufunc, method), inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return apply(function, args, keywords)

    def __bool__(self) -> bool:
        return bool(self.get())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        return operator.index(self.get())

    def __repr__(self) -> str:
        return repr(self.get())

    def __str__(self) -> str:
        return str(self.get())

    def __format__(self, form: str) -> str:
        return format(self.get(), form)

    def __reduce__(self) -> tuple[Any, ...]:
        return ndarray.holding, (self.get(order="A"), "K")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self._memory._allocation.exposed = True
        stream = get_current_stream().ptr or LEGACY
        return self._memory.__cuda_array_interface__ | {"stream": stream}

    def __dlpack_device__(self) -> tuple[int, int]:
        return capsules.DL_CUDA, 0

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: Any = None,
    ) -> Any:
        if dl_device is not None and dl_device[0] == capsules.DL_CPU:
            return self.get().__dlpack__(max_version=max_version)
        source, timeline = self.copy() if copy else self, current_device().timeline
        if stream != _NO_WAIT:
            timeline.mark(timeline.named(stream or 0), timeline.mark(queue_for()))
        values, allocation = source.__simwarp_view__()
        allocation.exposed = True
        capsule = np.asarray(_Keeper(values, allocation)).__dlpack__(max_version=max_version)
        capsules.move_to_device(capsule, allocation.address - allocation.host)
        return capsule

    toDlpack = __dlpack__


_DESCRIPTIONS = {"shape", "dtype", "ndim", "size", "nbytes", "itemsize", "strides", "flags"}
_VIEWS = {"T", "mT", "real", "imag"}
_METHODS = {
    *("all", "any", "argmax", "argmin", "argpartition", "argsort", "astype", "choose", "clip"),
    *("compress", "conj", "conjugate", "copy", "cumprod", "cumsum", "diagonal", "dot", "flatten"),
    *("max", "mean", "min", "nonzero", "prod", "put", "ravel", "repeat", "reshape", "round"),
    *("searchsorted", "squeeze", "std", "sum", "swapaxes", "take", "trace", "transpose", "var"),
    "view",
}
_KEEP_LAYOUT = {
    *("array", "astype", "copy", "reshape", "require", "pad", "load", "zeros", "ones", "full"),
    *("eye", "zeros_like", "ones_like", "full_like"),
}
"""Any other result of CuPy's is in C order, where NumPy's follows its arguments."""
_WAIT = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount", "compress", "extract"}
"""The host waits for the size of their result."""
_MOVES = {"astype", "copy", "flatten", "ravel", "reshape", "array"}
"""They give each element of their first argument, in some order."""
_IN_PLACE = {
    "at",
    "copyto",
    "fill_diagonal",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "shuffle",
}
_READS_LITTLE = {
    *("choose", "compress", "diag", "take", "take_along_axis", "trace", "tril", "triu", "where"),
    *("full_like", "ones_like", "zeros_like", "searchsorted", "interp"),
}
"""Which bytes they read is not known, so none count for races."""
_TRUTHS = {"allclose", "array_equal", "array_equiv"}
"""CuPy leaves their answer on the device."""


class _Keeper:
    """The base of an array that keeps the owner of its memory."""

    def __init__(self, values: NDArray[Any], owner: object) -> None:
        self.__array_interface__, self._kept = values.__array_interface__, (values, owner)


def _require_alike(host: Any, values: NDArray[Any]) -> None:
    if not isinstance(host, np.ndarray) or host.dtype != values.dtype:
        raise TypeError(f"the host's array must be a numpy.ndarray of {values.dtype}")
    if host.shape != values.shape:
        raise ValueError(f"Shape mismatch: {host.shape} on the host, {values.shape} on the device")


def _is_within(values: Any, array: ndarray) -> bool:
    """Whether it is a view of the array's allocation."""
    allocation = array._memory._allocation
    is_view = isinstance(values, np.ndarray) and not values.flags.owndata
    return is_view and 0 <= address_of(values) - allocation.host <= allocation.size


def _host_key(key: Any) -> tuple[Any, ...]:
    """With it, NumPy gives a view of one element too."""
    parts = key if isinstance(key, tuple) else (key,)
    if on_device := [each for each in parts if isinstance(each, ndarray)]:
        issue(on_device, [], is_copy=True)
    parts = tuple(each._values if isinstance(each, ndarray) else each for each in parts)
    return parts if any(each is ... for each in parts) else (*parts, ...)


def _unwrapped(value: Any, found: list[ndarray]) -> Any:
    if isinstance(value, ndarray):
        found.append(value)
        return value._values
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>: copy it with cupy.asarray")
    if type(value) in (list, tuple):
        return type(value)(_unwrapped(each, found) for each in value)
    return value


def _wrapped(value: Any, given: Sequence[ndarray], made: list[ndarray], order: str) -> Any:
    if isinstance(value, list | tuple):
        items = [_wrapped(each, given, made, order) for each in value]
        return getattr(type(value), "_make", type(value))(items)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    for each in given:
        if value is each._values:
            return each
        if _is_within(value, each):
            return ndarray.on(np.asarray(value), each._memory._allocation)
    made.append(ndarray.holding(value, order))
    return made[-1]


def apply(function: Callable[..., Any], args: Sequence[Any], keywords: Any = None) -> Any:
    """A function of NumPy's, as an operation on the device."""
    name = getattr(function, "__name__", "")
    inputs, outputs, made = list[ndarray](), list[ndarray](), list[ndarray]()
    own = dict(keywords or {})
    if isinstance(function, np.ufunc) and len(args) > function.nin:
        args, own["out"] = args[: function.nin], tuple(args[function.nin :])
    if name == "argsort" and len(args) < 3:
        own["kind"] = own.get("kind") or "stable"
    plain = _unwrapped(list(args), inputs)
    own = {key: _unwrapped(each, outputs if key == "out" else inputs) for key, each in own.items()}
    unwritten: Any = False
    if name == "copyto" and len(args) < 4 and "where" not in own:
        outputs.append(inputs.pop(0))
    is_elementwise = (
        isinstance(function, np.ufunc) and not function.signature and "where" not in own
    )
    if is_elementwise or (name == "copyto" and outputs):
        for each in inputs:
            unwritten = unwritten | each._unwritten()
    with np.errstate(all="ignore"):
        result = function(*plain, **own)
    if len(inputs) > 1 and result is inputs[-1]._values and not outputs:  # `out`, by its place
        outputs.append(inputs.pop())
    result = np.bool_(result) if name in _TRUTHS else result
    order = "K" if name in _KEEP_LAYOUT else "C"
    result = _wrapped(result, [*outputs, *inputs], made, order)
    if name in _MOVES and made and inputs and inputs[0]._unwritten().any():
        unwritten = _moved(function, name, inputs[0], plain, own)
    if name in _IN_PLACE and not outputs:
        inputs.pop(0)._mark(False)
        issue(inputs, [])
    elif made or outputs:
        for each in (*made, *outputs):
            each._mark(unwritten)
        issue([] if name in _READS_LITTLE else inputs, [*made, *outputs])
    if name in _WAIT or (name == "where" and len(args) == 1):
        queue_for().synchronize()
    return result


def _moved(
    function: Callable[..., Any], name: str, source: ndarray, args: Any, keywords: Any
) -> Any:
    """The marks of unwritten elements, moved as the elements are."""
    marks = np.empty_like(source._values, bool)
    marks[...] = source._unwritten()
    if name in ("flatten", "ravel", "reshape"):
        return function(marks, *args[1:], **keywords)
    return marks if args[0] is source._values else False


class _OnHost:
    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule


def from_dlpack(source: Any, *, device: Any = None, copy: bool | None = None) -> ndarray:
    capsule = source
    if hasattr(source, "__dlpack__"):
        if source.__dlpack_device__()[0] != capsules.DL_CUDA:
            raise TypeError("CPU arrays cannot be directly imported to CuPy. Use cupy.asarray")
        capsule = source.__dlpack__(stream=get_current_stream().ptr or LEGACY)
    allocation = capsules.move_to_host(capsule)
    seen = np.from_dlpack(_OnHost(capsule))
    if allocation is None:
        return ndarray(seen.shape, seen.dtype)
    offset = address_of(seen) - allocation.host
    writable = np.ndarray(seen.shape, seen.dtype, allocation.storage, offset, seen.strides)
    result = ndarray.on(np.asarray(_Keeper(writable, seen)), allocation)
    return result.copy() if copy else result
