"""From a recording's notes to the paths that a replay needs. What a search only walked past is left out."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from typing import Dict, Iterable, Iterator, Mapping, TypeVar, cast

from .._probe.fs import rights
from .._probe.fs.capture_index import Node
from .._probe.fs.host import MAX_TEXT_BYTES
from .._probe.fs.recording import Note, Reading
from .kinds.machine_files import is_gpu_package
from .kinds.names import Names
from .kinds.relevance import GPU_WORD

_Answer = TypeVar("_Answer")
_OF_A_PROCESS = re.compile(r"/proc/[0-9]+(?=/|$)")
_ALWAYS_LISTED = re.compile(
    r"/sys/.*|/dev/dri/.*|(?:/usr)?/lib/modules/[^/]+|/run/(?:user/[0-9]+/)?(?:crun|runc)/[^/]+"
)
_SOURCE = re.compile(r".*\.(?:py[ci]?|h|hpp|inc|cuh|cmake|txt|md|html|gz|mo|png)")
_FOLDER, _FILE, _LINK = stat.S_IFDIR | 0o755, stat.S_IFREG | 0o644, stat.S_IFLNK | 0o777


class Seen:
    def __init__(self, notes: Iterable[Note]) -> None:
        self._notes: dict[str, dict[str, list[object]]] = {}
        for question, key, answer in notes:
            self._notes.setdefault(question, {}).setdefault(key, []).append(answer)
        self.readings = self.every("reading", Reading)

    @property
    def questions(self) -> list[str]:
        return list(self._notes)

    def every(self, question: str, _kind: type[_Answer]) -> dict[str, list[_Answer]]:
        return cast(Dict[str, "list[_Answer]"], self._notes.get(question, {}))

    def last(self, question: str, kind: type[_Answer]) -> dict[str, _Answer]:
        return {key: answers[-1] for key, answers in self.every(question, kind).items()}

    def _keys(self, *questions: str) -> set[str]:
        return {key for question in questions for key in self._notes.get(question, ())}

    @property
    def looked_for(self) -> set[str]:
        return self._keys("wanted", "status", "reading", "ring", "target", "error", "closed", "acl")

    def nodes(self, names: Names) -> dict[str, Node]:
        """Under their real names."""
        listed, passed = self._keys("listed"), self._keys("passed")
        kept = self.looked_for | (passed - listed) | self._exceptions(listed)
        kept |= {path for path in listed - kept if _is_worth_listing(path, names)}
        kept |= _one_of_each_folder(listed, kept)
        read = {
            found[0] for found in map(_OF_A_PROCESS.match, self._keys("reading", "closed") | self._refused()) if found
        }
        targets = self.last("target", str)
        kept = {path for path in kept if _is_of_interest(path, read, targets)}
        folders = {folder for path in kept for folder in _above(path)}
        nodes = {path: Node(_FOLDER if path in folders else _FILE) for path in sorted({"/", *kept, *folders})}
        for path, fields in self._fields():
            if path in nodes:
                nodes[path] = nodes[path]._replace(**fields)  # type: ignore[arg-type]
        return nodes

    def _refused(self) -> set[str]:
        return {
            path for path, errors in self.every("error", tuple).items() if any(call == "file" for call, _code in errors)
        }

    def _exceptions(self, listed: set[str]) -> set[str]:
        """In each folder, the first name that more can write than the folder's owner."""
        statuses = {**self.last("glanced", os.stat_result), **self.last("passed", os.stat_result)}
        first: dict[str, str] = {}
        for path in sorted(listed & statuses.keys()):
            own, above = statuses[path], statuses.get(posixpath.dirname(path))
            is_open = own.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not stat.S_ISLNK(own.st_mode)
            if is_open or (above and own.st_uid != above.st_uid):
                first.setdefault(posixpath.dirname(path), path)
        return set(first.values())

    def _fields(self) -> Iterator[tuple[str, Mapping[str, object]]]:
        """A size and a time are kept only where a probe, with its rights there, was given them."""
        yield from (
            (path, {"mode": mode}) for path, modes in self.every("listed", int).items() for mode in modes if mode
        )
        yield from ((path, {"mode": _LINK, "target": target}) for path, target in self.last("target", str).items())
        for question in ("passed", "glanced", "status"):
            for path, status in self.last(question, os.stat_result).items():
                yield path, {"mode": status.st_mode, "uid": status.st_uid, "gid": status.st_gid}
                if question != "passed":
                    yield path, {"size": status.st_size, "mtime_ns": status.st_mtime_ns, "ctime": int(status.st_ctime)}
        yield from (
            (path, {"writers": rights.listed(writers)})
            for path, writers in self.last("writers", frozenset).items()
            if writers
        )
        # What is left of a file that a reader gave up on is cheap to read. As one that is too large, it stays unread.
        yield from ((path, {"size": MAX_TEXT_BYTES + 1}) for path in self._keys("costly"))
        yield from ((path, {"is_private": answer}) for path, answer in self.last("private", bool).items())
        yield from ((path, {"acl": entries}) for path, entries in self.last("acl", list).items() if entries)
        yield from ((path, {"errors": dict(errors)}) for path, errors in self.every("error", tuple).items())
        yield from ((path, {"closed_to": sorted(set(calls))}) for path, calls in self.every("closed", str).items())


def _above(path: str) -> Iterable[str]:
    while path.strip("/"):
        path = posixpath.dirname(path)
        yield path


def _is_worth_listing(path: str, names: Names) -> bool:
    """For a name that was only listed. It may count all the same, as a package's or a Tensile file's does."""
    folder, name = posixpath.split(path)
    if folder == "/var/lib/pacman/local":
        return is_gpu_package(name.rsplit("-", 2)[0])
    if _ALWAYS_LISTED.fullmatch(path) or (GPU_WORD.search(name) and not _SOURCE.fullmatch(name)):
        return True
    if name.endswith((".dist-info", ".egg-info", ".egg-link")):
        return names.is_public(name.partition("-")[0])
    return not path.startswith(("/home/", "/root/", "/proc/")) and not _SOURCE.fullmatch(name) and names.is_public(name)


def _one_of_each_folder(listed: set[str], kept: set[str]) -> set[str]:
    """A folder that is kept does not turn empty."""
    filled = {folder for path in kept for folder in _above(path)}
    first = {posixpath.dirname(path): path for path in sorted(listed, reverse=True)}
    return {path for folder, path in first.items() if folder in kept and folder not in filled}


def _is_of_interest(path: str, read: set[str], targets: dict[str, str]) -> bool:
    """Every process is asked for its program and its open files. Only those that have to do with a GPU stay."""
    process = _OF_A_PROCESS.match(path)
    if not process:
        return True
    is_an_open_file = path.startswith(f"{process[0]}/fd/")
    return process[0] in read and (not is_an_open_file or targets.get(path, "").startswith(("/dev/kfd", "/dev/dri/")))
