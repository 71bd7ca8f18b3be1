"""Chooses the install that /opt/rocm leads to."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Iterator, NamedTuple

from ..._formats.errors import Refused
from ..._model.managed import MARK
from ..._model.state import Link
from ..._probe.fs.host import Host
from ..changes import Changes, Result
from .therock_links import mend, registry

LINK = "/opt/rocm"
_ALTERNATIVES = "/etc/alternatives/"


class _Program(NamedTuple):
    link: str
    group: str
    target: str
    inside: str  # the target's path below its release


def point(changes: Changes, target: str) -> Result:
    if target.startswith(f"{LINK}/"):
        mend(changes)
        changes.host = Host(changes.host.root)  # links may have come
    host = changes.host
    if not host.is_dir(target) and not changes.check_mode:
        raise Refused(f"{target} is not installed, so {LINK} cannot point to it.")
    if target.startswith(f"{LINK}/"):
        links = {
            link: re.sub(r"^/opt/rocm/core-[0-9.]+", target, host.real(link) or "") for link in host.glob(f"{LINK}/*")
        }
    elif host.is_dir(LINK) and not host.link_target(LINK):
        raise Refused(f"{LINK} is a real directory, and is never replaced by a link. Move it away first.")
    else:
        links = {LINK: target}
    for link, wanted in links.items():
        name, current = _alternative(changes, link, wanted), host.real(link)
        if current != wanted and (name or link == LINK):
            if current:  # a running program loads more files by this way
                changes.require_idle(f"pointing {LINK} to {target}")
            _choose(changes, link, name, wanted, current)
    _point_programs(changes, target)
    if not changes.check_mode and changes.which("ldconfig"):  # the loader's cache has the names of the last release
        changes.run("ldconfig")
    return changes.result()


def _point_programs(changes: Changes, target: str) -> None:
    with changes.shown_as_one():
        for program in _programs(changes):
            wanted = f"{target}/{program.inside}"
            if program.target != wanted and wanted in registry(changes, program.group):
                changes.require_idle(f"pointing {program.link} to {target}")
                _choose(changes, program.link, program.group, wanted, program.target)


def keep_in_place(changes: Changes) -> None:
    """A newer release's packages would take the links over as they are installed."""
    chosen = [(each.link, each.group, each.target) for each in _programs(changes)]
    for link in [LINK] if changes.host.link_target(LINK) else changes.host.glob(f"{LINK}/*"):
        current = changes.host.real(link)
        name = _alternative(changes, link, current) if current else None
        if current and name:
            chosen.append((link, name, current))
    for link, group, target in chosen:
        if registry(changes, group)[:1] == ["auto"]:
            _choose(changes, link, group, target, target)


def _programs(changes: Changes) -> Iterator[_Program]:
    """AMD's packages offer hipcc and others in /usr/bin, each as an alternative of its own."""
    host = changes.host
    for group in host.names(_ALTERNATIVES.rstrip("/")):
        target, link = host.link_target(_ALTERNATIVES + group) or "", f"/usr/bin/{group}"
        in_a_release = re.fullmatch(r"/opt/rocm(?:/core)?-[0-9.]+/(.+)", target)
        if in_a_release and host.link_target(link) == _ALTERNATIVES + group:
            yield _Program(link, group, target, in_a_release[1])


def _choose(changes: Changes, link: str, alternative: str | None, wanted: str, current: str | None) -> None:
    if wanted == current:
        changes.describe(link, f"stays at {wanted}, whichever release is installed")
    else:
        changes.note(link, f"{current or ''}\n", f"{wanted}\n")
    if changes.check_mode:
        return
    if link not in changes.state.link:
        previous = current if alternative else changes.host.link_target(link)
        manual = registry(changes, alternative)[:1] == ["manual"]
        with changes.recording() as state:
            state.link[link] = Link(alternative, previous, manual)
    if alternative:
        changes.run("update-alternatives", "--set", alternative, wanted)
    else:
        _replace_link(changes, wanted)


def restore(changes: Changes) -> Result:
    if changes.state.link:
        changes.require_idle(f"putting {LINK} back")
    for link, (name, previous, manual) in changes.state.link.items():
        if changes.note(link, f"{changes.host.real(link) or ''}\n", f"{previous or ''}\n"):
            if name and manual and previous and previous in registry(changes, name):
                changes.run("update-alternatives", "--set", name, previous)
            elif name:
                with suppress(Refused):  # the group went with its last package
                    changes.run("update-alternatives", "--auto", name)
            elif changes.host.link_target(LINK):
                _replace_link(
                    changes, previous if previous and changes.host.exists(os.path.join("/opt", previous)) else None
                )
            with changes.recording() as state:
                del state.link[link]
    return changes.result()


def clear(changes: Changes) -> Result:
    """TheRock's packages would unpack through the link into a classic tree."""
    target = changes.host.link_target(LINK)
    if target and changes.note(LINK, f"{target}\n", ""):
        _replace_link(changes, None)
        with changes.recording() as state:
            state.link.pop(LINK, None)
    return changes.result()


def _alternative(changes: Changes, link: str, wanted: str) -> str | None:
    """The alternatives group behind a link, if it offers the wanted path."""
    target = changes.host.link_target(link) or ""
    if target.startswith(_ALTERNATIVES):
        name = target[len(_ALTERNATIVES) :]
    elif link == LINK and not target:
        name = "rocm"
    else:
        return None
    return name if wanted in registry(changes, name) else None


def _replace_link(changes: Changes, target: str | None) -> None:
    with changes.inside(changes.host.way("/opt")) as folder:
        link, temporary = os.path.join(folder, "rocm"), os.path.join(folder, f".rocm.{MARK}~")
        if target is None:
            os.unlink(link)
            return
        with suppress(FileNotFoundError):
            os.unlink(temporary)
        os.symlink(target, temporary)
        os.replace(temporary, link)
