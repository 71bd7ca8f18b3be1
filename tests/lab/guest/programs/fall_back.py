"""Adds two vectors on the GPU if HIP finds one, and else on the CPU. Like many programs, it does not say which."""

import ctypes
import ctypes.util

SIZE = 1024
hip = ctypes.CDLL(ctypes.util.find_library("amdhip64"))


def add_on_the_gpu() -> None:
    blas = ctypes.CDLL(ctypes.util.find_library("rocblas"))
    handle, x, y = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    for vector in (x, y):
        assert hip.hipMalloc(ctypes.byref(vector), ctypes.c_size_t(4 * SIZE)) == 0
    assert blas.rocblas_create_handle(ctypes.byref(handle)) == 0
    assert blas.rocblas_saxpy(handle, SIZE, ctypes.byref(ctypes.c_float(1)), x, 1, y, 1) == 0
    assert hip.hipDeviceSynchronize() == 0


def add_on_the_cpu() -> list[float]:
    return [x + y for x, y in zip([1.0] * SIZE, [2.0] * SIZE, strict=True)]


gpus = ctypes.c_int()
if hip.hipGetDeviceCount(ctypes.byref(gpus)) == 0 and gpus.value:
    add_on_the_gpu()
else:
    add_on_the_cpu()
print("Done.")
