"""A capture as one file. It holds folders and regular files alone, which have no owner, no time and no right to run."""

from __future__ import annotations

import errno
import gzip
import io
import os
import posixpath
import stat
import tarfile
from contextlib import suppress
from typing import Mapping

from .._change import files as own_files
from .._formats.errors import Refused
from .._probe.fs import tap
from .._probe.fs.calls import O_PATH
from .._probe.fs.host import Host

CONTENTS = f"{tap.FOLDER}.txt"
_ONLY_A_PLACE = O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_TIME = 946_684_800  # of every member. tar warns of one in 1970


def with_its_list(files: Mapping[str, bytes]) -> dict[str, bytes]:
    rows = "".join(f"{len(data):>9}  {name}\n" for name, data in sorted(files.items()))
    head = (
        f"The files of this capture, with their sizes. {tap.INDEX} has the links, the owners and the other names.\n\n"
    )
    return {CONTENTS: (head + rows).encode(), **files}


def packed(files: Mapping[str, bytes]) -> bytes:
    members: dict[str, bytes | None] = {}
    for name, data in files.items():
        path = f"{tap.FOLDER}/{name}"
        members[path] = data
        while path := posixpath.dirname(path):
            members[path] = None
    stream = io.BytesIO()
    with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as archive:
        for path, content in sorted(members.items(), key=lambda member: member[0].split("/")):
            member = tarfile.TarInfo(path)
            member.type, member.mode = (tarfile.DIRTYPE, 0o755) if content is None else (tarfile.REGTYPE, 0o644)
            member.size, member.mtime = len(content or b""), _TIME
            archive.addfile(member, io.BytesIO(content or b""))
    return stream.getvalue()


def unpack_into(folder: str, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        own_files.make_folders(posixpath.dirname(f"{folder}/{name}"))
        with open(f"{folder}/{name}", "xb") as stream:
            stream.write(data)


class Destination:
    """Where an archive will lie. It is checked and held before the host is read."""

    def __init__(self, path: str) -> None:
        self._path = path
        folder, self._name = os.path.split(path)
        if self._name in ("", ".", "..", "-"):
            raise Refused(f"--output: {path!r} is no name for a file.")
        try:
            self._folder = _opened(os.path.abspath(folder))
        except OSError as error:
            raise Refused(f"{path} cannot be written: {error.strerror}.") from None

    def __enter__(self) -> Destination:
        with suppress(OSError):
            there = os.lstat(self._name, dir_fd=self._folder)
            if not stat.S_ISREG(there.st_mode) or there.st_uid != os.geteuid():
                os.close(self._folder)
                raise Refused(f"{self._path} is there already, and is no file of yours. Name another with --output.")
        return self

    def __exit__(self, *_error: object) -> None:
        os.close(self._folder)

    def write(self, data: bytes) -> None:
        """In one step, as a new file that only its owner can read. No link of that name is followed."""
        temporary = f".{tap.FOLDER}-{os.urandom(8).hex()}"
        try:
            with open(
                os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self._folder), "wb"
            ) as stream:
                stream.write(data)
            os.rename(temporary, self._name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
        except OSError as error:
            with suppress(OSError):
                os.unlink(temporary, dir_fd=self._folder)
            raise Refused(f"{self._path} cannot be written: {error.strerror}.") from None


def _opened(folder: str) -> int:
    """Root follows no link that an ordinary account could have made, nor one that is swapped in meanwhile."""
    host = Host()
    real = host.way(folder).real
    if os.geteuid() == 0 and any(
        host.movers(posixpath.dirname(link)) or os.lstat(link).st_uid for link in host.links_on_the_way(folder)
    ):
        raise PermissionError(errno.EACCES, "the way to it has a link that another account can alter")
    descriptor = os.open("/", _ONLY_A_PLACE)
    for name in filter(None, real.split("/")):
        above = descriptor
        try:
            descriptor = os.open(name, _ONLY_A_PLACE, dir_fd=above)
        finally:
            os.close(above)
    return descriptor
