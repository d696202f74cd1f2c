"""The part of CuPy that pyevdtl uses, on host memory, with two devices.

As in CuPy, an array is no NumPy array and refuses to become one, new arrays go to the current
device, and each device has its own current stream.
"""

import ctypes
import operator
from contextlib import AbstractContextManager
from types import SimpleNamespace

import numpy as np

_current_devices = [0]
_current_streams = {0: [0], 1: [0]}


class Device(AbstractContextManager):
    def __init__(self, id):
        self.id = id

    def __enter__(self):
        _current_devices.append(self.id)

    def __exit__(self, *_):
        _current_devices.pop()


class Stream(AbstractContextManager):
    def __init__(self, non_blocking=False):
        self.ptr, self._stack = id(self), _current_streams[_current_devices[-1]]

    def __enter__(self):
        self._stack.append(self.ptr)
        return self

    def __exit__(self, *_):
        self._stack.pop()


cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=lambda device_id: SimpleNamespace(ptr=_current_streams[device_id][-1]),
)


class ndarray:
    __array_ufunc__ = None

    def __init__(self, host, device=None):
        self._host, self.device = np.asarray(host), device or Device(_current_devices[-1])
        self.data = SimpleNamespace(ptr=self._host.ctypes.data)
        for name in ("dtype", "flags", "itemsize", "ndim", "shape", "strides"):
            setattr(self, name, getattr(self._host, name))

    def __array__(self, *_, **__):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __len__(self):
        return len(self._host)

    def __bool__(self):
        return bool(self._host)

    def __int__(self):
        return int(self._host)

    def get(self):
        return self._host.copy()

    def tolist(self):
        return self._host.tolist()


def _on_device(function):
    def unwrap(value, found):
        if isinstance(value, list | tuple):
            return type(value)(unwrap(item, found) for item in value)
        if isinstance(value, ndarray):
            found.append(value)
            return value._host
        assert not isinstance(value, np.ndarray), "a host array among device arrays"
        return value

    def call(*arguments, **keywords):
        operands = []
        result = function(*unwrap(arguments, operands), **keywords)
        for operand in operands:
            owner = operand._host if operand._host.base is None else operand._host.base
            if result is operand._host or getattr(result, "base", None) is owner:
                return ndarray(result, operand.device)
        assert all(operand.device.id == _current_devices[-1] for operand in operands)
        return tuple(map(ndarray, result)) if isinstance(result, tuple) else ndarray(result)

    return call


for _name in (
    "all",
    "argsort",
    "astype",
    "clip",
    "cumsum",
    "max",
    "min",
    "reshape",
    "sum",
    "swapaxes",
):
    setattr(ndarray, _name, _on_device(getattr(np.ndarray, _name)))
for _name in "abs add and eq ge getitem gt le lt mul ne isub setitem sub truediv".split():  # noqa: SIM905
    setattr(ndarray, f"__{_name}__", _on_device(getattr(operator, f"__{_name}__")))
ndarray.__rsub__ = _on_device(np.ndarray.__rsub__)

ascontiguousarray = _on_device(np.ascontiguousarray)
broadcast_to = _on_device(np.broadcast_to)
concatenate = _on_device(np.concatenate)
empty_like = _on_device(np.empty_like)
flip = _on_device(np.flip)
ones_like = _on_device(np.ones_like)
round = _on_device(np.round)
searchsorted = _on_device(np.searchsorted)
stack = _on_device(np.stack)
where = _on_device(np.where)


def empty(shape, dtype):
    host = np.empty(shape, dtype)
    host.reshape(-1).view(np.uint8)[...] = 0x7B
    return ndarray(host)


def asarray(value):
    if isinstance(value, ndarray):
        return value
    if interface := getattr(value, "__cuda_array_interface__", None):
        return ndarray(SimpleNamespace(__array_interface__=interface, owner=value))
    return ndarray(np.array(value))


def from_dlpack(producer):
    return ndarray(np.from_dlpack(producer))


def label_as_cuda(capsule):
    """Rewrites a DLPack capsule's device type, which follows its data pointer."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.c_int32.from_address(pointer(capsule, b"dltensor") + 8).value = 2
    return capsule
