"""Who besides root can alter a file, what all of those may do, and working with no more rights than that."""

from __future__ import annotations

import functools
import grp
import os
import pwd
import stat
import struct
from contextlib import contextmanager, suppress
from typing import FrozenSet, Iterator, NamedTuple

from ..._model.writer import Writer
from . import mounts

NOBODY = 65534
ACL_ATTRIBUTE, DEFAULT_ACL_ATTRIBUTE = "system.posix_acl_access", "system.posix_acl_default"
ACL_USER, ACL_OWNING_GROUP, ACL_GROUP, ACL_MASK, ACL_OTHERS = 0x02, 0x04, 0x08, 0x10, 0x20
_ACL_WRITE = 2


Writers = FrozenSet[Writer]
ROOT_ALONE: Writers = frozenset()
ANYONE: Writers = frozenset([Writer()])


class Rights(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...]


ROOT = Rights(0, 0, ())


def account(uid: int) -> Writers:
    return frozenset([Writer(uid=uid)]) if uid else ROOT_ALONE


def listed(writers: Writers) -> list[Writer]:
    """As the facts hold them."""
    return sorted(writers, key=lambda writer: (writer.uid or 0, writer.gid or 0))


def acl(path: str, attribute: str = ACL_ATTRIBUTE) -> list[tuple[int, int, int]]:
    """Each entry's tag, permission bits and id."""
    try:
        return list(struct.iter_unpack("<HHI", mounts.call(os.getxattr, path, attribute)[4:]))
    except (OSError, struct.error):
        return []


def writers_of(path: str, status: os.stat_result) -> Writers:
    """The owner counts whatever the mode, since the owner can change the mode."""
    if not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return account(status.st_uid)
    found = {Writer()} if status.st_mode & stat.S_IWOTH else set()
    # Under an ACL the group's bits are its mask.
    entries = (acl(path) or [(ACL_OWNING_GROUP, _ACL_WRITE, 0)]) if status.st_mode & stat.S_IWGRP else []
    for tag, bits, number in entries:
        gid = status.st_gid if tag == ACL_OWNING_GROUP else number
        if bits & _ACL_WRITE and tag == ACL_USER:
            found |= account(number)
        elif bits & _ACL_WRITE and tag in (ACL_OWNING_GROUP, ACL_GROUP) and gid:
            found.add(Writer(uid=status.st_uid) if _is_private_group(status.st_uid, gid) else Writer(gid=gid))
    return account(status.st_uid) | found


def opens_new_files(folder: str, status: os.stat_result) -> bool:
    """Whether a folder's default ACL lets an ordinary account write what is made in it, whatever the umask."""
    for tag, bits, number in acl(folder, DEFAULT_ACL_ATTRIBUTE):
        is_ordinary = {ACL_USER: number, ACL_GROUP: number, ACL_OWNING_GROUP: status.st_gid, ACL_OTHERS: True}.get(tag)
        if bits & _ACL_WRITE and is_ordinary:
            return True
    return False


def admits_owner_alone(path: str, status: os.stat_result) -> bool:
    """Whether a folder is an ordinary account's, and no other can enter it."""
    if not status.st_uid or status.st_mode & stat.S_IXOTH:
        return False
    return not status.st_mode & stat.S_IXGRP or (_is_private_group(status.st_uid, status.st_gid) and not acl(path))


@functools.lru_cache(maxsize=None)
def shared_by(writers: Writers) -> Rights | None:
    """What each of these writers may do. None where only root writes."""
    if not writers:
        return None
    each = [_rights_of(writer) for writer in writers]
    if len(each) == 1:
        return each[0]
    groups = sorted(set(each[0].groups).intersection(*(rights.groups for rights in each)))
    return Rights(NOBODY, groups[0] if groups else NOBODY, tuple(groups))


@contextmanager
def acting_as(rights: Rights | None) -> Iterator[None]:
    """The kernel then judges every path, so no link or race can aim root at what these rights do not reach."""
    if rights is None or os.getuid() != 0:
        yield
        return
    before = Rights(os.geteuid(), os.getegid(), tuple(os.getgroups()))
    try:
        _take(rights)
        yield
    finally:
        _take(before)


def _take(rights: Rights) -> None:
    os.seteuid(0)
    os.setgroups(rights.groups)
    os.setegid(rights.gid)
    os.seteuid(rights.uid)


def _rights_of(writer: Writer) -> Rights:
    if writer.gid is not None:
        return Rights(NOBODY, writer.gid, (writer.gid,))
    if writer.uid is None:
        return Rights(NOBODY, NOBODY, ())
    try:
        entry = pwd.getpwuid(writer.uid)
    except KeyError:
        return Rights(writer.uid, NOBODY, ())
    return Rights(writer.uid, entry.pw_gid, tuple(os.getgrouplist(entry.pw_name, entry.pw_gid)))


@functools.lru_cache(maxsize=None)
def _is_private_group(uid: int, gid: int) -> bool:
    """The group of its own that most systems give an account, and that a umask of 002 lets write."""
    with suppress(KeyError):
        user, group = pwd.getpwuid(uid), grp.getgrgid(gid)
        return (user.pw_gid, user.pw_name) == (gid, group.gr_name) and set(group.gr_mem) <= {user.pw_name}
    return False
