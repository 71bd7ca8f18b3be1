"""Reads a folder or an archive as a stream of members. No member's name is ever used as a path to write to."""

from __future__ import annotations

import functools
import io
import os
import posixpath
import shutil
import stat
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from ..module_utils._formats.errors import Refused

_AR = b"!<arch>\n"
_TRAILER_BYTES = 1 << 20


class Member(NamedTuple):
    name: str
    size: int
    link: str | None  # what a link leads to, from the top of the archive
    open: Callable[[], IO[bytes] | None]


def members(path: Path) -> Iterator[Member]:
    """Files and links. One that would land outside the archive's top is refused."""
    for member in _folder(path) if path.is_dir() else _archive(path):
        if member.name.startswith("/") or ".." in member.name.split("/"):
            raise Refused(f"its member {member.name!r} leads outside the archive")
        link = posixpath.normpath(member.link) if member.link is not None else None
        if link is not None and (link.startswith("/") or link.split("/")[0] == ".."):
            raise Refused(f"its link {member.name!r} leads outside the archive")
        yield member._replace(name=posixpath.normpath(member.name), link=link)


def _symlink(name: str, target: str) -> Member:
    return Member(name, 0, posixpath.join(posixpath.dirname(name), target), lambda: None)


def _folder(top: Path) -> Iterator[Member]:
    for folder, _folders, names in os.walk(top):
        for path in (Path(folder, name) for name in sorted(names)):
            name = path.relative_to(top).as_posix()
            if path.is_symlink():
                yield Member(name, 0, os.path.relpath(path.resolve(), top.resolve()), lambda: None)
            elif path.is_file():
                yield Member(name, path.stat().st_size, None, functools.partial(io.FileIO, path))


def _archive(path: Path) -> Iterator[Member]:
    with path.open("rb") as stream:
        head = stream.read(8)
    if head == _AR:
        yield from _deb(path)
    elif head.startswith(b"PK"):
        yield from _zip(path)
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            yield from _tar(archive)
            # tarfile takes a cut between two members for the end. The decompressor notices, at its own end.
            if archive.fileobj:
                archive.fileobj.read(_TRAILER_BYTES)
    else:
        yield from _through_bsdtar(path)


def _zip(path: Path) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            name = entry.filename.replace("\\", "/")  # as some Windows tools write them
            if stat.S_ISLNK(entry.external_attr >> 16):
                with archive.open(entry) as stream:
                    yield _symlink(name, stream.read(4096).decode(errors="replace"))
            else:
                yield Member(name, entry.file_size, None, functools.partial(archive.open, entry))


def _tar(archive: tarfile.TarFile) -> Iterator[Member]:
    for entry in archive:
        if entry.issym():
            yield _symlink(entry.name, entry.linkname)
        elif entry.islnk():
            yield Member(entry.name, 0, entry.linkname, lambda: None)
        else:
            yield Member(entry.name, entry.size, None, functools.partial(archive.extractfile, entry))


def _deb(path: Path) -> Iterator[Member]:
    with path.open("rb") as stream, tempfile.NamedTemporaryFile() as data:
        stream.seek(len(_AR))
        while len(header := stream.read(60)) == 60:
            size = int(header[48:58])
            if header.startswith(b"data.tar"):
                shutil.copyfileobj(stream, data)
                data.truncate(size)
                data.flush()
                yield from _archive(Path(data.name))
                return
            stream.seek(max(0, size + size % 2), os.SEEK_CUR)
    raise Refused("it has no data.tar")


def _through_bsdtar(path: Path) -> Iterator[Member]:
    """7z, rpm and anything in zstd. bsdtar only rewrites them as a tar stream, with their names untouched."""
    if not shutil.which("bsdtar"):
        raise Refused(
            "it is no tar, zip or deb. For 7z, rpm and zstd, install bsdtar (libarchive-tools) on the controller"
        )
    command = ["bsdtar", "--absolute-paths", "--format=pax", "-cf", "-", f"@{path.resolve()}"]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            with tarfile.open(fileobj=process.stdout, mode="r|") as archive:
                yield from _tar(archive)
        except tarfile.ReadError:
            if not process.wait():
                raise
        except BaseException:
            process.kill()
            raise
        process.communicate()
        if process.returncode:
            errors.seek(0)
            raise Refused(f"bsdtar cannot read it: {errors.read(300).decode(errors='replace').strip()}")
