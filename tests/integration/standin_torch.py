"""Becomes torch/__init__.py in the stand-in wheels. It has what the smoke test calls, and multiplies through real HIP."""

import ctypes
import random
from operator import mul
from pathlib import Path
from types import SimpleNamespace

from .version import __version__, hip  # noqa: F401

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
TO_DEVICE, TO_HOST = 1, 2


def _hip(function, *arguments):
    status = getattr(ctypes.CDLL("libamdhip64.so"), function)(*arguments)
    if status:
        raise RuntimeError(f"{function} gave {status}")


def _count():
    count = ctypes.c_int()
    try:
        _hip("hipGetDeviceCount", ctypes.byref(count))
    except (OSError, RuntimeError):
        return 0
    return count.value if hip else 0


def _kernel():
    """HIP itself says which of the wheel's bundles fits the device."""
    here, module, kernel = Path(__file__).parent, ctypes.c_void_p(), ctypes.c_void_p()
    holders = [here / "lib/libtorch_hip.so", *here.glob(".kpack/*")]
    for bundle in (MAGIC + part for path in holders for part in path.read_bytes().split(MAGIC)[1:]):
        try:
            _hip("hipModuleLoadData", ctypes.byref(module), bundle)
            _hip("hipModuleGetFunction", ctypes.byref(kernel), module, b"multiply")
        except RuntimeError:
            continue
        return kernel
    raise RuntimeError("no kernel image is available for execution on the device")


class Tensor:
    def __init__(self, side, values):
        self.side, self.values, self.address = side, (ctypes.c_float * side**2)(*values), ctypes.c_void_p()

    def float(self):
        return self

    def cuda(self, device):
        copy = Tensor(self.side, self.values)
        _hip("hipSetDevice", device)
        _hip("hipMalloc", ctypes.byref(copy.address), ctypes.c_size_t(ctypes.sizeof(copy.values)))
        _hip("hipMemcpy", copy.address, copy.values, ctypes.c_size_t(ctypes.sizeof(copy.values)), TO_DEVICE)
        return copy

    def cpu(self):
        _hip("hipMemcpy", self.values, self.address, ctypes.c_size_t(ctypes.sizeof(self.values)), TO_HOST)
        return self

    def __matmul__(self, other):
        side = self.side
        rows = [self.values[at * side : (at + 1) * side] for at in range(side)]
        columns = [other.values[at::side] for at in range(side)]
        return Tensor(side, [sum(map(mul, row, column)) for row in rows for column in columns])


def randint(low, high, shape):
    return Tensor(shape[0], random.choices(range(low, high), k=shape[0] ** 2))


def full(shape, value):
    return Tensor(shape[0], [value] * shape[0] ** 2)


def equal(one, other):
    return list(one.values) == list(other.values)


def mm(a, b, out):
    arguments = [a.address, b.address, out.address, ctypes.c_int(a.side)]
    pointers = (ctypes.c_void_p * 4)(*map(ctypes.addressof, arguments))
    _hip("hipModuleLaunchKernel", _kernel(), a.side, 1, 1, a.side, 1, 1, 0, None, pointers, None)
    _hip("hipDeviceSynchronize")


cuda = SimpleNamespace(is_available=lambda: _count() > 0, device_count=_count)
