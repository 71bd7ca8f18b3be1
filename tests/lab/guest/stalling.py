"""A real FUSE mount that shows a folder, read-only, and takes some requests without ever answering them.

Usage: stalling.py FOLDER MOUNT_POINT [REQUEST...]. It says "mounted", and serves until it is killed.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys

REQUESTS = {
    "lookup": 1, "getattr": 3, "readlink": 5, "open": 14, "read": 15, "release": 18, "getxattr": 22, "flush": 25,
    "init": 26, "opendir": 27, "readdir": 28, "releasedir": 29,
}  # fmt: skip
NAMES = {number: name for name, number in REQUESTS.items()}
NEED_NO_ANSWER = (2, 36, 42)  # forget, interrupt, and forget in a batch
HEADER = struct.Struct("<IIQQ16x")


def attributes(path: str) -> bytes:
    found = os.lstat(path)
    times = (int(found.st_atime), int(found.st_mtime), int(found.st_ctime))
    owner = (found.st_mode, found.st_nlink, found.st_uid, found.st_gid)
    return struct.pack("<6Q12x4I12x", found.st_ino, found.st_size, found.st_blocks, *times, *owner)


def listing(path: str, offset: int, size: int) -> bytes:
    data = b""
    for index, name in list(enumerate(sorted(os.listdir(os.fsencode(path))), 1))[offset:]:
        found = os.lstat(os.path.join(path, os.fsdecode(name)))
        entry = struct.pack("<QQII", found.st_ino, index, len(name), found.st_mode >> 12) + name + bytes(-len(name) % 8)
        if len(data) + len(entry) > size:
            break
        data += entry
    return data


def answer(request: str, paths: list[str], node: int, body: bytes) -> bytes:
    """A node's number is its place in `paths`. The kernel may cache nothing."""
    path = paths[node]
    if request == "init":
        return struct.pack("<4I2H2I36x", 7, 31, 1 << 16, 0, 16, 12, 1 << 16, 1)
    if request == "lookup":
        child = os.path.join(path, os.fsdecode(body.rstrip(b"\0")))
        found = attributes(child)
        paths += [] if child in paths else [child]
        return struct.pack("<Q32x", paths.index(child)) + found
    if request == "getattr":
        return bytes(16) + attributes(path)
    if request == "readlink":
        return os.fsencode(os.readlink(path))
    if request in ("open", "opendir"):
        return bytes(16)
    if request in ("release", "releasedir", "flush"):
        return b""
    if request == "readdir":
        return listing(path, *struct.unpack_from("<8xQI", body))
    if request == "read":
        offset, size = struct.unpack_from("<8xQI", body)
        with open(path, "rb") as stream:
            return os.pread(stream.fileno(), size, offset)
    raise OSError(errno.ENODATA if request == "getxattr" else errno.ENOSYS, request)


def main(folder: str, mount_point: str, *stalled: str) -> None:
    device, paths = os.open("/dev/fuse", os.O_RDWR), ["", folder]
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    library = ctypes.CDLL(None, use_errno=True)
    if library.mount(b"stalling", os.fsencode(mount_point), b"fuse.stalling", 1, options.encode()):
        sys.exit(f"mount: {os.strerror(ctypes.get_errno())}")
    print("mounted", flush=True)
    while True:
        data = os.read(device, 1 << 20)
        _length, number, unique, node = HEADER.unpack_from(data)
        request = NAMES.get(number, "")
        if number in NEED_NO_ANSWER or request in stalled:
            continue
        try:
            error, reply = 0, answer(request, paths, node, data[HEADER.size :])
        except OSError as failure:
            error, reply = failure.errno or errno.EIO, b""
        os.write(device, struct.pack("<IiQ", 16 + len(reply), -error, unique) + reply)


if __name__ == "__main__":
    main(*sys.argv[1:])
