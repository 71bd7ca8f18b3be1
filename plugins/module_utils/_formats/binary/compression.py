"""Bounded decompression of zlib and zstd. Before Python 3.14, zstd comes from the host's libzstd."""

from __future__ import annotations

import functools
import importlib
import zlib
from typing import Any, Callable

from ..errors import FormatError

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CHUNK = 1 << 17
_WINDOW_LOG_MAX = (100, 31)  # LLVM compresses large bundles with a window above zstd's default limit

Read = Callable[[int], bytes]


def decompress(read: Read, limit: int) -> bytes:
    """The first `limit` bytes of a stream, or all of it if it is shorter. Reads no more than that takes."""
    first = read(_CHUNK)
    if not first.startswith(ZSTD_MAGIC):
        return _drain(zlib.decompressobj(), zlib.error, first, read, limit)
    zstd = _standard_zstd()
    if zstd:
        return _drain(zstd.ZstdDecompressor(options=dict([_WINDOW_LOG_MAX])), zstd.ZstdError, first, read, limit)
    return _with_libzstd(first, read, limit)


def _drain(stream: Any, failure: type[Exception], chunk: bytes, read: Read, limit: int) -> bytes:
    output = bytearray()
    while len(output) < limit and not stream.eof:
        if not chunk:
            raise FormatError("compressed data is cut short")
        try:
            output += stream.decompress(chunk, limit - len(output))
        except failure as error:
            raise FormatError(f"compressed data is damaged: {error}") from None
        chunk = read(_CHUNK)
    return bytes(output)


@functools.lru_cache(maxsize=None)
def _standard_zstd() -> Any:
    try:
        return importlib.import_module("compression.zstd")
    except ImportError:
        return None


@functools.lru_cache(maxsize=None)
def _libzstd() -> Any:
    try:
        import ctypes

        library = ctypes.CDLL("libzstd.so.1")
    except (ImportError, OSError):
        raise FormatError("zstd data needs Python 3.14, or ctypes and libzstd.so.1") from None
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    library.ZSTD_createDCtx.restype = pointer
    library.ZSTD_freeDCtx.argtypes = [pointer]
    library.ZSTD_DCtx_setParameter.argtypes = [pointer, ctypes.c_int, ctypes.c_int]
    library.ZSTD_decompressStream.argtypes = [pointer, pointer, pointer]
    library.ZSTD_decompressStream.restype = size
    library.ZSTD_isError.argtypes = [size]
    return library


def _with_libzstd(chunk: bytes, read: Read, limit: int) -> bytes:
    library = _libzstd()
    import ctypes

    cursor = ctypes.c_size_t * 3  # ZSTD_inBuffer and ZSTD_outBuffer: address, size, position
    window = ctypes.create_string_buffer(_CHUNK)
    output = bytearray()
    context = library.ZSTD_createDCtx()
    try:
        library.ZSTD_DCtx_setParameter(context, *_WINDOW_LOG_MAX)
        while len(output) < limit:
            source = cursor(ctypes.cast(ctypes.c_char_p(chunk), ctypes.c_void_p).value or 0, len(chunk), 0)
            target = cursor(ctypes.addressof(window), min(_CHUNK, limit - len(output)), 0)
            status = library.ZSTD_decompressStream(context, target, source)
            if library.ZSTD_isError(status):
                raise FormatError("compressed data is damaged")
            output += memoryview(window)[: target[2]]
            if status == 0:
                break
            if not chunk and not target[2]:
                raise FormatError("compressed data is cut short")
            chunk = chunk[source[2] :] or read(_CHUNK)
    finally:
        library.ZSTD_freeDCtx(context)
    return bytes(output)
