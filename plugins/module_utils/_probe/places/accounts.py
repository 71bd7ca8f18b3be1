"""Accounts, and whether they may open the GPU's device files."""

from __future__ import annotations

import errno
import grp
import os
import pwd
import signal
import stat
import time
from functools import lru_cache
from typing import NamedTuple

from ..._model.gpus import KFD, Gpu
from ..._model.places import Device, Group
from ..fs import rights, tap
from ..fs.host import Host

_READ_WRITE, _ENTER = 6, 1
_DEEPEST_HOME = 4
FIRST_PERSON = 1000


class User(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str
    shell: str

    @property
    def own_rights(self) -> rights.Rights:
        return rights.Rights(self.uid, self.gid, tuple(self.groups))

    @property
    def is_a_services(self) -> bool:
        return 0 < self.uid < FIRST_PERSON or self.shell.endswith(("/nologin", "/false"))


class _Table(NamedTuple):
    """passwd or group, under a root other than /."""

    by_name: dict[str, list[str]]
    names: dict[int, str]  # by number
    listing: dict[str, list[int]]  # by account, the groups that list it


def connecting_user() -> str:
    """The account that Ansible logged in as, before any `become`."""
    if os.getuid() == 0:
        for variable in ("SUDO_USER", "DOAS_USER"):
            if os.environ.get(variable):
                return os.environ[variable]
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "root"


def find_user(host: Host, name: str) -> User | None:
    user = _user_named(host, name)
    tap.note("user", name, user)
    return user


def _user_named(host: Host, name: str) -> User | None:
    if host.live:  # through NSS, so that directory accounts count
        try:
            entry = pwd.getpwnam(name)
        except (KeyError, ValueError):
            return None
        return User(name, entry.pw_uid, entry.pw_gid, os.getgrouplist(name, entry.pw_gid), entry.pw_dir, entry.pw_shell)
    row = _table(host, "/etc/passwd", 7).by_name.get(name)
    if row is None or not row[3].isdecimal():
        return None
    groups = _table(host, "/etc/group", 4).listing.get(name, [])
    return User(name, int(row[2]), int(row[3]), [int(row[3]), *groups], row[5], row[6])


def find_by_id(host: Host, uid: int) -> User | None:
    if not host.live:
        name = _table(host, "/etc/passwd", 7).names.get(uid)
        return None if name is None else find_user(host, name)
    try:
        return find_user(host, pwd.getpwuid(uid).pw_name)
    except (KeyError, OverflowError):
        return None


def find_group(host: Host, name: str) -> int | None:
    if name.isdecimal():
        return int(name[:10])
    gid = _group_named(host, name)
    tap.note("group", name, gid)
    return gid


def _group_named(host: Host, name: str) -> int | None:
    if not host.live:
        row = _table(host, "/etc/group", 4).by_name.get(name)
        return int(row[2]) if row else None
    try:
        return grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        return None


def at_home_in(host: Host, path: str) -> User | None:
    """The account in whose home a path lies, if the home bears its name."""
    parts = path.split("/")
    for depth in range(2, min(len(parts), _DEEPEST_HOME + 2)):
        user = find_user(host, parts[depth - 1])
        if user and user.home.rstrip("/") == "/".join(parts[:depth]) and not user.is_a_services:
            return user
    return None


def with_homes(host: Host, known: list[User]) -> list[User]:
    """These, and whoever has a folder in /home. A directory service need not list its accounts."""
    found = [*known, *filter(None, (find_user(host, name) for name in host.names("/home")))]
    return list({user.name: user for user in found if not user.is_a_services}.values())


def device_paths(gpus: list[Gpu]) -> list[str]:
    paths = [path for gpu in gpus for path in gpu.render_nodes]
    return [KFD, *paths] if paths else []


def devices(host: Host, gpus: list[Gpu]) -> list[Device]:
    return [device(host, path) for path in device_paths(gpus)]


def denied(host: Host, paths: list[str], user: User) -> list[str]:
    return [path for path in paths if not _may(host, path, user, _READ_WRITE)]


def group(host: Host, name: str, paths: list[str]) -> Group:
    """As it is for a member who is in no other group."""
    gid = find_group(host, name)
    member = User(name, rights.NOBODY, gid or 0, [gid or 0], "/", "")
    return Group(name, gid, [] if gid is None else denied(host, paths, member))


def closed_folder(host: Host, path: str, user: User) -> str | None:
    """The first folder on the way to a path that an account may not enter."""
    parts = path.split("/")
    folders = ("/".join(parts[:depth]) for depth in range(2, len(parts)))
    return next((folder for folder in folders if not _may(host, folder, user, _ENTER)), None)


def _table(host: Host, path: str, columns: int) -> _Table:
    """It is asked once for each account, so it is read only when it has changed."""
    status = host.stat(path)
    return _read_table(host, path, columns, status and (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _read_table(host: Host, path: str, columns: int, _version: object) -> _Table:
    table = _Table({}, {}, {})
    for row in (line.split(":") for line in (host.read(path) or "").split("\n")):
        if len(row) == columns and row[2].isdecimal() and len(row[2]) < 11:
            table.by_name.setdefault(row[0], row)
            table.names.setdefault(int(row[2]), row[0])
            for member in row[3].split(","):
                table.listing.setdefault(member, []).append(int(row[2]))
    return table


def group_name(host: Host, gid: int) -> str | None:
    name = _name_of_group(host, gid)
    tap.note("group", name or "", gid)
    return name


def _name_of_group(host: Host, gid: int) -> str | None:
    if not host.live:
        return _table(host, "/etc/group", 4).names.get(gid)
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return None


def device(host: Host, path: str) -> Device:
    status = host.stat(path)
    if status is None:
        return Device(path, False)
    error = tap.ask(host.capture, "device", path, str, lambda: open_error(path) if host.live and path == KFD else None)
    mode = stat.S_IMODE(status.st_mode)
    for tag, bits, _id in host.acl(path):
        if tag == rights.ACL_OWNING_GROUP:  # under an ACL, the group's bits in the mode are its mask
            mode &= ~stat.S_IRWXG | bits << 3
    return Device(path, True, status.st_gid, group_name(host, status.st_gid), f"{mode:04o}", error)


def open_error(path: str, seconds: float = 2.0) -> str | None:
    """Why the kernel refuses a device, apart from its mode. A child tries it, since a wedged driver can block."""
    child = os.fork()
    if child == 0:
        code = 0
        try:
            os.closerange(0, 256)
            os.open(path, os.O_RDWR)
        except OSError as error:
            code = error.errno or 0
        finally:
            os._exit(code)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        done, status = os.waitpid(child, os.WNOHANG)
        if done:
            code = os.WEXITSTATUS(status)
            return None if code in (0, errno.EACCES) else errno.errorcode.get(code, str(code))
        time.sleep(0.001)
    os.kill(child, signal.SIGKILL)
    return "ETIMEDOUT"


def _may(host: Host, path: str, user: User, wanted: int) -> bool:
    status = host.stat(path)
    if status is None or user.uid == 0:
        return True
    mode, acl = status.st_mode, host.acl(path)
    mask = next((bits for tag, bits, _id in acl if tag == rights.ACL_MASK), 7)
    owning = next((bits for tag, bits, _id in acl if tag == rights.ACL_OWNING_GROUP), mode >> 3)
    groups = [(status.st_gid, owning), *((gid, bits) for tag, bits, gid in acl if tag == rights.ACL_GROUP)]
    # The first class that the user falls in decides, even where a later one would allow more.
    granted = (
        ([mode >> 6] if user.uid == status.st_uid else [])
        or [bits & mask for tag, bits, uid in acl if tag == rights.ACL_USER and uid == user.uid]
        or [bits & mask for gid, bits in groups if gid in user.groups]
        or [mode]
    )
    return any(bits & wanted == wanted for bits in granted)
