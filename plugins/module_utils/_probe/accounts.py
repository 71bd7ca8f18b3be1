"""Accounts, and whether they may open the GPU's device files."""

from __future__ import annotations

import errno
import grp
import os
import pwd
import signal
import stat
import time
from typing import NamedTuple

from . import rights
from .host import Host
from .model import Account, Device
from .records import Gpu

KFD = "/dev/kfd"
_READ_WRITE = 6


class User(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str
    shell: str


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
    if host.live:  # through NSS, so that directory accounts count
        try:
            entry = pwd.getpwnam(name)
        except (KeyError, ValueError):
            return None
        return User(name, entry.pw_uid, entry.pw_gid, os.getgrouplist(name, entry.pw_gid), entry.pw_dir, entry.pw_shell)
    for row in _table(host, "/etc/passwd", 7):
        if row[0] == name and row[3].isdecimal():
            groups = [int(group[2]) for group in _table(host, "/etc/group", 4) if name in group[3].split(",")]
            return User(name, int(row[2]), int(row[3]), [int(row[3]), *groups], row[5], row[6])
    return None


def probe(host: Host, gpus: list[Gpu], users: dict[str, User | None]) -> tuple[list[Device], list[Account]]:
    paths = [path for gpu in gpus for path in gpu.render_nodes]
    devices = [_device(host, path) for path in ([KFD, *paths] if paths else [])]
    accounts = [
        Account(
            name, user is not None, [each.path for each in devices if user and not _may_open(host, each.path, user)]
        )
        for name, user in users.items()
    ]
    return devices, accounts


def _table(host: Host, path: str, columns: int) -> list[list[str]]:
    rows = (line.split(":") for line in (host.read(path) or "").split("\n"))
    return [row for row in rows if len(row) == columns and row[2].isdecimal() and len(row[2]) < 11]


def _group_name(host: Host, gid: int) -> str | None:
    if not host.live:
        return next((row[0] for row in _table(host, "/etc/group", 4) if int(row[2]) == gid), None)
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return None


def _device(host: Host, path: str) -> Device:
    status = host.stat(path)
    if status is None:
        return Device(path, False)
    error = open_error(path) if host.live and path == KFD else None
    return Device(
        path, True, status.st_gid, _group_name(host, status.st_gid), f"{stat.S_IMODE(status.st_mode):04o}", error
    )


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


def _may_open(host: Host, path: str, user: User) -> bool:
    status = host.stat(path)
    if status is None or user.uid == 0:
        return True
    mode, acl = status.st_mode, rights.acl(host.local(path))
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
    return any(bits & _READ_WRITE == _READ_WRITE for bits in granted)
