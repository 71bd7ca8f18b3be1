"""Calls the host's own rocBLAS, with nothing from the collection. Usage: blas.py [[--device N] ROUTINE...]..."""

from __future__ import annotations

import ctypes
import glob
import os
import sys
from typing import Any

SIZE = 512
NO_TRANSPOSE = 111
ONE: dict[str, Any] = {"s": ctypes.c_float(1), "d": ctypes.c_double(1), "h": ctypes.c_uint16(0x3C00)}


def load(name: str) -> ctypes.CDLL:
    folder = os.environ.get("LD_LIBRARY_PATH", "/usr/lib/*")
    return ctypes.CDLL(max(glob.glob(f"{folder}/{name}.so.[0-9]")))


def check(call: str, status: int) -> None:
    if status:
        sys.exit(f"{call} returned {status}")


def set_up(hip: ctypes.CDLL, blas: ctypes.CDLL) -> list[ctypes.c_void_p]:
    """A handle and three matrices, on the current device."""
    handle, *matrices = (ctypes.c_void_p() for _index in range(4))
    for matrix in matrices:
        check("hipMalloc", hip.hipMalloc(ctypes.byref(matrix), ctypes.c_size_t(8 * SIZE * SIZE)))
    check("rocblas_create_handle", blas.rocblas_create_handle(ctypes.byref(handle)))
    return [handle, *matrices]


def main(arguments: list[str]) -> None:
    hip, blas = load("libamdhip64"), load("librocblas")
    words, device = iter(arguments), 0
    of_device: dict[int, list[ctypes.c_void_p]] = {}
    for routine in words:
        if routine == "--device":
            device = int(next(words))
            check("hipSetDevice", hip.hipSetDevice(device))
            continue
        if device not in of_device:
            of_device[device] = set_up(hip, blas)
        handle, a, b, c = of_device[device]
        call, one = getattr(blas, f"rocblas_{routine}"), ctypes.byref(ONE[routine[0]])
        if routine.endswith("gemm"):
            check(
                routine, call(handle, NO_TRANSPOSE, NO_TRANSPOSE, SIZE, SIZE, SIZE, one, a, SIZE, b, SIZE, one, c, SIZE)
            )
        else:
            check(routine, call(handle, SIZE, one, a, 1, b, 1))
        check("hipDeviceSynchronize", hip.hipDeviceSynchronize())


if __name__ == "__main__":
    main(sys.argv[1:])
