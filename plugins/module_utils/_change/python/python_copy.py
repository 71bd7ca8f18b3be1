"""A copy of site-packages through which pip cannot reach the original, and what has changed in each since.

Files are hard links, since pip and uv replace a file and never write into it. There are two exceptions, and each
gets a stand-in: pip edits .pth files in place, and it deletes what lies behind a link to a folder.
All of this is done with the owner's rights.
"""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import suppress
from typing import Dict, Iterator, List, Mapping

from ..._formats.errors import Refused
from .. import permissions

Stamps = Dict[str, List[int]]  # by relative path, what tells that an entry has changed. They pass through JSON

_MAX_BEHIND_LINKS = 200_000
_BYTECODE = "__pycache__"


class Copy:
    def __init__(self, original: str, folder: str) -> None:
        self._original, self._folder = original, folder
        self._before = stamps(original)
        self._stand_ins: set[str] = set()
        self._links: dict[str, str] = {}  # those to folders, with their targets
        self._by_pip: set[str] = set()
        self._behind_links = 0
        self._copy_folder(".")
        self._as_made = dict(_entries(folder))

    def restore_links(self) -> dict[str, str]:
        """Once pip is done, a link that it has not touched is a link again. Returns the others, with their targets."""
        self._by_pip = self._touched()
        self._stand_ins -= {folder for path in self._by_pip for folder in _with_parents(path)}
        for path in self._links.keys() & self._stand_ins:
            shutil.rmtree(f"{self._folder}/{path}")
            os.symlink(self._links[path], f"{self._folder}/{path}")
        return {path: target for path, target in self._links.items() if path not in self._stand_ins}

    def finish(self) -> Stamps:
        """Makes it ready to take the original's place. Whatever differs from the result is then to be carried over."""
        now = stamps(self._original)
        by_others = {path for path in {*now, *self._before} if now.get(path) != self._before.get(path)}
        by_both = sorted(by_others & self._by_pip)
        if by_both:
            raise Refused(f"Someone changed {self._original}/{by_both[0]} meanwhile, which the install changes too.")
        self._share_what_is_new()
        for path in sorted(by_others - now.keys(), reverse=True):
            with suppress(OSError):  # pip has put something into that folder
                (os.rmdir if stat.S_ISDIR(self._before[path][0]) else os.unlink)(f"{self._folder}/{path}")
        return {path: stamp for path, stamp in self._before.items() if path not in self._stand_ins}

    def _copy_folder(self, folder: str) -> None:
        source, copy = f"{self._original}/{folder}", os.path.normpath(f"{self._folder}/{folder}")
        access = permissions.of(source)
        if access.status.st_uid != os.geteuid() and not os.access(source, os.W_OK, effective_ids=True):
            raise Refused(
                f"{os.path.normpath(source)} is another account's, and is closed to the environment's owner. "
                "Give it to the owner, or let its group write it."
            )
        os.mkdir(copy, 0o700)
        for entry in list(os.scandir(source)):
            path = os.path.normpath(f"{folder}/{entry.name}")
            if entry.is_dir(follow_symlinks=False):
                self._copy_folder(path)
            elif os.path.isdir(entry.path):
                self._stand_ins.add(path)
                self._links[path] = os.path.realpath(entry.path)
                self._mirror(self._links[path], f"{copy}/{entry.name}", ())
            elif folder == "." and path.endswith(".pth") and os.path.isfile(entry.path):
                self._stand_ins.add(path)
                copy_file(entry.path, f"{copy}/{entry.name}")
            elif not link_file(entry.path, f"{copy}/{entry.name}"):
                self._stand_ins.add(path)
        permissions.copy(access, copy)

    def _mirror(self, source: str, copy: str, above: tuple[str, ...]) -> None:
        """Real folders that hold a link to each file, so that pip deletes only those links."""
        os.mkdir(copy)
        for entry in [entry for entry in os.scandir(source) if entry.name != _BYTECODE]:
            self._behind_links += 1
            if self._behind_links > _MAX_BEHIND_LINKS:
                raise Refused(f"Links in {self._original} lead to more than {_MAX_BEHIND_LINKS} files, as in {source}.")
            if not os.path.isdir(entry.path):
                os.symlink(entry.path, f"{copy}/{entry.name}")
            elif (real := os.path.realpath(entry.path)) not in (*above, source):
                self._mirror(real, f"{copy}/{entry.name}", (*above, source))

    def _touched(self) -> set[str]:
        """By pip. A hard link also shows what is written to the original, so of those only the inode counts."""
        now = dict(_entries(self._folder))
        touched = now.keys() ^ self._as_made.keys()
        for path in now.keys() & self._as_made.keys():
            was, status = self._as_made[path], now[path]
            is_shared = was.st_nlink > 1 or stat.S_ISDIR(was.st_mode)
            if was.st_ino != status.st_ino or (not is_shared and _stamp(was) != _stamp(status)):
                touched.add(path)
        return {path for path in touched if _BYTECODE not in path.split("/")}

    def _share_what_is_new(self) -> None:
        """A folder that pip made again is as the old one was. Anything else is as open as the folder that it lies in."""
        folders: dict[str, permissions.Access] = {}
        for path, status in _entries(self._folder):
            copy, was = f"{self._folder}/{path}", self._as_made.get(path)
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder and path not in self._links and os.path.isdir(f"{self._original}/{path}"):
                permissions.copy(permissions.of(f"{self._original}/{path}"), copy)
            elif is_folder or (stat.S_ISREG(status.st_mode) and _is_new(was, status)):
                permissions.inherit(folders[os.path.dirname(path) or "."], copy)
            if is_folder:
                folders[path] = permissions.of(copy)


def stamps(folder: str) -> Stamps:
    """Bytecode is left out: any import may write it, and Python makes it again."""
    return {path: _stamp(status) for path, status in _entries(folder) if _BYTECODE not in path.split("/")}


def carry_over(old: str, new: str, expected: Mapping[str, object]) -> None:
    """Move what was saved in the old folder meanwhile, and what had a stand-in, into the new one. It can be repeated."""
    for path in (path for path, stamp in stamps(old).items() if stamp != expected.get(path)):
        is_folder = stat.S_ISDIR(os.lstat(f"{old}/{path}").st_mode)
        for folder in reversed(list(_with_parents(path if is_folder else os.path.dirname(path)))):
            if folder == path or not os.path.isdir(f"{new}/{folder}"):
                os.makedirs(f"{new}/{folder}", exist_ok=True)
                permissions.copy(permissions.of(f"{old}/{folder}"), f"{new}/{folder}")
        if not is_folder:
            os.replace(f"{old}/{path}", f"{new}/{path}")


def clone(source: str, target: str) -> None:
    """With no stand-ins."""
    os.mkdir(target, 0o700)
    for entry in list(os.scandir(source)):
        (clone if entry.is_dir(follow_symlinks=False) else link_file)(entry.path, f"{target}/{entry.name}")
    permissions.copy(permissions.of(source), target)


def link_file(source: str, target: str) -> bool:
    """False where it had to be copied: it is another account's, or the file system has no hard links."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        if os.path.islink(source):
            os.symlink(os.readlink(source), target)
        else:
            copy_file(source, target)
        return False
    return True


def copy_file(source: str, target: str) -> None:
    """Not by copy2, which would make another account's set-id file the owner's."""
    shutil.copyfile(source, target)
    status = os.stat(source)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    with suppress(PermissionError):  # another account's group; the file itself comes back after the swap
        permissions.copy(permissions.of(source), target)


def _entries(top: str) -> Iterator[tuple[str, os.stat_result]]:
    """Each folder comes before what it holds. Links are not followed."""
    pending = ["."]
    while pending:
        path = pending.pop()
        with suppress(FileNotFoundError):  # its owner is at work in it
            status = os.lstat(f"{top}/{path}")
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                pending += [name if path == "." else f"{path}/{name}" for name in os.listdir(f"{top}/{path}")]


def _stamp(status: os.stat_result) -> list[int]:
    content = [] if stat.S_ISDIR(status.st_mode) else [status.st_size, status.st_mtime_ns]
    return [status.st_mode, status.st_gid, *content]


def _is_new(was: os.stat_result | None, status: os.stat_result) -> bool:
    return was is None or was.st_ino != status.st_ino


def _with_parents(path: str) -> Iterator[str]:
    while path:
        yield path
        path = os.path.dirname(path)
