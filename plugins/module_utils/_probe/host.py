"""The one way to read a host's files. Paths are as the host sees them, wherever its root is mounted."""

from __future__ import annotations

import errno
import fnmatch
import os
import posixpath
import stat
from contextlib import contextmanager
from typing import BinaryIO, Iterator, NamedTuple

from .._formats.errors import FormatError, Refused

MAX_TEXT_BYTES = 4 << 20
_MAX_LINKS = 40
_ABSENT = (FileNotFoundError, NotADirectoryError)


class Problem(NamedTuple):
    reason: str
    expected: bool  # a place that is often closed to ordinary users, or holds other people's files


class Host:
    def __init__(self, root: str = "/") -> None:
        self.root = os.path.realpath(root)
        if not os.path.isdir(self.root):
            raise Refused(f"root: {root} is not a directory")
        self.live = self.root == "/"
        self.problems: dict[str, Problem] = {}
        self._folders: dict[str, str] = {}

    @contextmanager
    def guard(self, path: str, private: bool = False) -> Iterator[None]:
        """A failure inside costs one recorded problem. A file that is simply absent costs none."""
        try:
            yield
        except _ABSENT:
            pass
        except OSError as error:
            expected = private and isinstance(error, PermissionError)
            culprit = error.filename if error.errno == errno.ELOOP and error.filename else path
            self.problems.setdefault(culprit, Problem(error.strerror or str(error), expected))
        except FormatError as error:
            self.problems.setdefault(path, Problem(str(error), False))

    def absolute(self, typed: str) -> str:
        """A path as a user typed it. The inspecting machine's variables and folder mean nothing inside a root."""
        if self.live:
            return os.path.abspath(os.path.expanduser(os.path.expandvars(typed)))
        return posixpath.normpath(posixpath.join("/", typed))

    def local(self, path: str) -> str:
        """The path on this machine, with every link followed inside the root."""
        return self._outside(self._resolve(path))

    def real(self, path: str) -> str | None:
        """Where a path ends after its links. None when nothing is there."""
        with self.guard(path, private=True):
            return self._resolve(path)
        return None

    def stat(self, path: str) -> os.stat_result | None:
        with self.guard(path, private=True):
            return os.lstat(self.local(path))
        return None

    def exists(self, path: str) -> bool:
        return self.real(path) is not None

    def is_dir(self, path: str) -> bool:
        status = self.stat(path)
        return bool(status and stat.S_ISDIR(status.st_mode))

    def is_protected(self, path: str) -> bool:
        """Whether no ordinary user, other than the one who asks, can change what a real path holds."""
        parts = path.split("/")
        statuses = filter(None, (self.stat("/".join(parts[:end])) for end in range(2, len(parts) + 1)))
        return all(each.st_uid in (0, os.getuid()) and not each.st_mode & stat.S_IWOTH for each in statuses)

    def link_target(self, path: str) -> str | None:
        folder, name = posixpath.split(path)
        try:
            return os.readlink(posixpath.join(self.local(folder), name))
        except OSError:
            return None

    def open(self, path: str) -> BinaryIO:
        local = self.local(path)
        if not stat.S_ISREG(os.lstat(local).st_mode):
            raise FormatError("not a regular file")
        return os.fdopen(os.open(local, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb")

    def read_bytes(self, path: str, limit: int = MAX_TEXT_BYTES) -> bytes:
        with self.open(path) as stream:
            # Files in /sys and /proc do not know their size, and asking for `limit` at once would allocate it.
            chunks = [stream.read(min(limit + 1, max(4096, os.fstat(stream.fileno()).st_size + 1)))]
            size = len(chunks[0])
            while chunks[-1] and size <= limit:
                chunks.append(stream.read(1 << 16))
                size += len(chunks[-1])
        if size > limit:
            raise FormatError(f"larger than the limit of {limit} bytes")
        return b"".join(filter(None, chunks))

    def read(self, path: str, limit: int = MAX_TEXT_BYTES, private: bool = False) -> str | None:
        with self.guard(path, private):
            if self._resolve(path) == "/dev/null":
                return ""
            return self.read_bytes(path, limit).decode(errors="replace")
        return None

    def line(self, path: str) -> str | None:
        text = self.read(path)
        return None if text is None else text.strip()

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        with os.scandir(self.local(folder)) as found:
            return sorted(found, key=lambda entry: entry.name)

    def names(self, folder: str, private: bool = False) -> list[str]:
        with self.guard(folder, private):
            return sorted(os.listdir(self.local(folder)))
        return []

    def glob(self, *patterns: str, private: bool = False) -> list[str]:
        """Matches, in the order of the patterns. A wildcard in the last part also matches dangling links."""
        found = []
        for pattern in patterns:
            paths, parts = [""], pattern.strip("/").split("/")
            for part in parts:
                if "*" in part or "?" in part:
                    paths = [
                        f"{path}/{name}"
                        for path in paths
                        for name in fnmatch.filter(self.names(path or "/", private), part)
                        if not name.startswith(".")
                    ]
                else:
                    paths = [f"{path}/{part}" for path in paths]
            found += paths if "*" in parts[-1] else [path for path in paths if self.exists(path)]
        return found

    def first(self, *patterns: str) -> str | None:
        return next((path for pattern in patterns for path in self.glob(pattern) if self.exists(path)), None)

    def drop_ins(self, folders: tuple[str, ...], pattern: str) -> list[str]:
        """Files in name order, where one in an earlier folder hides its namesakes, as kmod and systemd have it."""
        paths = self.glob(*(f"{folder}/{pattern}" for folder in reversed(folders)))
        by_name = {posixpath.basename(path): path for path in paths}
        return [by_name[name] for name in sorted(by_name)]

    def _outside(self, path: str) -> str:
        return path if self.live else self.root + path

    def _resolve(self, path: str) -> str:
        if "\0" in path:
            raise FileNotFoundError(path)
        folder, name = posixpath.split(path)
        if folder not in self._folders:
            self._folders[folder] = self._walk("", folder)
        return self._walk(self._folders[folder], name) or "/"

    def _walk(self, done: str, path: str) -> str:
        pending, links = path.split("/")[::-1], []
        while pending:
            part = pending.pop()
            if part == "..":
                done = done.rpartition("/")[0]
            elif part not in ("", "."):
                candidate = f"{done}/{part}"
                if candidate == "/dev" and pending == ["null"]:
                    return "/dev/null"  # a masked file, even in an image with an empty /dev
                if not stat.S_ISLNK(os.lstat(self._outside(candidate)).st_mode):
                    done = candidate
                    continue
                links.append(candidate)
                if len(links) > _MAX_LINKS:
                    raise OSError(errno.ELOOP, "a loop of symbolic links", min(links[-8:]))
                target = os.readlink(self._outside(candidate))
                done = "" if target.startswith("/") else done
                pending += target.split("/")[::-1]
        return done
