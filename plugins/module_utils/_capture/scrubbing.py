"""From a recording to a capture that holds nothing private."""

from __future__ import annotations

import posixpath
import re
import stat
from typing import Iterable, Mapping, NamedTuple, cast

from .._advice.history import hiding
from .._model.plain import plain
from .._probe.fs import tap
from .._probe.fs.capture_index import Node
from .._probe.fs.rights import NOBODY
from .._probe.health.clock import Clock
from .._probe.health.log_sources import Answered
from .._probe.places.accounts import FIRST_PERSON, User
from .._probe.places.manager import Loaded
from .contents import Contents
from .kinds import logs, machine_files, records, settings
from .kinds.names import Names
from .kinds.relevance import Context, as_lines
from .seen import Seen

# The notes that say nothing but what the nodes, the files and the digests do. Any other is an answer to keep.
_NO_ANSWERS = (
    "passed", "glanced", "status", "wanted", "listed", "target", "writers", "private", "acl", "error", "closed",
    "reading", "ring", "strings", "user", "group", "digest", "costly",
)  # fmt: skip
_PUBLIC_NAME = re.compile(
    r"/sys/(?:bus/pci/|class/(?:kfd|drm)/|devices/(?:pci|virtual/kfd)|module/).*|(?:/usr)?/lib/modules/[^/]+|/proc/[0-9]+|"
    r"/var/lib/pacman/local/[^/]+|(?:/usr/lib(?:64|/[^/]+-linux-gnu)?|/opt/rocm[^/]*/lib)/lib[^/]*\.so[.0-9]*|"
    r"/(?:usr/lib|opt/rocm).*/TensileLibrary[^/]*"
)
_LONGEST_NAME, _LONGEST_PATH = 200, 900


class Scrubbed(NamedTuple):
    nodes: dict[str, Node]
    files: dict[str, bytes]  # by their names in the archive
    answers: dict[str, dict[str, object]]
    extras: object


def scrub(seen: Seen, extras: Mapping[str, object], hostname: str, remembered: Iterable[str]) -> Scrubbed:
    """`extras` are plain values to scrub alike. `remembered` has the texts of which a record may hold a digest."""
    names = Names()
    users = _hide_people(seen, names, hostname)
    context = Context(
        names, {posixpath.basename(path) for path in seen.looked_for | seen.last("passed", object).keys()}
    )
    _teach(seen, names)
    nodes = seen.nodes(names)
    for path in filter(_PUBLIC_NAME.fullmatch, nodes):
        is_the_systems = (
            path.startswith(("/sys/", "/proc/")) or nodes[path].uid == nodes[posixpath.dirname(path)].uid == 0
        )
        names.teach(posixpath.basename(path) if is_the_systems else "")
    answers = _answers(seen, context)
    kept_extras = records.own(context, dict(extras))
    contents = Contents(context, seen)
    # From here on, names are replaced.
    digests = _digests(seen, names, remembered)

    def in_a_record(text: str) -> str:
        return digests.get(text) or names(text)

    written = {**contents.written(in_a_record), **_account_files(seen, names, users)}
    scrubbed = Scrubbed({}, {}, {}, records.with_each_text(kept_extras, in_a_record))
    for path in sorted({*nodes, *written, "/etc"}):
        node = nodes.get(path) or Node(stat.S_IFDIR | 0o755 if path == "/etc" else Node().mode)
        name = names(path)
        if path in written:
            node = node._replace(
                file=_place_for(name, len(scrubbed.files)), size=_size(node, path, contents, written[path])
            )
            scrubbed.files[node.file or ""] = written[path]
        scrubbed.nodes[name] = node._replace(target=node.target and names(node.target))
    scrubbed.answers.update(cast("dict[str, dict[str, object]]", records.with_each_text(plain(answers), names)))
    return scrubbed


def _size(node: Node, path: str, contents: Contents, data: bytes) -> int:
    """A log is read by its size. Any other file keeps its own, which records and limits go by."""
    if path in ("/etc/passwd", "/etc/group") or contents.is_a_log(path):
        return len(data)
    return max(node.size, 0) or (contents.length_read(path) if contents.length_read(path) > 4096 else 0)


def _place_for(path: str, number: int) -> str:
    """Its own path, unless a file system or a terminal could mind that."""
    is_usual = path.isascii() and path.isprintable() and "\\" not in path and not path.startswith(f"/{tap.FOLDER}")
    fits = len(path) <= _LONGEST_PATH and max(map(len, path.split("/"))) <= _LONGEST_NAME
    return path[1:] if is_usual and fits else f"{tap.FOLDER}.d/{number}"


def _hide_people(seen: Seen, names: Names, hostname: str) -> list[User]:
    users = [user for user in seen.last("user", User).values() if user]
    for user in sorted(users, key=lambda user: user.uid):
        if user.uid >= FIRST_PERSON and user.uid != NOBODY:
            names.hide_account(user.name, user.home)
    of_services = {user.name for user in users if user.uid < FIRST_PERSON}
    for path in sorted({*seen.last("listed", object), *seen.last("passed", object)}):
        if posixpath.dirname(path) == "/home" and posixpath.basename(path) not in of_services:
            names.hide_account(posixpath.basename(path))
    names.hide_host(hostname)
    return users


def _teach(seen: Seen, names: Names) -> None:
    for path in seen.last("listed", object):
        folder, name = posixpath.split(path)
        if folder.endswith(".d"):
            names.keep_the_order_of(name)
        if name.endswith(".dist-info") and names.is_public(name.partition("-")[0]):
            names.teach(re.split("[-+]", name)[1] if "-" in name else "")
        if name.startswith("TensileLibrary"):
            names.teach(" ".join(word for word in name.split("_") if len(word) <= 5))
    names.teach(" ".join(str(user.uid) for user in seen.last("user", User).values() if user))


def _answers(seen: Seen, context: Context) -> dict[str, dict[str, object]]:
    answers = {question: seen.last(question, object) for question in seen.questions if question not in _NO_ANSWERS}
    for key, rows in seen.last("rpm", list).items():
        answers["rpm"][key] = machine_files.rpm_rows(context, rows, key)
    for key, loaded in seen.last("systemd", Loaded).items():
        values = ((name, settings.unit_value(context, name, value)) for name, value in loaded.lines)
        answers["systemd"][key] = loaded._replace(lines=[(name, value) for name, value in values if value is not None])
    for key, answered in seen.last("journal", Answered).items():
        lines = (line._replace(text=logs.message(context, line.text)) for line in answered.said)
        answers["journal"][key] = answered._replace(said=logs.within_limits([line for line in lines if line.text]))
    for key, clock in seen.last("clock", Clock).items():
        answers["clock"][key] = clock._replace(boot_id=clock.boot_id and clock.boot_id.split()[0])
    for key, name in seen.last("account", str).items():
        answers["account"][key] = context.names.account(name)
    context.names.teach(" ".join(use.pid for uses in seen.last("drm", list).values() for use in uses))
    context.names.teach(" ".join(seen.last("device", str).values()))
    return answers


def _digests(seen: Seen, names: Names, remembered: Iterable[str]) -> dict[str, str]:
    """For each digest that was made of the host as it is, the one that its replay will make."""
    found = {hiding.digest(text): hiding.digest(names(text)) for text in remembered}
    for made, parts in seen.last("digest", object).items():
        renamed = records.with_each_text(
            records.without_other_variables(parts), lambda text: found.get(text) or names(text)
        )
        found[made] = tap.digest(_in_the_same_order(parts, renamed))
        found[made[:32]] = found[made][:32]
    return found


def _in_the_same_order(parts: object, renamed: object) -> object:
    """A list of names that was sorted is sorted again."""
    if records.is_bare_tuple(parts) and records.is_bare_tuple(renamed):
        return tuple(map(_in_the_same_order, parts, renamed))
    is_of_names = isinstance(parts, list) and all(isinstance(part, str) for part in parts)
    if is_of_names and isinstance(parts, list) and isinstance(renamed, list) and parts == sorted(parts):
        return sorted(renamed)
    return renamed


def _account_files(seen: Seen, names: Names, users: list[User]) -> dict[str, bytes]:
    """With the accounts and groups that were looked up, wherever the host had them from."""
    named = {
        names(names.account(name)): gid for name, gid in seen.last("group", int).items() if name and gid is not None
    }
    members: dict[int, list[str]] = {gid: [] for gid in named.values()}
    passwd = []
    for user in users:
        name = names(names.account(user.name))
        passwd.append(f"{name}:x:{user.uid}:{user.gid}::{names(user.home)}:{names(user.shell)}")
        for gid in set(user.groups) - {user.gid}:
            members.setdefault(gid, []).append(name)
    unnamed = {str(gid): gid for gid in members.keys() - named.values()}
    group = [f"{name}:x:{gid}:{','.join(members[gid])}" for name, gid in {**named, **unnamed}.items()]
    return {"/etc/passwd": as_lines(passwd).encode(), "/etc/group": as_lines(group).encode()}
